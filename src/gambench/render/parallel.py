"""Drawing in several processes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from operator import call
from typing import TypeVar

Result = TypeVar("Result")


def call_all(functions: Sequence[Callable[[], Result]], n_jobs: int) -> list[Result]:
    """What each function returns, in order, from up to `n_jobs` processes."""
    n_processes = min(n_jobs, len(functions))
    if n_processes <= 1:
        return [function() for function in functions]
    with ProcessPoolExecutor(n_processes) as pool:
        return list(pool.map(call, functions))
