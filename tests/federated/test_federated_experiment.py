import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from gambench import AdditiveModel
from gambench.benchmark import record, trials
from gambench.benchmark.agenda import Agenda
from gambench.benchmark.federation import run_trial
from gambench.benchmark.machine import Machine
from gambench.benchmark.plan import make_plan
from gambench.benchmark.stale import stale_outputs
from gambench.data import load_dataset
from gambench.data.splits import make_fold
from gambench.errors import InputError
from gambench.report import terminal_summary, write_report
from gambench.report.federation.findings import Findings
from gambench.report.keep import keep

NAME = "synthetic_binary"


def plan_in(root, **changes):
    config = {"preset": "smoke", "datasets": NAME, "models": "federated_nam", "results_dir": root}
    return make_plan(config | changes)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    plan = plan_in(tmp_path_factory.mktemp("results"))
    record.save(plan.run(), plan.root / record.RUN)
    folder = trials.trial_folder(plan.root, NAME, 0)
    return plan, folder, run_trial(plan.trial(NAME, 0), load_dataset(NAME), folder)


def copy_of(done, root, trial):
    record.save(done[0].run(), root / record.RUN)
    shutil.copytree(done[1], trials.trial_folder(root, NAME, 0), dirs_exist_ok=True)
    record.save(trial, trials.trial_folder(root, NAME, 0) / trials.TRIAL)
    return record.read_results(root)


def test_the_preset_plans_five_folds_of_three_tables_and_others_plan_none():
    planned = make_plan({"preset": "federated"}).trials()
    assert {(t.dataset, t.fold, t.sites) for t in planned} == {
        (name, fold, (3, 10)) for name in ("framingham", "heart", "pima") for fold in range(5)
    }
    assert not make_plan({"preset": "standard"}).trials()
    assert not make_plan({"preset": "smoke", "models": "linear"}).trials()


def test_recorded_scores_are_those_of_the_saved_models(done):
    _, folder, trial = done
    dataset = load_dataset(NAME)
    test = make_fold(dataset, 0).test

    def auc(stem):
        model = AdditiveModel.load(trials.model_file(folder, 3, trials.LABEL, stem))
        return roc_auc_score(dataset.y[test], model.decision_function(dataset.X.iloc[test]))

    recorded = {f.method: f.auc["test"] for f in trial.fits if f.partition == trials.LABEL}
    assert recorded["scaffold"] == pytest.approx(auc("scaffold"))
    assert recorded["alone"] == pytest.approx(np.mean([auc(f"site{k}") for k in range(3)]))


def test_test_rows_inform_nothing(done, tmp_path):
    plan, _, trial = done
    dataset = load_dataset(NAME)
    X = dataset.X.copy()
    X.loc[make_fold(dataset, 0).test, ["wave", "slope"]] *= -100
    changed = run_trial(plan.trial(NAME, 0), replace(dataset, X=X), tmp_path)
    for before, after in zip(trial.fits, changed.fits, strict=True):
        assert before.auc["test"] != after.auc["test"]
        assert replace(before, auc=before.auc | {"test": after.auc["test"]}) == after


def test_the_report_is_drawn_from_the_records(done):
    plan, _, trial = done
    assert "against the targets" in write_report(plan.root).text
    scores = pd.read_csv(plan.root / "tables/federation.csv")
    assert scores["test_auc"].tolist() == pytest.approx([fit.auc["test"] for fit in trial.fits])
    assert len(list(plan.root.glob(f"figures/{NAME}/federation_*.png"))) == 3
    assert "NAM, SCAFFOLD" in (plan.root / "report.html").read_text(encoding="utf-8")


def test_records_kept_without_their_models_keep_the_figure_of_shapes(done, tmp_path):
    folder = tmp_path / "figures" / NAME
    folder.mkdir(parents=True)
    for n_sites in (3, 7):
        (folder / f"federation_shapes_{n_sites}.png").write_bytes(b"drawn before")
    run = done[0].run()
    private = tuple(replace(dataset, public=False) for dataset in run.datasets)
    record.save(replace(run, kept=True, datasets=private), tmp_path / record.RUN)
    record.save(done[2], trials.trial_folder(tmp_path, NAME, 0) / trials.TRIAL)
    write_report(tmp_path)
    assert (tmp_path / "report.html").read_text().count("<figure>") == 3
    assert [path.name for path in folder.glob("*shapes*")] == ["federation_shapes_3.png"]


def test_a_target_needs_both_the_pooled_score_and_the_single_sites(done, tmp_path):
    auc = {"nam": 0.8, "one_site": 0.7, "fedavg": 0.795, "scaffold": 0.785, "shapes": 0.775}

    def scored(fit):
        alone = 0.79 if fit.partition == trials.COLUMN else 0.6
        return replace(fit, auc={"test": auc.get(fit.method, alone)})

    trial = replace(done[2], fits=tuple(map(scored, done[2].fits)))
    rows = Findings(copy_of(done, tmp_path, trial)).targets().rows
    verdicts = [" ".join(cell.split()[1] for cell in row[-3:]) for row in rows]
    assert verdicts == ["met missed missed", "met met missed", "met missed missed"]


def test_a_stale_or_damaged_trial_counts_as_failed_and_runs_again(done, tmp_path):
    path = trials.trial_folder(tmp_path, NAME, 0) / trials.TRIAL
    copy_of(done, tmp_path, done[2])
    assert path not in stale_outputs(Agenda(plan_in(tmp_path), Machine()))
    assert path in stale_outputs(Agenda(plan_in(tmp_path, seed=1), Machine()))
    path.write_text(json.dumps({"format": record.FORMAT}))
    assert path in stale_outputs(Agenda(plan_in(tmp_path), Machine()))
    summary = terminal_summary(tmp_path)
    assert trials.FOLDER in {failure.model for failure in summary.failures}
    assert "is damaged" in summary.text


def test_a_trial_that_lacks_any_of_its_models_runs_again_and_is_not_kept(done, tmp_path):
    root = tmp_path / "run"
    folder, run = trials.trial_folder(root, NAME, 0), copy_of(done, root, done[2]).run
    models = list(folder.glob("*/*.json.gz"))
    assert len(models) == 2 + 3 * (3 + 3)
    for path in models:
        whole = path.read_bytes()
        path.unlink()
        assert not trials.read_trials(root, run)[0]
        path.write_bytes(whole)
        assert trials.read_trials(root, run)[0]
    path.write_bytes(whole[:-1])
    assert folder / trials.TRIAL in stale_outputs(Agenda(plan_in(root), Machine()))
    with pytest.raises(InputError, match="no finished cell"):
        keep(root, tmp_path / "kept")
