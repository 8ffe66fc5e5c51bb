"""A plan on a given machine: which jobs run there, which are done, and what each asks for."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from gambench.benchmark import gpus, prepared, record, reference
from gambench.benchmark.experiment import plan_experiments
from gambench.benchmark.job import Job
from gambench.benchmark.machine import Machine, is_installed, wants_gpu
from gambench.benchmark.plan import Plan
from gambench.benchmark.record import Record
from gambench.benchmark.resources import Estimates, Need
from gambench.benchmark.run import Arm, DatasetInfo, Failure, ModelInfo, Run
from gambench.core.cards import digest
from gambench.errors import InputError

Place = tuple[str, str, int]

_NO_XGBOOST = (
    "XGBoost is not installed. Run 'pip install xgboost-cpu', or for a GPU or macOS "
    "'pip install --no-deps xgboost'."
)


def list_jobs(plan: Plan) -> dict[Place, Job]:
    """Those of every experiment, by data set, name and fold."""
    jobs: dict[Place, Job] = {}
    for experiment in plan_experiments(plan).values():
        for job in experiment.jobs(plan):
            if jobs.setdefault(job.place, job) != job:
                raise InputError(f"Two jobs on {job.dataset} are named {job.name}.")
    return jobs


@dataclass(frozen=True)
class Schedule:
    plan: Plan
    jobs: dict[Place, Job]
    machine: Machine = field(default_factory=Machine)

    @cached_property
    def run(self) -> Run:
        """What the report is to expect. Optional jobs are no part of it."""
        plan, listed = self.plan, [job for job in self.jobs.values() if not job.optional]
        run = _describe(plan, listed)
        if plan.config.reference:
            cells = [job for job in listed if not job.arm]
            run = reference.borrow(plan.config.reference, run, cells, plan.root)
        own = (job for job in listed if job.arm or run.needs(*job.place))
        return replace(run, skipped=tuple(filter(None, map(self._refusal, own))))

    @cached_property
    def runnable(self) -> dict[Place, Job]:
        """The jobs that are neither refused nor taken from a reference, finished or not."""
        wanted = [
            job
            for job in self.jobs.values()
            if not job.optional and (job.arm or self.run.needs(*job.place))
        ]
        wanted += [needed for job in wanted for needed in self._needed(job) if needed.optional]
        return {job.place: job for job in wanted if not self._refusal(job)}

    @cached_property
    def pending(self) -> dict[Place, Job]:
        """Those that had no whole and current record when this was first asked."""
        return {place: job for place, job in self.runnable.items() if not self.record_of(job)}

    def record_of(self, job: Job) -> Record | None:
        found = record.read_record(self.plan.root, *job.place, job.key)
        return found if isinstance(found, Record) else None

    def has_current_table(self, dataset: str) -> bool:
        done = self.runnable.keys() - self.pending.keys()
        has_records = any(name == dataset for name, _, _ in done)
        return prepared.is_current(self.plan.root, self.plan.datasets[dataset], has_records)

    def is_written(self) -> bool:
        """Whether the results folder has this run, and its copy of the reference."""
        root, borrowed = self.plan.root, self.plan.config.reference
        with suppress(InputError, FileNotFoundError):
            has_copy = not borrowed or reference.is_copied_in(borrowed, root)
            return record.read_run(root) == self.run and has_copy
        return False

    def uses_gpu(self, job: Job) -> bool:
        return wants_gpu(self.plan, job) and gpus.library_of(job) in self.machine.working.libraries

    def need(self, job: Job) -> Need:
        return self.estimates.need(job, self.uses_gpu(job))

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.plan)

    def notices(self) -> list[str]:
        """What a user should know before the first job."""
        lines = []
        for failure in self.run.skipped:
            job = self.jobs[failure.dataset, failure.model, failure.fold]
            model, data = self.plan.models[job.model], self.plan.datasets[job.dataset]
            refused = f"{model.label} on {data.label} is refused. " * (failure.kind == "refused")
            if not self.record_of(job):
                lines.append(refused + failure.reason)
        borrowed = self.run.reference.notes if self.run.reference else ()
        return [*dict.fromkeys(lines), *self.machine.notes, *borrowed]

    def _needed(self, job: Job) -> list[Job]:
        return [self.jobs[job.dataset, name, job.fold] for name in job.needs]

    def _refusal(self, job: Job) -> Failure | None:
        """Why the job cannot run here."""
        if job.dataset in self.plan.absent:
            return Failure(*job.place, job.key, self.plan.absent[job.dataset], "absent")
        if not is_installed(job):
            return Failure(*job.place, job.key, _NO_XGBOOST, "uninstalled")
        least, limit = self.estimates.least_mb(job), self.machine.queue(self.uses_gpu(job)).mem_mb
        if least > limit:
            reason = (
                f"It needs about {least / 1000:,.1f} GB of memory, and a job can have "
                f"{limit / 1000:,.1f} GB."
            )
            return Failure(*job.place, job.key, reason, "refused")
        refusals = [refusal for other in self._needed(job) if (refusal := self._refusal(other))]
        if job.needs and len(refusals) == len(job.needs):
            reason = "No model that it builds on can run here."
            return Failure(*job.place, job.key, reason, refusals[0].kind)
        return None


def _describe(plan: Plan, jobs: list[Job]) -> Run:
    keys: dict[str, dict[str, str]] = defaultdict(dict)
    folds: dict[Arm, list[int]] = defaultdict(list)
    for job in jobs:
        if job.arm:
            folds[Arm(job.experiment, job.dataset, job.name, job.model, job.key)].append(job.fold)
        else:
            keys[job.dataset][job.model] = job.key
    datasets = [
        DatasetInfo(
            name=name,
            label=card.label,
            task=card.task,
            target=card.target,
            metric=card.metric,
            folds=tuple(plan.folds(name)),
            credit=card.credit,
            keys=keys[name],
            public=not plan.is_own(name) and not card.access,
        )
        for name, card in plan.datasets.items()
    ]
    experiments = plan_experiments(plan)
    run = Run(
        preset=plan.config.preset,
        label=plan.preset.label,
        reduced=plan.preset.reduced,
        notes=plan.preset.notes,
        models=tuple(ModelInfo(c.name, c.label, c.group, c.note) for c in plan.models.values()),
        datasets=tuple(datasets),
        tables=plan.tables if plan.preset.tables else (),
        designs={a.experiment: experiments[a.experiment].model_dump(mode="json") for a in folds},
        arms=tuple(replace(arm, folds=tuple(own)) for arm, own in folds.items()),
        published_digest=digest([file.read_bytes().hex() for file in plan.published_files()]),
    )
    for experiment in experiments.values():
        run = experiment.annotate(plan, run)
    return run
