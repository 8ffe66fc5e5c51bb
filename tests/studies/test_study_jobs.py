"""The studies' plans, jobs, records and report."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from gambench import NAMClassifier
from gambench.benchmark import record
from gambench.benchmark.experiment import run_job
from gambench.benchmark.experiments.multitask.report import study_scores
from gambench.benchmark.experiments.self_supervision import training
from gambench.benchmark.experiments.self_supervision.training import labelled
from gambench.benchmark.job import Job
from gambench.benchmark.json_files import save
from gambench.benchmark.plan import make_plan
from gambench.benchmark.schedule import Schedule, list_jobs
from gambench.data import load_dataset
from gambench.data.splits import Fold, make_fold
from gambench.errors import InputError
from gambench.report import terminal_summary, write_report

NAME, BLUE = "synthetic_binary", "<b>$blue_1$"
SELF = {"shares": {NAME: [0.1, 0.5]}, "rates": [1e-7, 0.03], "baselines": ["node_gam", "linear"]}
MULTITASK = {"columns": {NAME: "colour"}, "n_subnets": 2}


def schedule_in(root, self_supervision=SELF, **changes):
    preset = {
        "label": "Trial",
        "datasets": [NAME],
        "models": ["node_gam", "nam", "linear"],
        "folds": 1,
        "settings_from": "smoke",
        "studies": {"self_supervision": self_supervision, "multitask": MULTITASK},
    }
    (root / "presets").mkdir(exist_ok=True)
    (root / "presets" / "trial.yaml").write_text(json.dumps(preset))
    config = {"preset": "trial", "cards": [root], "results_dir": root, "device": "cpu"}
    plan = make_plan(config | changes)
    return Schedule(plan, list_jobs(plan))


def arms(jobs):
    """By method."""
    return {job.arm.partition("-")[2]: job for job in jobs.values() if job.arm}


@pytest.fixture(scope="module")
def dataset():
    loaded = load_dataset(NAME)
    return replace(loaded, X=loaded.X.replace({"colour": {"blue": BLUE}}))


@pytest.fixture(scope="module")
def done(tmp_path_factory, dataset):
    root = tmp_path_factory.mktemp("results")
    schedule = schedule_in(root)
    save(schedule.run, root / record.RUN)
    jobs = {name: Job(**json.loads(job.to_json())) for name, job in arms(schedule.jobs).items()}
    return root, jobs, {name: run_job(job, dataset, root) for name, job in jobs.items()}


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(st.integers(0, 2), min_size=4, max_size=80), st.floats(0.01, 0.5), st.integers(0, 9)
)
def test_labelled_rows_are_nested_stratified_and_stay_in_their_part(strata, share, seed):
    strata, rows = np.array(strata), np.arange(len(strata))
    fold = Fold(rows[0::3], rows[1::3], rows[2::3])
    few, more = (labelled(fold, strata, own, seed) for own in (share, 2 * share))
    for part in ("train", "validation"):
        small, large, whole = (getattr(own, part) for own in (few, more, fold))
        assert set(small) <= set(large) <= set(whole)
        excess = np.bincount(strata[small], minlength=3) - share * np.bincount(
            strata[whole], None, 3
        )
        assert ((excess >= 0) & (excess < 1)).all()


def test_no_unlabelled_rows_label_and_no_test_row_reaches_pretraining_or_the_choice(
    done, dataset, tmp_path
):
    _, jobs, records = done
    job, fold = jobs["pretrained"], make_fold(dataset, 0)
    job = replace(job, design=job.design | {"shares": [0.1]})
    known = labelled(fold, dataset.y.to_numpy(), 0.1, 0)
    y, X = dataset.y.copy(), dataset.X.copy()
    y[~y.index.isin([*known.whole_train, *fold.test])] = 1
    X.loc[fold.test, "noise"] = 1e6
    with pytest.MonkeyPatch.context() as patch:
        # The draw of the rows is stratified, so only it may see the true labels.
        patch.setattr("gambench.benchmark.trainer.make_fold", lambda *_: fold)
        patch.setattr(training, "labelled", lambda *_: known)
        (spoilt,) = run_job(job, replace(dataset, X=X, y=y), tmp_path).scores
    assert spoilt["tried"] == records["pretrained"].scores[0]["tried"]
    assert spoilt["tried"][0][1] < spoilt["tried"][1][1]


def test_every_method_has_the_same_labelled_rows(done, dataset):
    n_rows = len(make_fold(dataset, 0).whole_train)
    by_method = [done[2][method].scores for method in ("pretrained", "node_gam", "linear")]
    for scores in zip(*by_method, strict=True):
        (count,) = {score["labelled_rows"] for score in scores}
        assert 0 <= count - scores[0]["share"] * n_rows < 4


def test_a_tasks_scores_are_those_of_a_nam_fitted_apart(done, dataset):
    _, jobs, records = done
    X, y, red = dataset.X, dataset.y, np.flatnonzero(dataset.X["colour"] == "red")
    scores = {(s["method"], s["task"]): s["metrics"]["auc"] for s in records["nam"].scores}
    for method, kept in (("pooled", X.index), ("separate", red)):
        train, held, test = (np.intersect1d(r, kept) for r in vars(make_fold(dataset, 0)).values())
        model = NAMClassifier(**jobs["nam"].settings, random_state=0, n_jobs=1)
        model.fit(X.iloc[train], y[train], X_val=X.iloc[held], y_val=y[held])
        test = np.intersect1d(test, red)
        auc = roc_auc_score(y[test], model.decision_function(X.iloc[test]))
        assert scores[method, "red"] == pytest.approx(auc)


@pytest.fixture
def copy(done, tmp_path):
    return shutil.copytree(done[0], tmp_path / "copy")


def test_a_change_of_design_makes_only_its_own_arms_stale(copy):
    assert not arms(schedule_in(copy).pending)
    assert list(arms(schedule_in(copy, SELF | {"rates": [0.01]}).pending)) == ["pretrained"]
    assert len(arms(schedule_in(copy, seed=1).pending)) == 4


def test_a_multitask_arm_with_damaged_shapes_is_stale(copy):
    (shapes,) = copy.rglob("shapes.json")
    shapes.write_bytes(shapes.read_bytes()[:-10])
    assert list(arms(schedule_in(copy).pending)) == ["nam"]


def test_arms_follow_the_chosen_models_and_a_wrong_name_is_refused(tmp_path):
    assert list(arms(schedule_in(tmp_path, models="linear").jobs)) == ["linear"]
    for wrong in ({"baselines": ["ebm"]}, {"shares": {"adult": [0.1]}}, {"settings": {"nma": {}}}):
        with pytest.raises(InputError, match="studies"):
            schedule_in(tmp_path, SELF | wrong)
    with pytest.raises(InputError, match="Did you mean 'rates'"):
        schedule_in(tmp_path, SELF | {"rate": 0.1})


def test_absent_data_is_marked_and_is_no_fault(tmp_path):
    planned = schedule_in(tmp_path)
    save(planned.run, tmp_path / record.RUN)
    assert len(terminal_summary(tmp_path).failures) == 3 + 4
    absent = replace(planned, plan=replace(planned.plan, absent={NAME: "Ask for it."}))
    save(absent.run, tmp_path / record.RUN)
    summary = terminal_summary(tmp_path, width=160)
    assert "for pretrained, node_gam, linear. Ask for it." in summary.text
    assert not summary.failures and not absent.runnable


def test_the_report_shows_the_records_and_keeps_a_tasks_name_as_text(done, copy):
    write_report(copy)
    page = (copy / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$blue_1$" in page and BLUE not in page
    assert f"{done[2]['pretrained'].scores[1]['metrics']['auc']:.3f}</td>" in page
    lines = pd.read_csv(copy / "tables" / "study_scores.csv")
    (auc,) = lines.query("method == 'multitask' and task == 'red' and metric == 'auc'")["value"]
    published = study_scores(record.read_results(copy))
    assert published[f"{NAME}_red", "nam_multitask", "auc"] == {0: pytest.approx(auc)}

    figure = copy / "figures" / NAME / "study_multitask.png"
    assert figure.exists()
    next(copy.rglob("shapes.json")).unlink()
    assert "shapes.json is absent" in write_report(copy).text and not figure.exists()
