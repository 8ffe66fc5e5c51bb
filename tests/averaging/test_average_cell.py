"""The average as a cell of the benchmark. test_snakemake.py runs it with failing members."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gambench.benchmark import record
from gambench.benchmark.experiment import run_job
from gambench.benchmark.json_files import save
from gambench.benchmark.metrics import score
from gambench.benchmark.plan import make_plan
from gambench.benchmark.schedule import Schedule, list_jobs
from gambench.data import load_dataset
from gambench.errors import InputError
from gambench.report import write_report

MODELS = ["linear", "rf", "cart", "model_average"]


@pytest.fixture(params=["synthetic_binary", "synthetic_regression"])
def average(request, tmp_path):
    """Trains the members, and gives a function that builds their average."""
    name, dataset = request.param, load_dataset(request.param)
    plan = make_plan({"preset": "smoke", "datasets": name, "models": MODELS})
    *members, own = (jobs := list_jobs(plan)).values()
    save(Schedule(plan, jobs).run, tmp_path / record.RUN)
    for member in members:
        run_job(member, dataset, tmp_path)
    return lambda: run_job(own, dataset, tmp_path)


def test_the_average_is_the_weighted_mean_and_test_rows_do_not_move_its_weights(average, tmp_path):
    first = average()
    results = record.read_results(tmp_path)
    *members, own = results.records
    assert own == first and sum(own.weights.values()) == pytest.approx(1)
    mean = sum(own.weights[m.model] * results.predictions(m).predicted for m in members)
    assert_allclose(results.predictions(own).predicted, mean, atol=1e-5)

    # The member of least weight becomes faultless on the test rows.
    weakest = min(members, key=lambda member: own.weights[member.model])
    parts = {part: results.predictions(weakest, part) for part in ("test", "validation")}
    y = parts["test"].y
    parts["test"] = replace(parts["test"], predicted=np.eye(2)[y] if own.classes else y)
    record.save_predictions(parts, results.folder(weakest) / record.PREDICTIONS)
    assert average().weights == own.weights

    for member in members:
        (results.folder(member) / record.RECORD).unlink()
    with pytest.raises(InputError, match="Every model that it averages failed"):
        average()


@pytest.mark.parametrize("average", ["synthetic_binary"], indirect=True)
def test_the_report_shows_weights_log_loss_and_calibration(average, tmp_path):
    own = average()
    write_report(tmp_path)
    weights = pd.read_csv(tmp_path / "tables/weights.csv").set_index("member")["weight"]
    assert weights.to_dict() == pytest.approx(own.weights)
    losses = pd.read_csv(tmp_path / "tables/log_loss.csv").set_index("model")
    assert losses.loc["model_average"].iloc[2] == pytest.approx(own.metrics["log_loss"])
    assert (tmp_path / "figures/synthetic_binary/average.pdf").exists()
    page = (tmp_path / "report.html").read_text()
    assert "Weights in Model average" in page and "Calibration error" in page


def test_a_changed_member_changes_the_average(tmp_path):
    config = {"preset": "smoke", "models": MODELS}
    card = {"group": "full", "estimator": "sklearn.tree.DecisionTree"}
    (tmp_path / "cart.yaml").write_text(json.dumps(card))
    before, after = (
        list_jobs(make_plan(config | more))["synthetic_binary", "model_average", 0].key
        for more in ({}, {"cards": [tmp_path]})
    )
    assert before != after


def test_an_average_of_nothing_is_refused_before_any_job():
    with pytest.raises(InputError, match="nothing to average"):
        list_jobs(make_plan({"preset": "quick", "models": ["rf", "model_average"]}))


def test_calibration_error_is_the_gap_between_stated_and_observed_shares():
    stated = np.repeat([0.2, 0.9], 10)
    y = np.array([1] * 2 + [0] * 8 + [1] * 5 + [0] * 5)
    predictions = record.Predictions(np.arange(20), y, np.c_[1 - stated, stated])
    assert score(predictions)["calibration_error"] == pytest.approx((0 + 0.4) / 2)
    weight = np.repeat([1.0, 3.0], 10)
    assert score(predictions, weight)["calibration_error"] == pytest.approx(0.4 * 3 / 4)
