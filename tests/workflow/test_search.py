"""Random search: what is drawn, what a trial may read, and which trial wins."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gambench.benchmark import record
from gambench.benchmark.experiment import run_job
from gambench.benchmark.experiments.search import choose, draws
from gambench.benchmark.fitting import build
from gambench.benchmark.job import Job
from gambench.benchmark.json_files import save
from gambench.benchmark.plan import make_plan
from gambench.benchmark.schedule import Schedule, list_jobs
from gambench.data import load_dataset
from gambench.data.splits import make_fold
from gambench.errors import InputError

CHOICES = st.lists(st.integers(0, 3), min_size=1, max_size=4)


@settings(derandomize=True, deadline=None)
@given(a=CHOICES, b=CHOICES, count=st.integers(1, 20), seed=st.integers(0, 9))
def test_draws_are_distinct_points_and_a_longer_search_begins_with_a_shorter(a, b, count, seed):
    space = {"a": a, "b, c": [[value, -value] for value in b]}
    whole = {(i, j, -j) for i, j in product(a, b)}
    drawn = draws(space, count, seed)
    points = {(point["a"], point["b"], point["c"]) for point in drawn}
    assert points <= whole
    assert len(points) == len(drawn) == min(count, len(whole))
    assert draws(space, count + 5, seed)[: len(drawn)] == drawn


def test_the_papers_spaces_hold_settings_that_their_estimators_take():
    plan = make_plan({"preset": "paper", "search": 20, "datasets": "wine"})
    jobs = list_jobs(plan)
    trials = [job for job in jobs.values() if job.optional and job.fold == 0]
    assert {trial.model for trial in trials} == {"node", "node_gam", "node_ga2m"}
    for trial in trials:
        assert build(trial).get_params().items() >= trial.settings.items()
    labels = {model.name: model.label for model in Schedule(plan, jobs).run.models}
    assert (labels["node"], labels["ebm"]) == ("NODE (searched)", "EBM")


def test_a_search_changes_only_the_searched_cells_and_no_study():
    plain, searched = (list_jobs(make_plan({"preset": "paper", "search": n})) for n in (0, 2))
    changed = {job.name for place, job in plain.items() if searched[place] != job}
    assert changed == {"node", "node_gam", "node_ga2m"}
    assert any(job.arm and job.model == "node_gam" for job in plain.values())


def test_a_search_without_a_space_is_refused():
    with pytest.raises(InputError, match="space to search"):
        list_jobs(make_plan({"models": "linear", "search": 3}))


@pytest.mark.parametrize(
    ("estimator", "validation"),
    [("linear.LinearRegressor", "skipped"), ("xgb.XGBRegressor", "stops")],
)
def test_nothing_in_the_test_rows_reaches_a_trial(tmp_path, estimator, validation):
    dataset = load_dataset("synthetic_regression")
    trial = Job("d", "m", 1, "k", f"gambench.estimators.baselines.{estimator}", {}, 0, validation)
    trial = replace(trial, experiment="search", arm="search-m-0")
    fold = make_fold(dataset, 1)

    def spoilt(rows):
        X, y = dataset.X.copy(), dataset.y.copy()
        X.loc[rows, "slope"], y[rows] = 1e6, 1e6
        return run_job(trial, replace(dataset, X=X, y=y), tmp_path).validation_metrics

    metrics = run_job(trial, dataset, tmp_path).validation_metrics
    assert spoilt(fold.test) == metrics != spoilt(fold.validation)
    np.testing.assert_allclose(metrics["mse"], metrics["rmse"] ** 2)


@pytest.mark.parametrize(("metric", "winner"), [("auc", 1), ("error", 2)])
def test_the_best_current_trial_wins_and_failed_ones_are_passed_over(tmp_path, metric, winner):
    def finish(number, **fields):
        place = "d", f"_search-m-{number}", 0
        path = record.job_folder(tmp_path, *place) / record.RECORD
        save(record.blank_record(*place, **fields), path)

    keys = ["failed", "a", "b", "c", "renewed", "renewed too", "refused"]
    cell = Job("d", "m", 0, "key", "", {"fixed": 1, "depth": 9}, 0, "stops")
    needs = {f"_search-m-{number}": key for number, key in enumerate(keys)}
    cell = replace(cell, design={"metric": metric}, needs=needs)
    finish(0, key="failed", scores=[{"refusal": "Diverged."}])
    with pytest.raises(InputError, match="Diverged"):
        choose(tmp_path, cell)
    for number, value in {1: 0.7, 2: 0.2, 3: 0.5, 4: 1.0, 5: 0.0}.items():
        drawn = {"fixed": 1, "depth": number}
        finish(number, key="-abcde"[number], validation_metrics={metric: value}, settings=drawn)
    chosen, how = choose(tmp_path, cell)
    assert chosen == {"fixed": 1, "depth": winner}
    assert (how["trials"], how["scored"], how["settings"]) == (7, 3, {"depth": winner})
