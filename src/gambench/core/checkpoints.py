"""Letting a neural fit that was stopped carry on where it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Checkpoints:
    """`seconds_restored` adds up the training time that resumed fits did not have to repeat."""

    folder: Path
    every_seconds: float
    seconds_restored: float = 0.0


_active: ContextVar[Checkpoints | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpoints(folder: str | Path, every_seconds: float = 60.0) -> Iterator[Checkpoints]:
    """Networks that this thread trains inside the block keep their state in `folder`.

    A file is named after its fit's data, settings and first weights, so only the same fit takes it
    up. On a CPU it then ends exactly as if it had never stopped. The caller deletes the folder.
    """
    kept = Checkpoints(Path(folder), every_seconds)
    token = _active.set(kept)
    try:
        yield kept
    finally:
        _active.reset(token)


def active_checkpoints() -> Checkpoints | None:
    return _active.get()
