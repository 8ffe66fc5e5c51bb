import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gambench.additive.purify import purify
from gambench.core.rows import Rows
from gambench.errors import InputError
from gambench.estimators.baselines import ebm, forest, linear, spline, xgb

SMALL = {
    "EBM": (
        ebm,
        {
            "outer_bags": 2,
            "max_rounds": 30,
            "smoothing_rounds": 5,
            "learning_rate": 0.2,
            "interactions": 2,
        },
    ),
    "Spline": (spline, {"n_splines": 6, "n_penalties": 2, "max_iter": 30}),
    "XGB": (xgb, {"n_estimators": 40, "learning_rate": 0.3}),
    "XGBStumps": (xgb, {"n_estimators": 80, "learning_rate": 0.5}),
    "Forest": (forest, {"n_estimators": 10}),
    "Linear": (linear, {}),
}
TASKS = ["regression", "binary", "multiclass"]


def make(family, task="regression", **settings):
    module, small = SMALL[family]
    name = family + ("Regressor" if task == "regression" else "Classifier")
    return getattr(module, name)(**{**small, "n_jobs": 1, "random_state": 0, **settings})


def sample(task, n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "dose": rng.normal(size=n),
            "lab": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "ward": rng.choice(["a", "b", "c"], n),
            "drug": rng.choice(np.array(["x", "y", None]), n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    score = 2 * X.dose + 2 * X.lab.isna() + 2 * (X.ward == "b") + rng.normal(0, 0.3, n)
    X.loc[0, "lab"] = np.inf
    labels = np.array(["low", "mid", "top"])[np.digitize(score, [0, 2])]
    return X, {"regression": score, "binary": score > 1, "multiclass": labels}[task]


@cache
def fitted(family, task):
    return make(family, task).fit(*sample(task))


def score_of(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def strange_rows(table):
    """Values on and beside every edge, infinities, unseen categories and first missing values."""
    edges = np.concatenate([t.axes[0].edges for t in table.terms if t.columns[0] == 0])
    dose = np.concatenate([edges, np.nextafter(edges, -np.inf), [np.inf, -np.inf, np.nan] * 9])
    X = sample("regression", len(dose), seed=1)[0].assign(dose=dose)
    X.loc[::5, "ward"] = "new"
    X.loc[1::5, "ward"] = None
    X.loc[::7, "drug"] = "new"
    X.loc[::11, "day"] = pd.NaT
    return X


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("family", SMALL)
def test_learns_from_a_messy_table_and_survives_pickle(family, task):
    model = fitted(family, task)
    X, y = sample(task, seed=2)
    assert model.score(X, y) > 0.75
    assert model.device_ == "cpu"
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    assert clone(model).get_params() == model.get_params()
    assert len(model.predict(X[:0])) == 0
    assert np.isfinite(score_of(model, strange_rows(fitted("Linear", task).to_additive()))).all()


def sample_with_shared_values(task):
    """No value is rare, so no bin has to be merged."""
    X, y = sample(task)
    days = X.day.dt.to_period("Q").dt.start_time.clip(upper=pd.Timestamp("2026-01-01"))
    return X.assign(dose=X.dose.round().clip(-2, 2), lab=X.lab.round().clip(-1, 1), day=days), y


@pytest.mark.parametrize("task", TASKS)
def test_ebm_tables_equal_the_library(task):
    X, y = sample_with_shared_values(task)
    model = make("EBM", task).fit(X, y)
    table = model.to_additive()
    assert sum(len(term.axes) == 2 for term in table.terms) >= 2
    assert_allclose(purify(table).decision_function(X), score_of(model, X), atol=1e-9)
    X = strange_rows(table)
    X = X.assign(**sample_with_shared_values(task)[0][["lab", "day"]][: len(X)])
    library = score_of(model.ebm_, model._frame(model.schema_.encode(X)))
    assert_allclose(table.decision_function(X), library, atol=1e-9)


@pytest.mark.parametrize("method", ["exact", "hist"])
@pytest.mark.parametrize("task", TASKS)
def test_stump_tables_equal_the_booster(task, method):
    X, y = sample_with_shared_values(task)
    model = make("XGBStumps", task, tree_method=method).fit(X, y)
    inputs = xgboost.DMatrix(model.design_(model.schema_.encode(X)))
    margins = model.booster_.predict(inputs, output_margin=True) * model.unit_ + model.centre_
    assert_allclose(model.to_additive().decision_function(X), margins, atol=1e-4)


@pytest.mark.parametrize("family", ["EBM", "XGBStumps", "Spline", "Linear"])
def test_no_exported_edge_or_bin_gives_a_salary_away(family):
    rng = np.random.default_rng(0)
    X = np.sort(rng.lognormal(11, 0.5, (200, 2)).round(2), axis=0)
    rng.shuffle(X[:, 1])
    y = np.log(X).prod(axis=1) + rng.normal(size=200)
    model = make(family).fit(X, y)
    table = model.to_additive()
    for term in table.terms:
        for side, axis in enumerate(term.axes):
            assert (axis.edges % 1 == 0).all() and not np.isin(axis.edges, X).any()
            assert term.counts.swapaxes(0, side).reshape(axis.n_slots, -1).sum(1)[:-1].min() >= 5
    assert np.abs(table.predict(X) - model.predict(X)).max() <= table.max_error + 1e-9
    assert r2_score(y, purify(table).predict(X)) > 0.8


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("family", ["Spline", "Linear"])
def test_stepped_tables_record_their_error_and_agree_on_unseen_values(family, task):
    model, X = fitted(family, task), sample(task)[0]
    table = model.to_additive()
    error = np.abs(table.decision_function(X) - score_of(model, X)).max()
    assert error - 1e-9 <= table.max_error < 2 * error + 1e-9
    unseen = X.assign(dose=np.nan, ward="new", day=pd.NaT, lab=np.nan)
    assert_allclose(table.decision_function(unseen), score_of(model, unseen), atol=error)


def test_linear_is_ridge_on_standardised_numbers():
    X = np.random.default_rng(0).normal(size=(50, 3)) * [1, 100, 0.01]
    y = X @ [1, 0.01, 50]
    expected = make_pipeline(StandardScaler(), Ridge(3.0)).fit(X, y).predict(X)
    assert_allclose(make("Linear", l2=3.0).fit(X, y).predict(X), expected)


@pytest.mark.parametrize("family", SMALL)
def test_weights_decide_between_contradicting_rows(family):
    x = np.tile(np.linspace(-1, 1, 100), 2)
    y, weight = np.concatenate([x[:100], -x[100:]]), np.repeat([30.0, 1.0], 100)
    model = make(family).fit(x[:, None], y, weight, groups=np.tile(np.arange(100), 2))
    assert r2_score(y[:100], model.predict(x[:100, None])) > 0.8


@pytest.mark.parametrize("family", SMALL)
def test_hard_tables_give_finite_scores(family):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 1))
    rare = np.where(x[:, 0] > 0, 7, 3)
    rare[0] = 11
    codes = pd.DataFrame({"code": rng.integers(0, 150, 400).astype(str)})
    for X, y in [
        (x, x[:, 0] > 0),
        (x, rare),
        (np.ones((50, 1)), x[:, 0] > 0),
        (rng.normal(size=(12, 15)), np.arange(12) % 2),
        (codes, np.arange(400) % 2),
    ]:
        model = make(family, "binary").fit(X, y)
        assert np.isfinite(model.decision_function(X)).all()
        assert set(model.predict(X)) <= set(y)


@pytest.mark.parametrize("family", ["EBM", "XGB", "XGBStumps"])
def test_validation_rows_stop_training(family):
    X, y = sample("regression")
    X_val, y_val = sample("regression", seed=3)
    X_val.loc[::4, "ward"] = "new"
    settings = {"smoothing_rounds": 0, "interactions": 0} if family == "EBM" else {}
    model = make(family, early_stopping_rounds=3, **settings)
    helped = clone(model).fit(X, y, X_val=X_val, y_val=y_val)
    misled = clone(model).fit(X, y, X_val=X_val, y_val=2 * y.mean() - y_val)
    assert misled.score(X, y) < helped.score(X, y) - 0.1


def test_ebm_bags_split_no_group():
    groups = np.arange(200) // 5
    rows = Rows(np.zeros((200, 1)), np.zeros(200), np.ones(200), groups)
    bags = fitted("EBM", "regression")._bags(rows, None, np.random.default_rng(0))
    assert (pd.DataFrame(bags).groupby(groups).nunique() == 1).all(axis=None)
    assert (bags == -1).any(axis=0).all()
    assert (bags[:, 0] != bags[:, 1]).any()


@pytest.mark.parametrize("family", ["EBM", "XGB", "XGBStumps"])
def test_a_monotone_constraint_holds_against_the_data(family):
    X, y = sample("regression")
    y = y + 3 * np.sin(3 * X.dose)
    model = make(family, monotone_constraints={"dose": 1}).fit(X, y)
    for row in range(5):
        line = X.iloc[[row] * 200].assign(dose=np.linspace(-3, 3, 200))
        assert np.diff(model.predict(line)).min() > -1e-6
    with pytest.raises(InputError, match="'ward' holds categories"):
        make(family, monotone_constraints={"ward": 1}).fit(X, y)


def test_an_absent_gpu_is_an_error():
    with pytest.raises(InputError, match="cannot use it"):
        make("XGB", device="cuda:99").fit(*sample("regression"))


def test_a_spline_design_past_the_limit_is_refused():
    X = np.random.default_rng(0).normal(size=(10, 1300))
    with pytest.raises(InputError, match="5,200 coefficients"):
        make("Spline").fit(X, X[:, 0])
