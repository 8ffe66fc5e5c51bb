"""Two copies of one job, and the retry of one that failed."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from gambench.benchmark import record, retries, staging
from gambench.benchmark.json_files import load
from gambench.benchmark.run import Failure
from gambench.errors import InputError

FAILURE = Failure("d", "m", 0, "key", "")


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))


def test_a_folder_holds_the_files_of_one_copy_however_they_race(tmp_path):
    def copy(number):
        with staging.replacing_folder(tmp_path, tmp_path / f"cell{number // 8}") as staged:
            for name in ("predictions", "record", f"only{number}"):
                (staged / name).write_text(str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(copy, range(160)))
    for cell in range(20):
        contents = [path.read_text() for path in (tmp_path / f"cell{cell}").iterdir()]
        assert contents == [contents[0]] * 3
    assert not any((tmp_path / ".partial").iterdir())


@pytest.mark.parametrize("replacing", [staging.replacing_folder, staging.replacing_files])
def test_a_job_of_an_earlier_launch_writes_neither_result_nor_failure(tmp_path, replacing):
    folder = tmp_path / "cell"
    staging.begin_launch(tmp_path)
    earlier = dict(os.environ)
    staging.begin_launch(tmp_path)
    with replacing(tmp_path, folder) as staged:
        (staged / "record").write_text("new")
    os.environ.update(earlier)
    with pytest.raises(SystemExit), replacing(tmp_path, folder) as staged:
        (staged / "record").write_text("old")
    with pytest.raises(SystemExit):
        retries.note_death(tmp_path, folder, FAILURE, 137)
    assert [path.read_text() for path in folder.iterdir()] == ["new"]


@pytest.mark.parametrize(
    ("error", "hopeless"),
    [
        (InputError("No such column."), True),
        (FloatingPointError("Training diverged."), True),
        (MemoryError(), False),
        (RuntimeError("CUDA out of memory."), False),
        (OSError("Stale file handle"), False),
    ],
)
def test_only_a_retry_that_could_help_runs_again(tmp_path, error, hopeless):
    with pytest.raises(type(error)), retries.noting(tmp_path, tmp_path, FAILURE, attempt=1):
        raise error
    assert str(error) in load(Failure, tmp_path / record.FAILURE).reason
    assert retries.gives_up(tmp_path, attempt=2) == hopeless
    # The next run may have other code, so its first attempt always runs.
    with retries.noting(tmp_path, tmp_path, FAILURE, attempt=1):
        assert not any(tmp_path.iterdir())
