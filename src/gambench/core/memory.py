"""How much memory this process may use, and refusing work that would not fit before it starts."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from gambench.errors import InputError

# Bytes, for the CPU build.
_TORCH_MAPS = 7e8
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the name of the hierarchy, which is empty in version 2: the files with the limit and the use,
# and the prefix of the statistics that count a group together with those inside it.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def require_memory(n_bytes: float, purpose: str, advice: str) -> None:
    """Raise with the estimate if `purpose` needs more memory than this process can still get."""
    rooms = [(psutil.virtual_memory().available, ""), *_rooms_under_ulimits()]
    rooms += [(limit - used, " in this job or container") for limit, used in _cgroups()]
    _require(n_bytes, rooms, purpose, advice)


def require_room_for_torch() -> None:
    """Its import maps far more than it reads, and can hang if a ulimit stops it half way."""
    if "torch" not in sys.modules and (rooms := _rooms_under_ulimits()):
        _require(_TORCH_MAPS, rooms, "Loading PyTorch", "Raise that limit.")


def spare_address_space() -> None:
    """Arrow's own allocator reserves 1 GB, which a ulimit counts. Call this before it loads."""
    if process_limit() < math.inf:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def _require(n_bytes: float, rooms: list[tuple[int, str]], purpose: str, advice: str) -> None:
    free, where = min(rooms)
    if n_bytes > free:
        raise InputError(
            f"{purpose} needs about {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{max(free, 0) / 1e9:,.1f} GB is free{where}. {advice}"
        )


def _rooms_under_ulimits() -> list[tuple[int, str]]:
    return [(limit - used, f" under {name}") for name, limit, used in _ulimits()]


def shared_limit() -> int:
    """The bytes that this process and those it starts can have between them."""
    return min([psutil.virtual_memory().total, *(limit for limit, _ in _cgroups())])


def process_limit() -> float:
    """The bytes that `ulimit` allows each of them."""
    return min((limit for _, limit, _ in _ulimits()), default=math.inf)


def _cgroups() -> Iterator[tuple[int, int]]:
    """The limit and use of each control group around this process, as SLURM and containers set.

    A container sees its own group as the root, under whatever path the kernel reports.
    """
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, hierarchy, path in (line.split(":", 2) for line in lines):
        if hierarchy not in _CGROUP_FILES:
            continue
        limit_file, use_file, prefix = _CGROUP_FILES[hierarchy]
        group = Path(path.lstrip("/"))
        for folder in (_CGROUPS / hierarchy / part for part in (group, *group.parents)):
            # A group without a limit has no such file, or the word "max" in it.
            with suppress(OSError, ValueError):
                limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
                yield limit, used - _cached_files(folder, prefix)


def _cached_files(group: Path, prefix: str) -> int:
    """These count as used, but the kernel drops them when it needs the room."""
    path = group / "memory.stat"
    counts = dict(map(str.split, path.read_text().splitlines())) if path.exists() else {}
    return sum(int(counts.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))


def _ulimits() -> Iterator[tuple[str, int, int]]:
    """The name, limit and use of each that is set. Only Linux enforces them."""
    if not psutil.LINUX:
        return
    process = psutil.Process()
    used = process.memory_info()
    for name, kind, use in (
        ("ulimit -v", psutil.RLIMIT_AS, used.vms),
        ("ulimit -d", psutil.RLIMIT_DATA, used.data),
    ):
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield name, limit, use
