import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from gambench.benchmark.plan import make_plan
from gambench.benchmark.record import read_results
from gambench.benchmark.reference import MANIFEST
from gambench.benchmark.schedule import Schedule, list_jobs

HOME = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:Save as `(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMITTED = sorted(path.parent for path in HOME.glob(f"results/reference/*/{MANIFEST}"))


def test_the_walk_through_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, language, code in BLOCK.findall((HOME / "docs" / "extending.md").read_text()):
        if name:
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(code)
        elif language == "python":
            exec(code, {})
        elif language == "sh":
            for command in code.replace("\\\n", "").splitlines():
                words = [sys.executable, "-m", *shlex.split(command)]
                done = subprocess.run(words, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
        elif language == "text":
            assert code in done.stdout
    root = Path("results", "smoke")
    trained = {path.parts[-4:-2] for path in root.glob("records/*/*/*/record.json")}
    assert len(trained) == 3 and ("synthetic_regression", "linear") not in trained
    first, now = (pd.read_csv(folder / "scores.csv") for folder in (Path("first"), root))
    assert len(first.merge(now)) == len(first) == len(now) / 4
    assert (root / "figures" / "synthetic_regression" / "shapes.png").exists()


@pytest.mark.parametrize("folder", COMMITTED, ids=lambda folder: folder.name)
def test_each_committed_record_is_one_that_the_cards_would_make(folder, tmp_path):
    kept = read_results(folder)
    config = {"preset": kept.run.preset, "reference": folder, "results_dir": tmp_path}
    config["models"] = [model.name for model in kept.run.models]
    config["datasets"] = [dataset.name for dataset in kept.run.datasets]
    plan = make_plan(config)
    run = Schedule(plan, list_jobs(plan)).run
    assert [r for r in kept.records if not run.borrows(r.dataset, r.model, r.fold)] == []
