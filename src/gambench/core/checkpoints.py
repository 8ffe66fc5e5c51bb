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
    """Keep the state of networks' training in a folder, so that a stopped fit carries on.

    It holds for NODE-GAM, NODE, NAM and MLP fits that this thread runs inside the block. A file is
    taken up only by a fit with the same rows, settings and first weights, so fix `random_state`.
    On a CPU with the same threads, the fit then ends exactly as if it had never stopped.

    Parameters
    ----------
    folder : str or Path
        Where the state goes. Delete it once you have the model.
    every_seconds : float, default=60
        The time between two saves.

    Yields
    ------
    Checkpoints
        Its `seconds_restored` is the training time that did not have to be repeated.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from gambench import MLPRegressor, checkpoints
    >>> X, y = [[dose / 7] for dose in range(50)], [dose**2 for dose in range(50)]
    >>> with TemporaryDirectory() as folder, checkpoints(folder, every_seconds=60):
    ...     model = MLPRegressor(max_steps=5, random_state=0).fit(X, y)
    """
    kept = Checkpoints(Path(folder), every_seconds)
    token = _active.set(kept)
    try:
        yield kept
    finally:
        _active.reset(token)


def active_checkpoints() -> Checkpoints | None:
    return _active.get()
