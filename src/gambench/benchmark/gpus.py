"""Finding which GPUs work, and sharing one machine's out among the jobs that run on it."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count, takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from gambench.benchmark.job import Job

VISIBLE = "CUDA_VISIBLE_DEVICES"
_PROBE = [sys.executable, "-P", "-m", "gambench.benchmark.gpu_probe"]
# A broken driver can hang.
_PROBE_SECONDS = 300


@dataclass(frozen=True)
class WorkingGpus:
    """The `libraries` that work on every one of `cards`, and why each of the others does not.

    A cluster's cards are not known. `notes` say all this to the user.
    """

    cards: tuple[str, ...] = ()
    libraries: frozenset[str] = frozenset()
    faults: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def library_of(job: Job) -> str:
    """The one that would compute on a GPU. That of a user's estimator is taken to be PyTorch."""
    return "XGBoost" if "xgb" in job.estimator.lower() else "PyTorch"


def try_cards(cards: list[str], libraries: tuple[str, ...]) -> WorkingGpus:
    """Run a kernel of each library on each card, and keep the cards that the most can use."""
    if not cards:
        faults = dict.fromkeys(libraries, "No GPU was found.")
        return WorkingGpus(
            faults=faults, notes=("No GPU was found, so every job runs on the CPU.",)
        )
    with ThreadPoolExecutor() as pool:
        faults_on = dict(zip(cards, pool.map(partial(probe, libraries), cards), strict=True))
    best = min(faults_on.values(), key=len)
    working = frozenset(libraries) - best.keys()
    kept = tuple(card for card in cards if working and faults_on[card].keys() == best.keys())
    notes = []
    for library in libraries:
        if library in working:
            notes.append(f"{library} ran a kernel on GPU {', '.join(kept)}, and will use it.")
        else:
            notes.append(f"{library}'s jobs run on the CPU. {best[library]}")
    for card in cards if kept else ():
        if card not in kept:
            notes.append(f"GPU {card} is left out. {' '.join(faults_on[card].values())}")
    return WorkingGpus(kept, working, best, tuple(notes))


def try_builds(libraries: tuple[str, ...]) -> WorkingGpus:
    """For a cluster, whose submit host has the nodes' libraries but not their GPUs."""
    faults = probe(libraries, None)
    notes = tuple(f"{library}'s jobs run on CPUs. {fault}" for library, fault in faults.items())
    return WorkingGpus((), frozenset(libraries) - faults.keys(), faults, notes)


@cache
def probe(libraries: tuple[str, ...], card: str | None) -> dict[str, str]:
    """The faults of those libraries that cannot use `card`, or without one, any card at all."""
    faults = {}
    for library in libraries:
        command = [*_PROBE, library, *["--build-only"] * (card is None)]
        environment = os.environ | {VISIBLE: card or ""}
        try:
            said = subprocess.run(
                command, env=environment, capture_output=True, check=True, timeout=_PROBE_SECONDS
            )
            faults[library] = json.loads(said.stdout.splitlines()[-1])
        except subprocess.SubprocessError:
            faults[library] = f"{library} crashed or hung when it was tried on a GPU."
    return {library: fault for library, fault in faults.items() if fault}


def visible_gpus() -> list[str]:
    """What to put in CUDA_VISIBLE_DEVICES for each card that this process may use."""
    if VISIBLE in os.environ:
        # CUDA stops reading at an entry such as -1.
        names = map(str.strip, os.environ[VISIBLE].split(","))
        return list(takewhile(lambda name: name.isdigit() or name[:4] in ("GPU-", "MIG-"), names))
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return [str(i) for i in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]


@contextmanager
def own_gpu(locks: Path, on_node: bool = False) -> Iterator[None]:
    """Leave this process only the card with the fewest jobs. Enter it before CUDA starts.

    A job holds a lock for its place on a card, which the system frees however the job ends.
    """
    if on_node and "SLURM_JOB_ID" in os.environ:
        # SLURM names the GPUs that it has given, but need not hide the others.
        os.environ.setdefault(VISIBLE, "")
    if on_node or len(cards := visible_gpus()) < 2:
        yield
        return
    for place in count():
        lock = FileLock(locks / str(place))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        os.environ[VISIBLE] = cards[place % len(cards)]
        try:
            yield
        finally:
            lock.release()
        return
