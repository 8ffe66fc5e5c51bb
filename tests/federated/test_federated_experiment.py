import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from gambench import AdditiveModel
from gambench.benchmark import record
from gambench.benchmark.experiment import run_job
from gambench.benchmark.experiments.federation.tables import tables
from gambench.benchmark.json_files import save
from gambench.benchmark.plan import make_plan
from gambench.benchmark.schedule import Schedule, list_jobs
from gambench.benchmark.study_results import StudyResults
from gambench.data import load_dataset
from gambench.data.splits import make_fold
from gambench.errors import InputError
from gambench.report import terminal_summary, write_report
from gambench.report.keep import keep

NAME = "synthetic_binary"
PLACE = NAME, "_federation", 0


def schedule_in(root, **changes):
    config = {"preset": "smoke", "datasets": NAME, "models": "federated_nam", "results_dir": root}
    plan = make_plan(config | changes)
    return Schedule(plan, list_jobs(plan))


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    root = tmp_path_factory.mktemp("results")
    schedule = schedule_in(root)
    save(schedule.run, root / record.RUN)
    return root, run_job(schedule.jobs[PLACE], load_dataset(NAME), root)


@pytest.fixture
def root(done, tmp_path):
    return shutil.copytree(done[0], tmp_path / "run")


def test_the_preset_plans_five_folds_of_three_tables_and_others_plan_none():
    def planned(**config):
        jobs = list_jobs(make_plan(config)).values()
        return {(j.dataset, j.fold, j.design["sites"]) for j in jobs if j.arm == "federation"}

    assert planned(preset="federated") == {
        (name, fold, (3, 10)) for name in ("framingham", "heart", "pima") for fold in range(5)
    }
    assert not planned(preset="standard")
    assert not planned(preset="smoke", models="linear")


def test_recorded_scores_are_those_of_the_saved_models(done, root):
    dataset = load_dataset(NAME)
    test = make_fold(dataset, 0).test

    def auc(stem):
        model = AdditiveModel.load(record.job_folder(root, *PLACE) / f"3-label/{stem}.json.gz")
        return roc_auc_score(dataset.y[test], model.decision_function(dataset.X.iloc[test]))

    by_label = (score for score in done[1].scores if score["partition"] == "label")
    recorded = {score["method"]: score["metrics"]["test_auc"] for score in by_label}
    assert recorded["scaffold"] == pytest.approx(auc("scaffold"))
    assert recorded["alone"] == pytest.approx(np.mean([auc(f"site{k}") for k in range(3)]))


def test_test_rows_inform_nothing(done, tmp_path):
    dataset = load_dataset(NAME)
    X = dataset.X.copy()
    X.loc[make_fold(dataset, 0).test, ["wave", "slope"]] *= -100
    changed = run_job(schedule_in(tmp_path).jobs[PLACE], replace(dataset, X=X), tmp_path)
    for before, after in zip(done[1].scores, changed.scores, strict=True):
        test = {"test_auc": after["metrics"]["test_auc"]}
        assert before != after == before | {"metrics": before["metrics"] | test}


def test_the_report_is_drawn_from_the_records(done, root):
    assert "against the targets" in write_report(root).text
    aucs = [score["metrics"]["test_auc"] for score in done[1].scores]
    assert pd.read_csv(root / "tables/federation.csv")["test_auc"].tolist() == pytest.approx(aucs)
    assert len(list(root.glob(f"figures/{NAME}/federation_*.png"))) == 3
    assert "NAM, SCAFFOLD" in (root / "report.html").read_text(encoding="utf-8")


def test_private_data_is_kept_without_its_models_and_their_shapes(root, tmp_path):
    run = record.read_run(root)
    private = tuple(replace(dataset, public=False) for dataset in run.datasets)
    save(replace(run, datasets=private), root / record.RUN)
    assert len(keep(root, tmp_path / "kept").study_records) == 1
    assert not list(tmp_path.glob("kept/**/*.json.gz"))
    drawn = {path.stem for path in tmp_path.glob("kept/figures/*/federation_*")}
    assert drawn == {"federation_convergence", "federation_risk_factors"}


def test_a_target_needs_both_the_pooled_score_and_the_single_sites(done, root):
    auc = {"nam": 0.8, "one_site": 0.7, "fedavg": 0.795, "scaffold": 0.785, "shapes": 0.775}

    def scored(score):
        alone = 0.79 if score["partition"] == "column" else 0.6
        return score | {"metrics": {"test_auc": auc.get(score["method"], alone)}}

    changed = replace(done[1], scores=tuple(map(scored, done[1].scores)))
    results = replace(record.read_results(root), study_records=(changed,))
    rows = tables(StudyResults(results, "federation"))[0].rows
    verdicts = [" ".join(str(entry).split()[1] for entry in row[-3:]) for row in rows]
    assert verdicts == ["met missed missed", "met met missed", "met missed missed"]


def test_a_stale_or_damaged_record_counts_as_failed_and_runs_again(root):
    assert PLACE not in schedule_in(root).pending
    assert PLACE in schedule_in(root, seed=1).pending
    (record.job_folder(root, *PLACE) / record.RECORD).write_text(json.dumps({"format": 1}))
    assert PLACE in schedule_in(root).pending
    summary = terminal_summary(root)
    assert "_federation" in {failure.model for failure in summary.failures}
    assert "is damaged" in " ".join(summary.text.split())


def test_a_job_that_lacks_any_of_its_models_runs_again_and_is_not_kept(root, tmp_path):
    models = list(root.rglob("*.json.gz"))
    assert len(models) == 2 + 3 * (3 + 3)
    for path in models:
        whole = path.read_bytes()
        path.unlink()
        assert not record.read_results(root).study_records
        path.write_bytes(whole)
        assert record.read_results(root).study_records
    path.write_bytes(whole[:-1])
    assert PLACE in schedule_in(root).pending
    with pytest.raises(InputError, match="no finished cell"):
        keep(root, tmp_path / "kept")
