"""What the benchmarks share: isolated runs, peak memory, and result files."""

import multiprocessing
import re
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

RESULTS = Path(__file__).parent / "results"


def in_new_process(function: Callable[..., Any], *args: Any) -> Any:
    """So that no run inherits another's allocator state, caches or peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def peak_mb() -> float:
    if sys.platform == "linux":
        # Unlike `ru_maxrss`, this does not start from the parent's peak.
        status = Path("/proc/self/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def median_seconds(function: Callable[[], Any], budget: float = 1.0, fewest: int = 3) -> float:
    times: list[float] = []
    while len(times) < fewest or sum(times) < budget:
        times.append(seconds(function))
    return median(times)


def save(name: str, rows: list[dict[str, Any]], keys: list[str]) -> pd.DataFrame:
    """Merge `rows` into `results/<name>.csv`, replacing those with the same `keys`."""
    path = RESULTS / f"{name}.csv"
    table = pd.DataFrame(rows)
    if path.exists():
        table = pd.concat([pd.read_csv(path), table]).drop_duplicates(keys, keep="last")
    RESULTS.mkdir(exist_ok=True)
    table.to_csv(path, index=False, float_format="%.6g")
    return table
