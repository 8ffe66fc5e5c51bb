"""What the Snakefile does around its jobs: the lock, the checks before, the report after."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from gambench.benchmark import gpus, prepared, record
from gambench.benchmark.agenda import Agenda
from gambench.benchmark.cell import Cell
from gambench.benchmark.plan import Plan
from gambench.core.cards import digest
from gambench.core.files import require_writable
from gambench.errors import InputError

LOCK = ".lock"
# -P keeps the working directory off the import path, where any random.py would shadow a module.
JOB = [sys.executable, "-P", "-m", "gambench.jobs"]


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with an InputError's message alone; Snakemake would add a traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"gambench: {error}")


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


def plainly_named(path: Path) -> Path:
    """`path`, or a link to it if Snakemake would misread its name, as it does braces."""
    if re.fullmatch(r"[\w./][\w./ -]*(?<! )", str(path)):
        return path
    link = Path(".snakemake", "links", digest(str(path.absolute())))
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(path.absolute())
    return link


def job_command(plan: Plan) -> list[str]:
    """The start of every job's command. Nothing in it is a reason to run the job again."""
    config = plan.config
    command = [*JOB, f"--root={plan.root}", f"--data-dir={config.data_dir}"]
    command += [f"--checkpoint-seconds={config.checkpoint_seconds}"]
    command += [f"--cards={folder}" for folder in config.cards]
    command += [f"--published={file}" for file in config.published]
    return command + [f"--reference={config.reference}"] * bool(config.reference)


def published_files(plan: Plan) -> list[Path]:
    files = (*plan.config.published, plan.root / "published.csv")
    return [file for file in files if file.exists()]


def check(agenda: Agenda) -> list[Cell]:
    """The cells that are to be trained. Estimators that cannot be built, a GPU that does not work
    and published figures that cannot be read are refused here, before any job starts."""
    plan, failures = agenda.plan, record.collect(agenda.plan.root, agenda.run).failures
    if plan.config.device == "cuda" and (faults := agenda.machine.found.faults):
        raise InputError(
            f"device='cuda' was asked for. {' '.join(dict.fromkeys(faults.values()))} "
            "Use --device auto to take a GPU only where one works."
        )
    places = [(f.dataset, f.model, f.fold) for f in failures]
    pending = [plan.cell(*place) for place in places if agenda.runs(*place)]
    pairs = sorted({(cell.dataset, cell.model) for cell in pending})
    cells = [asdict((plan.candidates(*pair, 0) or [plan.cell(*pair, 0)])[0]) for pair in pairs]
    if cells or published_files(plan):
        # A child makes these imports, so that their memory is not held for the whole run.
        command = [*job_command(plan), "check"]
        if subprocess.run(command, input=json.dumps(cells), text=True).returncode:
            sys.exit(1)
    return pending


def hide_broken_gpus(agenda: Agenda) -> None:
    """From the jobs that this process starts."""
    if cards := agenda.machine.found.cards:
        os.environ[gpus.VISIBLE] = ",".join(cards)


def unused_gpus(agenda: Agenda, trained: Iterable[Cell]) -> list[str]:
    """A notice, if jobs that were given a GPU ran on the CPU. On a cluster only they can tell."""
    root = agenda.plan.root
    given = [cell for cell in trained if agenda.need(cell).gpu]
    found = (record.outcome(root, c.dataset, c.model, c.fold, c.key) for c in given)
    idle = [r for r in found if isinstance(r, record.Record) and r.device == "cpu"]
    if not idle:
        return []
    log = root / "logs" / idle[0].dataset / idle[0].model / f"fold{idle[0].fold}.log"
    return [
        f"{len(idle)} of the {len(given)} cells that were given a GPU ran on the CPU. See {log}."
    ]


def report_what_finished(agenda: Agenda, cores: int) -> None:
    """Snakemake skips the report once a job has failed."""
    _average_survivors(agenda)
    subprocess.run([*job_command(agenda.plan), f"--threads={cores}", "report"])


def _average_survivors(agenda: Agenda) -> None:
    """Snakemake also skips an average once one of its members has failed."""
    plan = agenda.plan
    for cell in (cell for cell in agenda.cells() if cell.validation == "averages"):
        members = agenda.member_records(cell.dataset, cell.fold)
        table = prepared.table(plan.root, cell.dataset)
        if table.exists() and not all(path.exists() for path in members):
            spec = f"--spec={json.dumps(asdict(cell))}"
            command = [*job_command(plan), "train", spec, f"--input={table}"]
            subprocess.run(command, stdout=subprocess.DEVNULL)
