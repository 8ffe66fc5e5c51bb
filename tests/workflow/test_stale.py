"""Damaged and outdated results, and awkward folders, through real Snakemake."""

import errno
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from gambench.benchmark import record
from gambench.benchmark.plan import make_plan
from gambench.benchmark.schedule import Schedule, list_jobs
from gambench.cli import main
from gambench.core.cards import HOME
from gambench.report.write import is_drawn

AWKWARD = 'it\'s {fold} $HOME: #1 \\ "q"'
CONFIG = {"preset": "smoke", "datasets": ["mine"], "models": ["linear", "mean", "model_average"]}
MEAN = """
from sklearn.dummy import DummyRegressor
from parts.shift import SHIFT

class MeanRegressor(DummyRegressor):
    def predict(self, X):
        return super().predict(X) + SHIFT
"""


def write_table(cards, slope):
    x = np.linspace(0, 1, 100)
    pd.DataFrame({"x": x, "y": slope * x}).to_csv(cards / "mine.csv", index=False)


def run(folder, *options):
    command = [sys.executable, "-m", "gambench", "run", "smoke", "--cores=1", "--search=2"]
    command += ["--cards", f"cards {AWKWARD}", "--results-dir", AWKWARD, "--data-dir", AWKWARD]
    command += ["--datasets", *CONFIG["datasets"], "--models", *CONFIG["models"], *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def schedule(folder):
    places = {"cards": [folder / f"cards {AWKWARD}"], "results_dir": folder / AWKWARD}
    plan = make_plan(CONFIG | places | {"search": 2})
    return Schedule(plan, list_jobs(plan))


def outdated(folder):
    """The folders whose files would be made again."""
    planned, root = schedule(folder), folder / AWKWARD
    found = {record.job_folder(root, *place) for place in planned.pending}
    found |= set() if planned.has_current_table("mine") else {root / "data"}
    return found | (set() if planned.is_written() else {root})


def rmse(folder):
    return {r.model: r.metrics["rmse"] for r in record.read_results(folder / AWKWARD).records}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (cards := folder / f"cards {AWKWARD}").joinpath("parts").mkdir(parents=True)
    model = {"group": "full", "estimator": "mean.Mean", "search": {"strategy": ["mean", "median"]}}
    data = {"task": "regression", "target": "y", "source": {"file": "mine.csv"}}
    files = {
        "mean.yaml": json.dumps(model),
        "mine.yaml": json.dumps(data | {"loader": "reading.read"}),
        "mean.py": MEAN,
        "reading.py": "from pandas import read_csv as read",
        "parts/shift.py": "from .size import SHIFT",
        "parts/size.py": "SHIFT = 0",
        "unrelated.py": "",
    }
    for name, text in files.items():
        (cards / name).write_text(text)
    write_table(cards, slope=1)
    run(folder)
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    """Without Snakemake's own notes, as when a results folder is used from elsewhere."""
    return shutil.copytree(finished, tmp_path / "copy", ignore=shutil.ignore_patterns(".snakemake"))


def test_a_folder_with_any_name_is_written_under_that_name_and_then_is_done(finished):
    assert {path.name for path in finished.iterdir()} == {AWKWARD, f"cards {AWKWARD}", ".snakemake"}
    assert set(rmse(finished)) == set(CONFIG["models"])
    assert "Nothing to be done" in run(finished).stderr


def test_every_file_that_is_cut_short_is_made_again(copy):
    root = copy / AWKWARD
    patterns = ("records/**/*.*", "data/*.arrow", "data/*.size", "run.json")
    paths = [path for pattern in patterns for path in root.glob(pattern)]
    assert len(paths) == 7 + 2 + 3
    for path in paths:
        whole = path.read_bytes()
        for length in (0, len(whole) // 2, len(whole) - 2):
            path.write_bytes(whole[:length])
            assert outdated(copy) == {path.parent}
            if path.is_relative_to(root / "records"):
                assert path.parts[-3] not in rmse(copy)
        path.write_bytes(whole)
    assert not outdated(copy)
    for name in ("scores.csv", "report.html"):
        whole = (root / name).read_bytes()
        assert is_drawn(record.read_results(root))
        (root / name).write_bytes(whole[:-20])
        assert not is_drawn(record.read_results(root))
        (root / name).write_bytes(whole)


def test_plain_snakemake_also_trains_a_damaged_cell_and_an_absent_trial(copy):
    (copy / AWKWARD / "records/mine/linear/fold0" / record.MODEL).write_bytes(b"")
    (copy / AWKWARD / "records/mine/_search-mean-1/fold0" / record.RECORD).unlink()
    config = CONFIG | {"cards": f"cards {AWKWARD}", "results_dir": AWKWARD, "search": 2}
    (copy / "config.json").write_text(json.dumps(config))
    command = [sys.executable, "-m", "snakemake", "-s", HOME / "Snakefile", "--dry-run"]
    said = subprocess.check_output([*command, "--configfile=config.json"], cwd=copy, text=True)
    assert "Training linear" in said and "Running search-mean-1" in said
    assert "search-mean-0 on" not in said and "Preparing" not in said


@pytest.mark.parametrize(
    ("file", "models"),
    [
        ("unrelated.py", set()),
        ("mean.py", {"mean", "model_average"}),
        ("parts/size.py", {"mean", "model_average"}),
        ("reading.py", {"linear", "mean", "model_average"}),
    ],
)
def test_editing_code_beside_a_card_outdates_just_the_cells_that_run_it(copy, file, models):
    with (copy / f"cards {AWKWARD}" / file).open("a") as code:
        code.write("\nSHIFT = 1\n")
    failures = record.collect(copy / AWKWARD, schedule(copy).run).failures
    assert {failure.model for failure in failures} == models


def test_a_changed_data_file_is_read_again_without_snakemake_s_notes(copy):
    before = rmse(copy)["mean"]
    write_table(copy / f"cards {AWKWARD}", slope=10)
    run(copy)
    assert rmse(copy)["mean"] == pytest.approx(10 * before)


def test_a_finished_run_needs_no_prepared_table(copy):
    shutil.rmtree(copy / AWKWARD / "data")
    assert "Nothing to be done" in run(copy).stderr


def test_a_table_of_the_first_release_is_trusted_only_with_its_cells(copy):
    (copy / AWKWARD / "data/mine.size").write_text("[100, 1]")
    assert not outdated(copy)
    write_table(copy / f"cards {AWKWARD}", slope=10)
    assert copy / AWKWARD / "data" in outdated(copy)


def test_a_read_only_folder_gets_one_message(copy, monkeypatch, capsys):
    # Permissions do not bind root, so the refusal is a stand-in.
    def refuse(dir):
        if dir.name == AWKWARD:
            raise OSError(errno.EROFS, "Read-only file system")
        return (dir / "probe").open("w")

    monkeypatch.setattr("gambench.core.files.TemporaryFile", refuse)
    monkeypatch.chdir(copy)
    message = f"Cannot write to {copy / AWKWARD}: Read-only file system"
    assert main(["report", AWKWARD]) == 1
    assert message in capsys.readouterr().err
    with pytest.raises(SystemExit, match="Cannot write to"):
        main(["run", "smoke", "--models", "linear", "--results-dir", AWKWARD])
