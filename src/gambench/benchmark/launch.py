"""One start of Snakemake: what its rules ask about the jobs, and what its hooks do around them."""

import atexit
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

from gambench.benchmark import gpus, prepared, record, reference, retries, staging
from gambench.benchmark.job import Job
from gambench.benchmark.json_files import save
from gambench.benchmark.machine import Machine, SnakemakeOptions, survey
from gambench.benchmark.plan import make_plan
from gambench.benchmark.resources import LITTLE
from gambench.benchmark.schedule import Schedule, list_jobs
from gambench.core.cards import digest
from gambench.core.files import require_writable, write_text
from gambench.errors import InputError

# -P keeps the working directory off the import path, where any random.py would shadow a module.
_PYTHON = [sys.executable, "-P", "-m"]


class Launch:
    """`options` is a function, since Snakemake chooses its executor after reading the rules.

    On a cluster, Snakemake starts again inside each job. It is then `on_node`, and decides nothing.
    """

    def __init__(
        self, config: Mapping[str, Any], on_node: bool, options: Callable[[], SnakemakeOptions]
    ) -> None:
        with plain_errors():
            plan = make_plan(config)
            self.results, self.root = plan.root, plainly_named(plan.root)
            self.plan = plan.writing_to(self.root)
            self.jobs = list_jobs(self.plan)
        self.on_node, self._options = on_node, options
        self._held, self._is_interrupted = ExitStack(), False

    @cached_property
    def schedule(self) -> Schedule:
        if self.on_node:
            return Schedule(self.plan, self.jobs, Machine())
        options = self._options()
        with plain_errors():
            machine = survey(self.plan, self.jobs.values(), options)
            schedule = Schedule(self.plan, self.jobs, machine)
            if schedule.pending and self.results.exists() and not options.dry_run:
                require_writable(self.results)
            if notices := "\n".join(schedule.notices()):
                if options.dry_run:
                    # Its list of jobs would push them off the screen.
                    atexit.register(_say, notices)
                else:
                    _say(notices)
        return schedule

    @cached_property
    def command(self) -> str:
        """The start of every job's command."""
        config = self.plan.config
        words = [*_PYTHON, "gambench.benchmark", f"--root={self.root}"]
        words += [f"--data-dir={config.data_dir}", *(f"--cards={own}" for own in config.cards)]
        words += [f"--checkpoint-seconds={config.checkpoint_seconds}"]
        return shlex.join(words + ["--on-node"] * self.on_node)

    @cached_property
    def report_command(self) -> str:
        published = (f"--published={file}" for file in self.plan.config.published)
        return shlex.join([*_PYTHON, "gambench", "report", *published, str(self.root)])

    def job(self, wildcards: Any) -> Job:
        return self.jobs[wildcards.dataset, wildcards.name, int(wildcards.fold)]

    def records(self, needed_by: Job | None = None) -> list[Path]:
        """The outputs of all jobs that run here, or of those that one of them needs."""
        if self.on_node:
            return []
        places: Any = self.schedule.runnable
        if needed_by:
            places = [(needed_by.dataset, name, needed_by.fold) for name in needed_by.needs]
        paths = {place: record.job_folder(self.root, *place) / record.RECORD for place in places}
        # A job that version 0.1 finished has a file of another name.
        return [
            path
            for place, path in paths.items()
            if place in self.schedule.pending or (place in self.schedule.runnable and path.exists())
        ]

    def redo_if(self, is_outdated: Callable[[Schedule], bool]) -> list[Path]:
        """An input that is newer than any output, where Snakemake would take that for done."""
        return [] if self.on_node or not is_outdated(self.schedule) else [self._new_file]

    @cached_property
    def _new_file(self) -> Path:
        # Snakemake also compares checksums, so the content is new too.
        write_text(path := Path(".snakemake", "launch", ".now"), uuid4().hex)
        return path

    def resources(self, job: Job, attempt: int) -> dict[str, Any]:
        folder = record.job_folder(self.root, *job.place)
        if self.on_node or retries.gives_up(folder, attempt, job.optional):
            return self.schedule.machine.request(LITTLE, 1)
        return self.schedule.machine.request(self.schedule.need(job), attempt)

    def resources_to_prepare(self, dataset: str, attempt: int) -> dict[str, Any]:
        need = self.schedule.estimates.need_to_prepare(dataset)
        if retries.gives_up(record.dataset_failure(self.root, dataset).parent, attempt):
            need, attempt = LITTLE, 1
        return self.schedule.machine.request(need, attempt)

    def start(self) -> None:
        """Take the results folder, check what can be checked, and write down what is expected."""
        with plain_errors():
            self._held.callback(staging.lock(self.results).release)
            self._check()
        if not self.schedule.is_written():
            if self.plan.config.reference:
                reference.copy_in(self.plan.config.reference, self.root)
            save(self.schedule.run, self.root / record.RUN)
        if cards := self.schedule.machine.working.cards:
            os.environ[gpus.VISIBLE] = ",".join(cards)
        staging.begin_launch(self.root)
        self._held.callback(staging.end_launch, self.root)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self._held.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGINT, self._interrupt)

    def finish(self, failed: bool = False) -> None:
        with self._held:
            # The limit on the rate of jobs leaves timers behind, for which Python would wait.
            for thread in threading.enumerate():
                if isinstance(thread, threading.Timer):
                    thread.cancel()
            if failed and not self._is_interrupted:
                self._report_what_finished()
            self._say_if_gpus_were_idle()

    def _interrupt(self, *_: object) -> None:
        self._is_interrupted = True
        raise KeyboardInterrupt

    def _check(self) -> None:
        """Refuse a GPU that does not work, and estimators that cannot be built."""
        if self.plan.config.device == "cuda" and (faults := self.schedule.machine.working.faults):
            raise InputError(
                f"device='cuda' was asked for. {' '.join(dict.fromkeys(faults.values()))} "
                "Use --device auto to take a GPU only where one works."
            )
        pending = reversed(self.schedule.pending.values())
        if jobs := {(job.dataset, job.model, job.experiment): asdict(job) for job in pending}:
            # A child makes these imports, so that their memory is not held for the whole run.
            command, text = [*shlex.split(self.command), "check"], json.dumps(list(jobs.values()))
            if subprocess.run(command, input=text, text=True).returncode:
                sys.exit(1)

    def _report_what_finished(self) -> None:
        """Once a job has failed, Snakemake skips the report, and any average of its model."""
        for job in self.schedule.runnable.values():
            if job.validation != "averages" or all(map(Path.exists, self.records(needed_by=job))):
                continue
            if prepared.table(self.root, job.dataset).exists():
                command = [*shlex.split(self.command), "run", f"--job={job.to_json()}"]
                subprocess.run(command, stdout=subprocess.DEVNULL)
        subprocess.run([*shlex.split(self.report_command), "--cores=2"], stdout=subprocess.DEVNULL)

    def _say_if_gpus_were_idle(self) -> None:
        """On a cluster, only the jobs can tell that their GPU does not work."""
        given = [job for job in self.schedule.pending.values() if self.schedule.uses_gpu(job)]
        records = zip(given, map(self.schedule.record_of, given), strict=True)
        if idle := [job for job, found in records if found and found.device == "cpu"]:
            _say(
                f"{len(idle)} of the {len(given)} jobs that were given a GPU ran on the CPU. "
                f"See {record.job_log(self.results, *idle[0].place)}."
            )


def _say(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with an InputError's message alone; Snakemake would add a traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"gambench: {error}")


def plainly_named(path: Path) -> Path:
    """`path`, or a link to it if Snakemake would misread its name, as it does braces."""
    if re.fullmatch(r"[\w./][\w./ -]*(?<! )", str(path)):
        return path
    link = Path(".snakemake", "links", digest(str(path.absolute())))
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(path.absolute())
    return link
