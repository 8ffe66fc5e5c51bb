"""One cell, in this process: the protocol, the scores and the record."""

import json
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import mannwhitneyu
from sklearn.base import BaseEstimator, RegressorMixin

from gambench import AdditiveModel
from gambench.benchmark import record
from gambench.benchmark.experiment import run_job
from gambench.benchmark.job import Job
from gambench.benchmark.json_files import save
from gambench.benchmark.plan import make_plan
from gambench.benchmark.schedule import Schedule, list_jobs
from gambench.core.links import Identity
from gambench.core.losses import REGRESSION_LOSSES, SquaredError
from gambench.data import Dataset, load_dataset
from gambench.data.splits import make_fold
from gambench.data.synthetic import known_shapes
from gambench.errors import InputError

SPLIT = {"method": "stratified", "folds": 5, "seed": 0}
SMOKE = make_plan({"preset": "smoke"})


def run_smoke(root, dataset, model, table=None):
    chosen = {"datasets": dataset, "models": model, "device": "cpu", "search": 0}
    plan = make_plan({"preset": "smoke"} | chosen)
    save(Schedule(plan, list_jobs(plan)).run, root / record.RUN)
    run_job(plan.job(dataset, model, 0), table or load_dataset(dataset), root)
    return record.read_results(root)


@pytest.mark.parametrize(
    "model", [m for m in SMOKE.models.values() if m.validation != "averages"], ids=lambda m: m.name
)
def test_every_model_card_learns_and_leaves_a_true_record(tmp_path, model):
    results = run_smoke(tmp_path, "synthetic_binary", model.name)
    (cell,) = results.records
    test = results.predictions(cell)
    high, low = test.predicted[test.y == 1, 1], test.predicted[test.y == 0, 1]
    auc = mannwhitneyu(high, low).statistic / (len(high) * len(low))
    assert cell.metrics["auc"] == pytest.approx(auc, abs=1e-3)
    assert auc > 0.75
    assert cell.device == "cpu"
    assert set(results.predictions(cell, "validation").rows).isdisjoint(test.rows)

    assert cell.additive == (model.group != "full")
    if cell.additive:
        table = AdditiveModel.load(results.model_path(cell))
        assert max(len(term.axes) for term in table.terms) == {"GAM": 1, "GA2M": 2}[model.group]
        rows = load_dataset("synthetic_binary").X.iloc[test.rows]
        assert np.abs(table.predict_proba(rows) - test.predicted).mean() < 0.01


class Shifted(Identity):
    name = "shifted"


class OwnLoss(SquaredError):
    link = Shifted()


def test_a_model_whose_link_no_file_can_hold_is_scored_without_shapes(tmp_path, monkeypatch):
    monkeypatch.setitem(REGRESSION_LOSSES, "own", OwnLoss)
    job = SMOKE.job("synthetic_regression", "grid_gam", 0)
    job = replace(job, settings=job.settings | {"loss": "own"})
    cell = run_job(job, load_dataset(job.dataset), tmp_path)
    assert cell.metrics["r2"] > 0.5 and not cell.additive


def test_the_same_seed_gives_the_same_predictions(tmp_path):
    first, second = (
        run_smoke(tmp_path / name, "synthetic_regression", "node_gam") for name in "ab"
    )
    assert first.records[0].metrics == second.records[0].metrics


class SpyRegressor(RegressorMixin, BaseEstimator):
    """Its one column is the row's position. It predicts 1 for a row it trained on, or else 0."""

    fits: ClassVar[list] = []

    def fit(self, X, y, X_val=None, y_val=None):
        self.seen_ = set(X["position"])
        self.fits.append((self.seen_, None if X_val is None else set(X_val["position"])))
        return self

    def predict(self, X):
        return X["position"].isin(self.seen_).to_numpy(float)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


