"""The workflow on a real SLURM. Run it as .ci/run does, inside .ci/slurm."""

import json
import os
import subprocess
import sys
import time

import numpy as np

from gambench.benchmark import record
from gambench.benchmark.experiment import run_job
from gambench.benchmark.plan import make_plan
from gambench.data import load_dataset

DATASET = "synthetic_regression"
# The stand-in GPUs serve only for scheduling, so with `device: auto` this trains on the CPU.
NETWORK = {
    "group": "GAM",
    "estimator": "gambench.estimators.node_gam.NodeGAM",
    "validation": "stops",
    "gpu": True,
    "settings": {
        "interactions": 0,
        "n_trees": 16,
        "output_dropout": 0.1,
        "batch_size": 128,
        "anneal_steps": 500,
        "max_steps": 3000,
        "patience_steps": 3000,
        "compile": False,
    },
}
# Python imports this at its start. It answers for the process that would try a GPU.
WORKING_GPUS = """
import os, sys
if "gambench.benchmark.gpu_probe" in sys.orig_argv:
    print('""', flush=True)
    os._exit(0)
"""


def slurm_jobs():
    """Every job that the cluster has had, oldest first."""
    fields = {"id": "%i", "comment": "%k", "state": "%T", "memory": "%m", "time": "%l"}
    command = ["squeue", "--states=all", "--noheader", "--sort=i"]
    listing = subprocess.check_output([*command, "--format", "|".join(fields.values())], text=True)
    return [dict(zip(fields, line.split("|"), strict=True)) for line in listing.splitlines()]


def has_gpu(job):
    return "gpu" in subprocess.check_output(
        ["squeue", "--states=all", "--noheader", "--Format=tres-per-job", "-j", job["id"]],
        text=True,
    )


def test_a_job_cancelled_in_mid_fit_resumes_and_ends_like_an_uninterrupted_one(tmp_path):
    cards = tmp_path / "my $cards' {1}"
    cards.mkdir()
    (cards / "network.yaml").write_text(json.dumps(NETWORK))
    models = ["network", "linear", "model_average"]
    command = [sys.executable, "-m", "gambench", "run", "smoke", "--profile", "slurm"]
    command += ["--cards", cards, "--datasets", DATASET, "--models", *models]
    command += ["--config", "checkpoint_seconds=1", "--seconds-between-status-checks", "8"]
    command += ["--slurm-init-seconds-before-status-checks", "4"]
    root = tmp_path / 'it\'s "$HOME" {fold}'
    command += ["--results-dir", root]
    (tmp_path / "sitecustomize.py").write_text(WORKING_GPUS)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path}
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as run:
        while not any(root.glob("checkpoints/*/[!.]*")):
            assert run.poll() is None
            time.sleep(0.05)
        (fitting,) = (job for job in slurm_jobs() if "network" in job["comment"])
        subprocess.run(["scancel", fitting["id"]], check=True)

        cell = make_plan({"preset": "smoke", "cards": [cards]}).job(DATASET, "network", 0)
        run_job(cell, load_dataset(DATASET), tmp_path / "uninterrupted")
    assert run.returncode == 0

    results = record.read_results(root)
    assert {found.model for found in results.records} == set(models)
    assert "Resumed from a checkpoint" in (root / f"logs/{DATASET}/network/fold0.log").read_text()
    assert not (root / "checkpoints").exists()
    for part in ("test", "validation"):
        resumed, straight = (
            record.load_predictions(folder / record.PREDICTIONS, part).predicted
            for results_dir in (root, tmp_path / "uninterrupted")
            for folder in [record.job_folder(results_dir, *cell.place)]
        )
        np.testing.assert_array_equal(resumed, straight)

    jobs = slurm_jobs()
    # The download and the report ran on the submit host.
    rules = sorted(job["comment"].split("_")[1] for job in jobs)
    assert rules == ["experiment"] * 4 + ["prepare"]
    first, second = (job for job in jobs if "network" in job["comment"])
    assert (first["state"], second["state"]) == ("CANCELLED", "COMPLETED")
    assert int(second["memory"].rstrip("M")) == 2 * int(first["memory"].rstrip("M"))
    assert second["time"] != first["time"]
    assert [job for job in jobs if has_gpu(job)] == [first, second]
