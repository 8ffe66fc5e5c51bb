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
from gambench.benchmark.plan import make_plan
from gambench.benchmark.run import Failure
from gambench.benchmark.studies.outcomes import OUTCOME, SHAPES, read_outcomes, stale_outcomes
from gambench.benchmark.studies.plan import StudyJob, study_jobs
from gambench.benchmark.studies.running import run_study
from gambench.benchmark.studies.self_supervision import labelled
from gambench.data import load_dataset
from gambench.data.splits import Fold, make_fold
from gambench.errors import InputError
from gambench.render.files import write_files
from gambench.render.html import page_html
from gambench.report.experiments import experiment_tabs
from gambench.report.studies.scores import study_scores
from gambench.report.studies.tables import study_summary

NAME, BLUE = "synthetic_binary", "<b>$blue_1$"
SELF = {"shares": {NAME: [0.1, 0.5]}, "rates": [1e-7, 0.03], "baselines": ["node_gam", "linear"]}
MULTITASK = {"columns": {NAME: "colour"}, "n_subnets": 2}


def write_studies(results):
    (tab,) = experiment_tabs(results)
    write_files(results.root, tab.sections)
    return page_html("", [tab], results.root)


def plan_in(root, self_supervision=SELF, **changes):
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
    return make_plan(config | changes)


@pytest.fixture(scope="module")
def dataset():
    loaded = load_dataset(NAME)
    return replace(loaded, X=loaded.X.replace({"colour": {"blue": BLUE}}))


@pytest.fixture(scope="module")
def done(tmp_path_factory, dataset):
    plan = plan_in(tmp_path_factory.mktemp("results"))
    jobs = {job.method: StudyJob.from_json(job.to_json()) for job in study_jobs(plan)}
    outcomes = {name: run_study(j, dataset, j.folder(plan.root)) for name, j in jobs.items()}
    return plan, jobs, outcomes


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
    _, jobs, outcomes = done
    job, fold = jobs["pretrained"], make_fold(dataset, 0)
    job = replace(job, design=job.design | {"shares": [0.1]})
    known = labelled(fold, dataset.y.to_numpy(), 0.1, 0)
    y, X = dataset.y.copy(), dataset.X.copy()
    y[~y.index.isin([*known.whole_train, *fold.test])] = 1
    X.loc[fold.test, "noise"] = 1e6
    with pytest.MonkeyPatch.context() as patch:
        # The draw of the rows is stratified, so only it may see the true labels.
        patch.setattr("gambench.benchmark.studies.workbench.make_fold", lambda *_: fold)
        patch.setattr("gambench.benchmark.studies.self_supervision.labelled", lambda *_: known)
        (spoilt,) = run_study(job, replace(dataset, X=X, y=y), tmp_path).scores
    assert spoilt.tried == outcomes["pretrained"].scores[0].tried
    assert spoilt.tried[0][1] < spoilt.tried[1][1]


def test_every_method_has_the_same_labelled_rows(done, dataset):
    n_rows = len(make_fold(dataset, 0).whole_train)
    by_method = [done[2][method].scores for method in ("pretrained", "node_gam", "linear")]
    for scores in zip(*by_method, strict=True):
        assert all(score.rows == scores[0].rows for score in scores)
        count = scores[0].rows["train"] + scores[0].rows["validation"]
        assert 0 <= count - scores[0].share * n_rows < 4


def test_a_tasks_scores_are_those_of_a_nam_fitted_apart(done, dataset):
    _, jobs, outcomes = done
    X, y, red = dataset.X, dataset.y, np.flatnonzero(dataset.X["colour"] == "red")
    scores = {(s.method, s.task): s.metrics["auc"] for s in outcomes["nam"].scores}
    for method, kept in (("pooled", X.index), ("separate", red)):
        train, held, test = (np.intersect1d(r, kept) for r in vars(make_fold(dataset, 0)).values())
        model = NAMClassifier(**jobs["nam"].cell.settings, random_state=0, n_jobs=1)
        model.fit(X.iloc[train], y[train], X_val=X.iloc[held], y_val=y[held])
        test = np.intersect1d(test, red)
        auc = roc_auc_score(y[test], model.decision_function(X.iloc[test]))
        assert scores[method, "red"] == pytest.approx(auc)


def test_a_change_of_design_makes_only_its_own_arms_stale(done, tmp_path):
    plan, jobs, _ = done
    assert not stale_outcomes(plan.root, plan.run())
    changed = plan_in(tmp_path, SELF | {"rates": [0.01]}).run()
    assert stale_outcomes(plan.root, changed) == [jobs["pretrained"].folder(plan.root) / OUTCOME]
    assert len(stale_outcomes(plan.root, plan_in(tmp_path, seed=1).run())) == 4


def test_a_multitask_arm_with_damaged_shapes_is_stale(done, tmp_path):
    plan, jobs, _ = done
    root = shutil.copytree(plan.root, tmp_path / "copy")
    folder = jobs["nam"].folder(root)
    (folder / SHAPES).write_bytes((folder / SHAPES).read_bytes()[:-10])
    assert stale_outcomes(root, plan.run()) == [folder / OUTCOME]


def test_arms_follow_the_chosen_models_and_a_wrong_name_is_refused(tmp_path):
    assert [job.method for job in study_jobs(plan_in(tmp_path, models="linear"))] == ["linear"]
    for wrong in ({"baselines": ["ebm"]}, {"shares": {"adult": [0.1]}}, {"settings": {"nma": {}}}):
        with pytest.raises(InputError, match="studies"):
            study_jobs(plan_in(tmp_path, SELF | wrong))


def test_absent_data_is_marked_and_is_no_fault(done, tmp_path):
    run = done[0].run()
    assert len(study_summary(record.collect(tmp_path, run))[1]) == 4
    skipped = [Failure(NAME, m.name, 0, "", "Ask for it.", "absent") for m in run.models]
    text, faults = study_summary(record.collect(tmp_path, replace(run, skipped=tuple(skipped))))
    assert "Ask for it." in text and not faults


def test_the_report_shows_the_records_and_keeps_a_tasks_name_as_text(done):
    plan, jobs, outcomes = done
    results = record.collect(plan.root, plan.run())
    assert not read_outcomes(plan.root, results.run)[1]
    page = write_studies(results)
    assert "&lt;b&gt;$blue_1$" in page and "<b>" not in page
    assert f"<td>{outcomes['pretrained'].scores[1].metrics['auc']:.3f}</td>" in page
    lines = pd.read_csv(plan.root / "tables" / "study_scores.csv")
    (auc,) = lines.query("method == 'multitask' and task == 'red' and metric == 'auc'")["value"]
    assert study_scores(results)[f"{NAME}_red", "nam_multitask", "auc"] == {0: pytest.approx(auc)}

    figure = plan.root / "figures" / NAME / "study_multitask.png"
    assert figure.exists()
    (jobs["nam"].folder(plan.root) / SHAPES).unlink()
    assert "Multitask NAM" in write_studies(results) and not figure.exists()
