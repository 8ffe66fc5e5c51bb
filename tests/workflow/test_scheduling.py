"""Searches, retries and GPUs through real Snakemake, with an estimator that reports on its fits."""

import json
import os
import subprocess
import sys

from gambench.benchmark.record import read_results

# The nearer `shift` is to 0, the better. It notes each fit, and some values make it fail.
WITNESS = """
import os, pathlib, time
from sklearn.base import BaseEstimator, RegressorMixin

class WitnessRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, shift=0, device="cpu"):
        self.shift, self.device = shift, device

    def fit(self, X, y):
        fits = pathlib.Path("fits")
        with fits.open("a") as file:
            print(self.shift, os.environ["CUDA_VISIBLE_DEVICES"], file=file)
        if self.shift == "raise":
            raise RuntimeError("told to fail")
        if self.shift == "die":
            os.kill(os.getpid(), 9)
        while self.shift == 100 and fits.read_text().count("100") < 2:
            time.sleep(0.05)
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return [self.mean_ + self.shift] * len(X)
"""

# Python imports this at its start. It answers for the process that would try a GPU.
WORKING_GPUS = """
import os, sys
if "gambench.benchmark.gpu_probe" in sys.orig_argv:
    print('""', flush=True)
    os._exit(0)
"""


def run(folder, cards, *options):
    """The finished command, and the `shift` and visible GPUs of each fit that it started."""
    (folder / "cards").mkdir(exist_ok=True)
    (folder / "cards/witness.py").write_text(WITNESS)
    for name, card in cards.items():
        card = {"group": "full", "estimator": "witness.Witness"} | card
        (folder / f"cards/{name}.yaml").write_text(json.dumps(card))
    (folder / "fits").write_text("")
    command = [sys.executable, "-m", "gambench", "run", "compare", "--cards", "cards", "--folds=1"]
    command += ["--datasets", "synthetic_regression", "--models", *cards, "--cores=2", *options]
    (folder / "sitecustomize.py").write_text(WORKING_GPUS)
    path = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "5,2", "PYTHONPATH": path}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )
    return done, sorted(tuple(line.split()) for line in (folder / "fits").read_text().splitlines())


def test_a_search_outlives_its_failed_trials_and_a_longer_one_reuses_them(tmp_path):
    # Seed 0 draws the first of these last.
    cards = {"tuned": {"search": {"shift": [1, 5, "raise", "die"]}}}
    done, fits = run(tmp_path, cards, "--search=3", "--until=trial")
    assert done.returncode == 0, done.stderr
    assert [shift for shift, _ in fits] == ["5", "die", "die", "die", "raise"]

    done, fits = run(tmp_path, cards, "--search=4")
    assert done.returncode == 0, done.stderr
    assert [shift for shift, _ in fits] == ["1", "1"]
    (found,) = read_results(tmp_path / "results/compare").records
    assert found.settings["shift"] == 1
    assert found.search.items() >= {"trials": 4, "scored": 2, "settings": {"shift": 1}}.items()
    assert "tuned (searched)" in done.stdout


def test_jobs_get_different_gpus_a_hopeless_one_runs_once_and_a_huge_one_never(tmp_path):
    # Each of these two waits for the other.
    meeting = {"gpu": True, "settings": {"shift": 100}}
    cards = {"one": meeting, "two": meeting, "broken": {"settings": {"shift": "raise"}}}
    done, fits = run(tmp_path, cards | {"huge": {"mem_mb": 10**9}}, "--retries=1")
    assert done.returncode == 1
    assert fits == [("100", "2"), ("100", "5"), ("raise", "5,2")]
    assert done.stderr.index("huge on Synthetic regression is refused") < done.stderr.index("Job ")
    assert "PyTorch ran a kernel on GPU 5, 2" in done.stderr
    assert "2 of the 2 jobs that were given a GPU ran on the CPU" in done.stderr
    root = tmp_path / "results/compare"
    kinds = {failure.model: failure.kind for failure in read_results(root).failures}
    assert kinds == {"broken": "failed", "huge": "refused"}
    log = (root / "logs/synthetic_regression/broken/fold0.log").read_text()
    assert "told to fail\nAnother attempt would only fail again" in log
