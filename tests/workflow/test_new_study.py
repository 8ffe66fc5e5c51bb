"""Adding a study as one file and a preset, to a copy of the package."""

import doctest
import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from gambench.benchmark.experiment import Experiment
from gambench.benchmark.plan import make_plan
from gambench.benchmark.record import read_results
from gambench.benchmark.schedule import list_jobs
from gambench.core.cards import HOME
from gambench.errors import InputError
from gambench.report import write_report

STUDY = "".join(line.source for line in doctest.DocTestParser().get_examples(Experiment.__doc__))


def write_preset(folder, **studies):
    preset = {"label": "Toy", "datasets": ["synthetic_regression"], "models": ["linear"]}
    (folder / "presets").mkdir(exist_ok=True)
    (folder / "presets/toy.yaml").write_text(json.dumps(preset | {"folds": 1, "studies": studies}))


def test_the_docstring_s_study_runs_fails_is_reported_and_is_kept(tmp_path):
    for name in ("src", "models", "datasets", "workflow", "profiles"):
        shutil.copytree(HOME / name, tmp_path / name)
    shutil.copy(HOME / "Snakefile", tmp_path)
    (tmp_path / "src/gambench/benchmark/experiments/fewer_rows.py").write_text(STUDY)

    def gambench(*arguments):
        command = [sys.executable, "-m", "gambench", *arguments, "--cores=1"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    write_preset(tmp_path / "workflow", fewer_rows={"model": "linear", "size": [10]})
    assert "Did you mean 'sizes'" in gambench("run", "toy").stderr

    write_preset(tmp_path / "workflow", fewer_rows={"model": "linear", "sizes": [10, 300]})
    done = gambench("run", "toy")
    assert done.returncode == 0, done.stderr
    root = tmp_path / "results/toy"
    (record,) = read_results(root).study_records
    few, more = (score["metrics"]["rmse"] for score in record.scores)
    assert few > more
    table = (root / "tables/study_fewer_rows.md").read_text()
    assert "| linear | 10 |" in table and "| linear | 300 |" in table
    assert "Fewer rows" in done.stdout and "Fewer rows" in (root / "report.html").read_text()
    assert set(pd.read_csv(root / "tables/study_scores.csv")["size"]) == {10, 300}

    assert gambench("keep", str(root), "kept").returncode == 0
    assert read_results(tmp_path / "kept").study_records == (record,)
    with pytest.raises(InputError, match="has the study 'fewer_rows', which this gambench lacks"):
        write_report(tmp_path / "kept")
    assert (tmp_path / "kept/tables/study_fewer_rows.md").read_text() == table

    # A new design runs the study's job again, and no other.
    (tmp_path / "src/gambench/benchmark/experiments/fewer_rows.py").write_text(
        STUDY.replace("scores = []", "raise RuntimeError('told to fail')")
    )
    write_preset(tmp_path / "workflow", fewer_rows={"model": "linear", "sizes": [20]})
    failed = gambench("run", "toy", "--retries=1")
    assert failed.returncode == 1 and "Training linear" not in failed.stderr
    assert "told to fail" in " ".join(failed.stdout.split())
    log = root / "logs/synthetic_regression/_fewer_rows-linear/fold0.log"
    assert "Another attempt would only fail again" in log.read_text()


def test_a_misspelt_study_is_named(tmp_path):
    write_preset(tmp_path, multitsk={})
    with pytest.raises(InputError, match="Did you mean 'multitask'"):
        list_jobs(make_plan({"preset": "toy", "cards": [tmp_path]}))
