"""Writing to a results folder so that neither another run nor a copy of a job can spoil it.

Copies meet when a scheduler restarts a job that is still running, or when jobs outlive a Snakemake
that was killed. Jobs take no lock, since on a shared file system one may hold only for its node.
"""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from filelock import FileLock, Timeout

from gambench.benchmark.job import Job
from gambench.core.checkpoints import checkpoints
from gambench.core.files import require_writable
from gambench.errors import InputError

LOCK = ".lock"
_CHECKPOINTS, _PARTIAL, _LAUNCH = "checkpoints", ".partial", "GAMBENCH_LAUNCH"


def lock(root: Path) -> FileLock:
    """Keep other runs out of `root` while the result is referenced.

    The system frees this lock when its process dies. Snakemake's own would outlive a killed run.
    """
    require_writable(root)
    held = FileLock(root.absolute() / LOCK, is_singleton=True)
    try:
        held.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {root.absolute()}. Wait for it.") from None
    return held


def begin_launch(root: Path) -> None:
    """From now on, only jobs that descend from this process may write to `root`."""
    end_launch(root)
    os.environ[_LAUNCH] = uuid4().hex
    (root / _PARTIAL).mkdir(exist_ok=True)
    (root / _PARTIAL / os.environ[_LAUNCH]).touch()


def end_launch(root: Path) -> None:
    """This also clears away what killed jobs had half written."""
    os.environ.pop(_LAUNCH, None)
    shutil.rmtree(root / _PARTIAL, ignore_errors=True)
    with suppress(OSError):
        (root / _CHECKPOINTS).rmdir()


def stop_if_superseded(root: Path) -> None:
    """A job of an earlier launch may have other settings than the files it would replace."""
    if _LAUNCH in os.environ and not (root / _PARTIAL / os.environ[_LAUNCH]).exists():
        print("The run that started this job has ended or been replaced. Nothing was written.")
        raise SystemExit(0)


@contextmanager
def _staging(root: Path) -> Iterator[Path]:
    """An empty folder of this job's own, on the file system of `root`."""
    (root / _PARTIAL).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=root / _PARTIAL, ignore_cleanup_errors=True) as private:
        # Unlike the temporary folder, this one has the usual permissions.
        (staged := Path(private, "new")).mkdir()
        yield staged


@contextmanager
def replacing_folder(root: Path, folder: Path) -> Iterator[Path]:
    """A folder to write to, which then takes the place of `folder` as a whole."""
    with _staging(root) as staged:
        yield staged
        stop_if_superseded(root)
        folder.parent.mkdir(parents=True, exist_ok=True)
        while not _renamed(staged, folder):
            with suppress(FileNotFoundError):
                folder.rename(staged.with_name(uuid4().hex))


def _renamed(staged: Path, folder: Path) -> bool:
    try:
        staged.rename(folder)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        return False
    return True


@contextmanager
def replacing_files(root: Path, folder: Path) -> Iterator[Path]:
    """A folder to write to, whose files then move into `folder`.

    They go in the reverse order of their names, which puts a table after the files beside it.
    """
    with _staging(root) as staged:
        yield staged
        stop_if_superseded(root)
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(staged.iterdir(), reverse=True):
            path.replace(folder / path.name)


@contextmanager
def resuming(root: Path, job: Job, every_seconds: float) -> Iterator[None]:
    """Checkpoints are no output, which Snakemake would delete. They go once the block succeeds."""
    folder = root / _CHECKPOINTS / f"{job.dataset}-{job.name}-{job.fold}-{job.key}"
    with checkpoints(folder, every_seconds) as kept:
        yield
    if kept.seconds_restored:
        print(f"Resumed from a checkpoint, which saved {kept.seconds_restored:,.1f} s of training.")
    shutil.rmtree(folder, ignore_errors=True)
