"""What a job that fails leaves behind, for the report and for its own next attempt."""

import re
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gambench.benchmark.job import Job
from gambench.benchmark.json_files import load, save
from gambench.benchmark.record import FAILURE, RECORD, blank_record, job_folder
from gambench.benchmark.run import Failure
from gambench.benchmark.staging import replacing_folder, stop_if_superseded
from gambench.errors import InputError

# Other jobs must go on without an optional one that never ends, so its last attempt only says that.
OPTIONAL_RETRIES = 3
_INCURABLE = ".incurable"
# Libraries raise plain errors when memory runs out or a GPU fails.
_CURABLE = re.compile(r"memory|bad_alloc|CUDA error|CUBLAS_", re.IGNORECASE)


def gives_up(folder: Path, attempt: int, optional: bool = False) -> bool:
    """Snakemake retries every failed job. A retry that cannot help asks for little, and ends."""
    is_last = optional and attempt > OPTIONAL_RETRIES
    return is_last or (attempt > 1 and (folder / _INCURABLE).exists())


def pass_over(root: Path, job: Job) -> str:
    """End an optional job with a record that only says why it failed, and return that reason."""
    folder, reason = job_folder(root, *job.place), "It ran out of memory or time, or was stopped."
    if (folder / FAILURE).exists():
        reason = load(Failure, folder / FAILURE).reason
    with replacing_folder(root, folder) as staged:
        save(blank_record(*job.place, key=job.key, scores=[{"refusal": reason}]), staged / RECORD)
    return reason


@contextmanager
def noting(root: Path, folder: Path, failure: Failure, attempt: int) -> Iterator[None]:
    """Leave the reason in `folder` if the block fails: Snakemake deletes a failed job's outputs."""
    stop_if_superseded(root)
    if gives_up(folder, attempt):
        # This attempt's log has replaced that of the first.
        sys.exit(f"{(folder / _INCURABLE).read_text()}Another attempt would only fail again.")
    for name in (_INCURABLE, FAILURE):
        (folder / name).unlink(missing_ok=True)
    try:
        yield
    except Exception as error:
        stop_if_superseded(root)
        plain = isinstance(error, InputError)
        reason = str(error) if plain else traceback.format_exception_only(error)[0].strip()
        save(replace(failure, reason=reason), folder / FAILURE)
        # More memory, another node or just another try may cure these.
        if not isinstance(error, MemoryError | OSError) and not _CURABLE.search(str(error)):
            (folder / _INCURABLE).write_text(traceback.format_exc())
        raise


def note_death(root: Path, folder: Path, failure: Failure, status: int) -> str:
    """Why a job ended with `status`. It is noted if the job had no chance to."""
    stop_if_superseded(root)
    reason = f"The job ended with status {status}."
    if status - 128 in signal.valid_signals():
        reason = f"The job was ended by signal {status - 128}."
    if status - 128 == signal.SIGKILL:
        reason += " The system does that when memory runs out."
    if not (folder / FAILURE).exists():
        save(replace(failure, reason=reason), folder / FAILURE)
    return load(Failure, folder / FAILURE).reason