@pytest.mark.parametrize("validation", ["stops", "second_fit", "skipped"])
def test_no_prediction_comes_from_a_fit_that_trained_on_its_row(tmp_path, validation):
    y = pd.Series(np.arange(100.0), name="y")
    dataset = Dataset(pd.DataFrame({"position": range(100)}), y, "regression", SPLIT)
    SpyRegressor.fits.clear()
    cell = Job("d", "m", 1, "key", f"{__name__}.SpyRegressor", {}, 0, validation)
    run_job(cell, dataset, tmp_path)
    fold = make_fold(dataset, 1)
    train, held = set(fold.train), set(fold.validation)
    expected = {
        "stops": [(train, held)],
        "second_fit": [(train | held, None), (train, None)],
        "skipped": [(train | held, None)],
    }
    assert SpyRegressor.fits == expected[validation]
    with np.load(record.job_folder(tmp_path, *cell.place) / record.PREDICTIONS) as arrays:
        assert not any(arrays[name].any() for name in arrays if name.endswith("predicted"))
        assert ("validation_rows" in arrays) == (validation != "skipped")


def test_weights_enter_the_fit_and_the_score_of_any_scikit_learn_estimator(tmp_path):
    X = known_shapes("regression", 200)
    y, weights = X.pop("y"), pd.Series(np.arange(1.0, 201), name="w")
    dataset = Dataset(X, y, "regression", SPLIT, weights=weights)
    cell = Job("d", "m", 0, "key", "sklearn.dummy.DummyRegressor", {}, 0, "skipped")
    fold = make_fold(dataset, 0)
    mean = np.average(y[fold.whole_train], weights=weights[fold.whole_train])
    rmse = np.average((y[fold.test] - mean) ** 2, weights=weights[fold.test]) ** 0.5
    assert_allclose(run_job(cell, dataset, tmp_path).metrics["rmse"], rmse)


def test_a_class_of_one_row_may_fall_in_any_part(tmp_path):
    X = known_shapes("multiclass", 200)
    y = X.pop("y").astype(str)
    y[0] = "rare"
    dataset = Dataset(X, y, "multiclass", SPLIT)
    estimator = "gambench.estimators.baselines.xgb.XGBClassifier"
    for fold in range(5):
        cell = Job("d", "m", fold, "key", estimator, {"n_estimators": 20}, 0, "stops")
        result = run_job(cell, dataset, tmp_path)
        assert result.classes == ("0", "1", "2", "rare")
        assert result.metrics["auc"] > 0.6


@pytest.mark.parametrize(
    ("file", "damage", "reason"),
    [
        (record.RECORD, lambda text: text[:40], "is damaged"),
        (record.RECORD, lambda text: text.replace('"metrics"', '"x"'), "is damaged"),
        (record.RECORD, lambda text: json.dumps(json.loads(text) | {"format": 2}), "has format 2"),
        (record.RECORD, lambda text: json.dumps(json.loads(text) | {"key": "old"}), "settings"),
        (record.RECORD, None, "not run to its end"),
        (record.PREDICTIONS, None, "is absent"),
    ],
)
def test_a_record_that_cannot_be_trusted_counts_as_failed(tmp_path, file, damage, reason):
    before = run_smoke(tmp_path, "synthetic_regression", "linear")
    path = before.folder(before.records[0]) / file
    if damage:
        path.write_text(damage(path.read_text()))
    else:
        path.unlink()
    after = record.read_results(tmp_path)
    assert after.records == ()
    assert reason in after.failures[0].reason


def test_a_folder_without_a_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a results folder"):
        record.read_results(tmp_path)


def test_large_targets_keep_their_precision_in_the_stored_predictions(tmp_path):
    dataset = load_dataset("synthetic_regression")
    results = run_smoke(
        tmp_path, "synthetic_regression", "linear", replace(dataset, y=dataset.y + 1e9)
    )
    test = results.predictions(results.records[0])
    assert_allclose(
        np.mean((test.y - test.predicted) ** 2) ** 0.5, results.records[0].metrics["rmse"]
    )
