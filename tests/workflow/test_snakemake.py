"""The commands, through real Snakemake. Every job costs seconds, so each test tells a story."""

import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import suppress

import pandas as pd
import psutil
import pytest
from hatchling.builders.wheel import WheelBuilder

from gambench.core.cards import HOME
from gambench.data.synthetic import known_shapes

RUN = ["run", "smoke", "--datasets", "synthetic_regression", "--cards", "my cards", "--cores", "1"]

# A forest, so that scores depend on the seed, which does what a file in the working folder says.
OBEDIENT = """
import os, pathlib, time
from sklearn.ensemble import RandomForestRegressor

class ObedientRegressor(RandomForestRegressor):
    def fit(self, X, y):
        order = pathlib.Path(f"order{self.n_estimators}")
        if order.exists() and order.read_text() == "raise":
            raise RuntimeError("told to fail")
        if order.exists() and order.read_text() == "die":
            os.kill(os.getpid(), 9)
        while order.exists():
            pathlib.Path("waiting").touch()
            time.sleep(0.05)
        return super().fit(X, y)
"""


def gambench(folder, *arguments, **environment):
    command = [sys.executable, "-m", "gambench", *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def add_card(folder, name, n_trees):
    cards = folder / "my cards"
    cards.mkdir(exist_ok=True)
    (cards / "obedient.py").write_text(OBEDIENT)
    card = {"group": "full", "estimator": "obedient.Obedient", "label": f"{name} {{$'}}"}
    (cards / f"{name}.yaml").write_text(json.dumps(card | {"settings": {"n_estimators": n_trees}}))


def stamps(folder, pattern="record.json"):
    return {path: path.stat().st_mtime_ns for path in (folder / "results").rglob(pattern)}


def rmse(folder):
    scores = pd.read_csv(folder / "results/smoke/scores.csv")
    return scores[scores.metric == "rmse"].set_index("model").value.dropna().to_dict()


def test_only_new_changed_or_damaged_cells_run_again(tmp_path):
    add_card(tmp_path, "one", 1)
    first = gambench(tmp_path, *RUN, "--models", "one")
    assert first.returncode == 0, first.stderr
    scores, everything = rmse(tmp_path), stamps(tmp_path, "[!.]*")

    second = gambench(tmp_path, *RUN, "--models", "one", "--data-dir", "elsewhere")
    assert "Nothing to be done" in second.stderr
    assert second.stdout == first.stdout != ""
    assert stamps(tmp_path, "[!.]*") == everything

    before = stamps(tmp_path)
    add_card(tmp_path, "twin", 1)
    assert gambench(tmp_path, *RUN, "--models", "one", "twin").returncode == 0
    assert stamps(tmp_path).items() > before.items()
    # Another process with the same settings and seed.
    assert rmse(tmp_path) == {"one": scores["one"], "twin": scores["one"]}

    add_card(tmp_path, "twin", 2)
    dry = gambench(tmp_path, *RUN, "--models", "one", "twin", "--dry-run").stdout
    assert "Training twin" in dry
    assert "Training one" not in dry
    next(iter(before)).write_text("{")
    assert "Training one" in gambench(tmp_path, *RUN, "--models", "one", "--dry-run").stdout


def test_failed_cells_keep_the_table_and_are_tried_again(tmp_path):
    for n_trees, name in enumerate(["sound", "raises", "dies"], start=1):
        add_card(tmp_path, name, n_trees)
    (tmp_path / "order2").write_text("raise")
    (tmp_path / "order3").write_text("die")
    models = ["sound", "raises", "dies", "model_average"]
    failed = gambench(tmp_path, *RUN, "--models", *models)
    assert failed.returncode == 1
    assert "Traceback" not in failed.stderr
    unwrapped = " ".join(failed.stdout.split())
    assert "told to fail" in unwrapped
    assert "signal 9" in unwrapped
    assert set(rmse(tmp_path)) == {"sound", "model_average"}
    weights = tmp_path / "results/smoke/tables/weights.csv"
    assert pd.read_csv(weights).member.tolist() == ["sound"]
    assert "told to fail" in (tmp_path / "results/smoke/report.html").read_text()

    before = stamps(tmp_path, "sound/*/record.json")
    (tmp_path / "order2").unlink()
    (tmp_path / "order3").unlink()
    assert gambench(tmp_path, *RUN, "--models", *models).returncode == 0
    assert set(rmse(tmp_path)) == set(models)
    assert set(pd.read_csv(weights).member) == {"sound", "raises", "dies"}
    assert stamps(tmp_path).items() > before.items()


def test_a_live_run_keeps_others_out_and_a_killed_one_s_job_spoils_nothing(tmp_path):
    add_card(tmp_path, "slow", 1)
    (tmp_path / "order1").write_text("wait")
    arguments = [*RUN, "--models", "slow"]
    live = subprocess.Popen(
        [sys.executable, "-m", "gambench", *arguments], cwd=tmp_path, start_new_session=True
    )
    try:
        while not (tmp_path / "waiting").exists():
            assert live.poll() is None
            time.sleep(0.1)
        rival = gambench(tmp_path, *arguments)
        jobs = psutil.Process(live.pid).children(recursive=True)
        live.kill()
        live.wait()

        cell = tmp_path / "results/smoke/records/synthetic_regression/slow/fold0"
        (cell / "predictions.npz").write_text("partial")
        prepared = stamps(tmp_path, "*.arrow")
        add_card(tmp_path, "slow", 2)
        again = gambench(tmp_path, *arguments)
        finished = stamps(tmp_path, "slow/fold0/*")
        # The first run's job, which has the old settings, only now gets to its end.
        assert jobs[-1].is_running()
        (tmp_path / "order1").unlink()
        psutil.wait_procs(jobs[-1:], timeout=60)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(live.pid, signal.SIGKILL)
    assert rival.returncode == 1
    assert "Another run is writing" in rival.stderr
    assert again.returncode == 0, again.stderr
    assert stamps(tmp_path, "slow/fold0/*") == finished != {}
    assert set(rmse(tmp_path)) == {"slow"}
    assert zipfile.is_zipfile(cell / "predictions.npz")
    assert stamps(tmp_path, "*.arrow") == prepared


def test_an_interrupted_run_ends_at_once_and_draws_no_report(tmp_path):
    add_card(tmp_path, "slow", 1)
    (tmp_path / "order1").write_text("wait")
    live = subprocess.Popen(
        [sys.executable, "-m", "gambench", *RUN, "--models", "slow"],
        cwd=tmp_path,
        start_new_session=True,
        # A shell's background jobs ignore interrupts.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not (tmp_path / "waiting").exists():
            assert live.poll() is None
            time.sleep(0.1)
        os.killpg(live.pid, signal.SIGINT)
        assert live.wait(timeout=40) != 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(live.pid, signal.SIGKILL)
    assert not (tmp_path / "results/smoke/report.html").exists()


def test_an_absent_file_is_named_with_its_folder_under_plain_snakemake(tmp_path):
    card = {"task": "binary", "target": "y", "source": {"file": "t.csv", "sha256": "0" * 64}}
    (tmp_path / "cards").mkdir()
    (tmp_path / "cards/mine.yaml").write_text(json.dumps(card))
    command = [sys.executable, "-m", "snakemake", "-s", HOME / "Snakefile", "--cores", "1"]
    command += ["--config", "cards=cards", "datasets=mine", "models=linear"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"Could not get t.csv. Put it in {tmp_path / 'data/mine'}" in done.stderr
    assert (
        "Could not get t.csv" in (tmp_path / "results/quick/records/mine/failure.json").read_text()
    )


def test_an_absent_gpu_stops_the_run_before_any_job(tmp_path):
    arguments = ["run", "smoke", "--models", "linear", "--device", "cuda"]
    done = gambench(tmp_path, *arguments, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 1
    assert "device='cuda' was asked for" in done.stderr
    assert "Traceback" not in done.stderr
    assert stamps(tmp_path, "[!.]*.*") == {}


def test_compare_runs_the_workflow_on_a_raw_file(tmp_path):
    frame = known_shapes("multiclass", 300).rename(columns={"slope": "slope {$x}"})
    frame["y"] = frame["y"].map({0: "low", 1: "mid", 2: "high"})
    frame["leak"], frame["patient"] = frame["y"], frame.index // 3
    frame.to_csv(tmp_path / "my {visits}.csv", sep=";", index=False)
    arguments = ["--target", "y", "--drop", "leak", "--group", "patient", "--folds", 1]
    done = gambench(tmp_path, "compare", "my {visits}.csv", *arguments, "--models", "rf")
    assert done.returncode == 0, done.stderr
    root = tmp_path / "results/compare/my {visits}"
    scores = pd.read_csv(root / "scores.csv").set_index("metric").value
    assert 0.7 < scores["auc"] < 0.99
    assert (root / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "quik"], "Did you mean 'quick'?"),
        (["run", "--cores", "1", "smoke", "--config", "sed=1"], "Did you mean 'seed'?"),
        (["report", "nowhere"], "not a results folder"),
        (["compare", "t.csv", "--target", "y", "-o", "."], "lies in the output folder"),
        (["compare", "t.csv", "--target", "y", "-o", "mine"], "holds other files"),
    ],
)
def test_bad_input_gives_one_message(tmp_path, monkeypatch, capsys, arguments, message):
    from gambench.cli import main

    (tmp_path / "t.csv").write_text("x,y\n1,2\n")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/scores.csv").write_text("precious")
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 1
    assert message in capsys.readouterr().err


def test_help_imports_nothing_heavy(tmp_path):
    done = gambench(tmp_path, "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "gambench.cli" in imported
    assert imported.isdisjoint({"numpy", "pandas", "pydantic", "snakemake", "torch"})


def test_a_wheel_holds_the_whole_workflow(tmp_path):
    (wheel,) = WheelBuilder(str(HOME)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    done = gambench(tmp_path, "run", "--dry-run", PYTHONPATH=str(tmp_path / "site"))
    assert done.returncode == 0, done.stderr
    assert str(tmp_path / "site/gambench/profiles") in done.stderr
    assert (tmp_path / "site/gambench/workflow/profiles/slurm/config.yaml").exists()
    assert done.stdout.count("Training ") == 3 * 14 * 2


def test_a_dry_run_ends_with_what_is_left_out_and_writes_no_result(tmp_path):
    done = gambench(tmp_path, "run", "paper", "--datasets", "mimic2", "--dry-run")
    assert done.returncode == 0, done.stderr
    assert "MIMIC-II is not supplied" in "".join(done.stderr.splitlines()[-2:])
    assert not (tmp_path / "results").exists()
