"""Where jobs run, on this machine or on a cluster, and what one job can have there."""

import math
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec

from gambench.benchmark import gpus
from gambench.benchmark.config import Config
from gambench.benchmark.job import Job
from gambench.benchmark.plan import Plan
from gambench.benchmark.resources import Need
from gambench.core import memory
from gambench.errors import InputError, did_you_mean


@dataclass(frozen=True)
class Queue:
    """The most that one job may have. Only a SLURM partition has a `name`."""

    name: str | None = None
    mem_mb: float = math.inf
    minutes: float = math.inf
    has_gpus: bool = False


@dataclass(frozen=True)
class Machine:
    """Jobs that can use a GPU go to the queue `gpu`. `notes` are for the user."""

    cpu: Queue = Queue()
    gpu: Queue = Queue()
    working: gpus.WorkingGpus = field(default_factory=gpus.WorkingGpus)
    notes: tuple[str, ...] = ()

    def queue(self, gpu: bool) -> Queue:
        return self.gpu if gpu else self.cpu

    def request(self, need: Need, attempt: int) -> dict[str, int | str | None]:
        """Snakemake's resources. Each retry doubles memory and time, as far as the queue allows."""
        queue, factor = self.queue(need.gpu), 2 ** (attempt - 1)
        return {
            "mem_mb": int(min(factor * need.mem_mb, queue.mem_mb)),
            "runtime": int(min(factor * need.minutes, queue.minutes)),
            "gpu": 1 if need.gpu else None,
            "slurm_partition": queue.name,
        }


@dataclass(frozen=True)
class SnakemakeOptions:
    """`limits` are those of --resources, and `partition` is the default `slurm_partition`."""

    on_cluster: bool = False
    limits: Mapping[str, float] = field(default_factory=dict)
    partition: str = ""
    dry_run: bool = False


def survey(plan: Plan, jobs: Iterable[Job], options: SnakemakeOptions) -> Machine:
    config, on_cluster, stated, advice = plan.config, options.on_cluster, dict(options.limits), ""
    if not on_cluster:
        # A stated figure replaces what the jobs have between them, but cannot lift a ulimit.
        shared = stated.get("mem_mb", memory.shared_limit() // 2**20)
        stated["mem_mb"] = min(shared, memory.process_limit() / 2**20)
        cpu = gpu = Queue(has_gpus=True)
    elif shutil.which("sinfo"):
        cpu, gpu, advice = _on_slurm(config, options.partition, _sinfo())
    else:
        cpu, gpu = Queue(), Queue(config.gpu_partition, has_gpus=config.device == "cuda")
    cpu, gpu = (
        replace(q, mem_mb=stated.get("mem_mb", q.mem_mb), minutes=stated.get("runtime", q.minutes))
        for q in (cpu, gpu)
    )
    working = _find_gpus(plan, jobs, on_cluster) if gpu.has_gpus else gpus.WorkingGpus()
    is_advised = advice and any(card.gpu for card in plan.models.values())
    return Machine(cpu, gpu, working, (*working.notes, advice) if is_advised else working.notes)


def wants_gpu(plan: Plan, job: Job) -> bool:
    """Whether the job would take a GPU that it was given, if its library works there."""
    device = job.settings.get("device")
    return device == "cuda" or (device == "auto" and plan.models[job.model].gpu != "if_asked")


def is_installed(job: Job) -> bool:
    """XGBoost is the one library that does not come with gambench."""
    return gpus.library_of(job) != "XGBoost" or find_spec("xgboost") is not None


def _find_gpus(plan: Plan, jobs: Iterable[Job], on_cluster: bool) -> gpus.WorkingGpus:
    """Only libraries that a job would use are tried, since each takes seconds to import."""
    wanted = {gpus.library_of(job) for job in jobs if wants_gpu(plan, job) and is_installed(job)}
    insisted = plan.config.device == "cuda"
    libraries = tuple(sorted(wanted or ["PyTorch"] * insisted))
    if not libraries:
        return gpus.WorkingGpus()
    if on_cluster:
        return gpus.try_builds(libraries)
    # A machine may have a GPU and no nvidia-smi to list it.
    unlisted = ["0"] if insisted and gpus.VISIBLE not in os.environ else []
    return gpus.try_cards(gpus.visible_gpus() or unlisted, libraries)


def _sinfo() -> str:
    command = ["sinfo", "--all", "--noheader", "--exact", "--format=%P|%m|%l|%G"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"SLURM does not answer: {done.stderr.strip()}")
    return done.stdout


def _on_slurm(config: Config, partition: str, listing: str) -> tuple[Queue, Queue, str]:
    """`listing` has a line for each partition and kind of node. The default one has a star."""
    kinds = []
    for line in listing.splitlines():
        name, megabytes, limit, gres = line.split("|")
        if name.endswith("*"):
            partition = partition or name[:-1]
        # A cluster that does not count memory reports 1 MB.
        mem_mb = int(megabytes) if int(megabytes) > 1 else math.inf
        kinds.append(Queue(name.rstrip("*"), mem_mb, _minutes(limit), "gpu" in gres))
    if not re.fullmatch(r"[\w.,-]*", partition):
        # An expression, which chooses for each job.
        partition = ",".join(dict.fromkeys(str(kind.name) for kind in kinds))
    cpu = _widest(partition, kinds, with_gpus=False)
    gpu = _widest(config.gpu_partition or partition, kinds, with_gpus=True)
    if gpu.has_gpus or config.device == "cpu":
        return cpu, gpu, ""
    others = ", ".join(dict.fromkeys(str(kind.name) for kind in kinds if kind.has_gpus))
    lack = f"Partition {gpu.name} has no GPU" if gpu.name else "There is no default partition"
    hint = f" Name one that has with --gpu-partition: {others}." if others else ""
    if config.device == "cuda" or config.gpu_partition:
        raise InputError(f"{lack}, but GPUs were asked for.{hint}")
    return cpu, gpu, f"{lack}, so every job runs on CPUs.{hint}"


def _widest(names: str, kinds: list[Queue], with_gpus: bool) -> Queue:
    """As for sbatch, `names` may list several partitions."""
    own = [kind for kind in kinds if kind.name in names.split(",")]
    if names and not own:
        hint = did_you_mean(names, (str(kind.name) for kind in kinds))
        raise InputError(f"SLURM lists no partition named {names!r}.{hint}")
    own = [kind for kind in own if kind.has_gpus or not with_gpus]
    if not own:
        return Queue(names or None)
    return Queue(names, max(k.mem_mb for k in own), max(k.minutes for k in own), with_gpus)


def _minutes(limit: str) -> float:
    """From [[days-]hours:]minutes:seconds, or a word for no limit."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return math.inf
    days, hours, minutes = (int(part or 0) for part in match.groups())
    return (24 * days + hours) * 60 + minutes
