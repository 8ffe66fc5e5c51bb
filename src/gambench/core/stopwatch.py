"""Timing work on a machine that may have other work to do."""

import os
from time import perf_counter, process_time


class Stopwatch:
    """Starts when it is made."""

    def __init__(self) -> None:
        self._wall, self._cpu = perf_counter(), _cpu_seconds()

    def seconds(self, *, one_core: bool) -> float:
        """The time so far. Work done on `one_core` is not charged for its waits for that core."""
        wall = perf_counter() - self._wall
        return min(wall, _cpu_seconds() - self._cpu) if one_core else wall


def _cpu_seconds() -> float:
    """Of this process, and of those that it has waited for, such as a compiler."""
    times = os.times()
    return process_time() + times.children_user + times.children_system
