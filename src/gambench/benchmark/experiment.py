"""What every experiment is, and how one is found by its name."""

import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from gambench.benchmark.job import Job
from gambench.benchmark.json_files import save
from gambench.benchmark.plan import Plan
from gambench.benchmark.record import RECORD, Record, job_folder
from gambench.benchmark.run import Run
from gambench.benchmark.staging import replacing_folder
from gambench.core.cards import Strict, digest, look_up, validate
from gambench.errors import InputError

if TYPE_CHECKING:
    from gambench.benchmark.study_results import StudyResults
    from gambench.benchmark.trainer import Trainer
    from gambench.data import Dataset
    from gambench.render import Section

_PACKAGE = "gambench.benchmark.experiments"


class Experiment(Strict):
    """Lists its jobs, runs one, and gives its sections of the report.

    To add a study, write a subclass in `gambench/benchmark/experiments/<name>.py`, and list
    `<name>` under `studies` in a preset. The subclass is a pydantic model, whose fields are the
    keys that the preset may give it. Retries, failures and `gambench keep` need no code.

    Planning imports the module, so import NumPy and the like inside `run` and `sections`.

    Attributes
    ----------
    tab : str
        The tab of report.html that shows its sections.

    Examples
    --------
    As `experiments/fewer_rows.py`, this runs in a preset that has
    `studies: {fewer_rows: {model: linear, sizes: [100, 300]}}`.

    >>> from dataclasses import replace
    >>> from gambench.benchmark.experiment import Experiment
    >>> class FewerRows(Experiment):
    ...     model: str
    ...     sizes: list[int]
    ...
    ...     def jobs(self, plan):
    ...         for dataset in plan.datasets:
    ...             yield from self.fold_jobs(plan, dataset, self.model)
    ...
    ...     @staticmethod
    ...     def run(job, trainer):
    ...         scores = []
    ...         for size in job.design["sizes"]:
    ...             rows = replace(trainer.fold, train=trainer.fold.train[:size])
    ...             metrics = trainer.score(trainer.predict(trainer.fit(rows), rows.test))
    ...             scores.append({"method": job.model, "size": size, "metrics": metrics})
    ...         return trainer.record(scores=scores)
    """

    tab: ClassVar[str] = "Studies"

    def jobs(self, plan: Plan) -> Iterable[Job]:
        """List every job of this experiment, whether finished or not.

        Parameters
        ----------
        plan : Plan
            The chosen data sets, models and folds.
        """
        raise NotImplementedError

    @staticmethod
    def run(job: Job, trainer: "Trainer") -> Record:
        """Run one job, in a process of its own, and return `trainer.record(...)`.

        It is static so that a job reads only `job.design`, which its key covers.

        Parameters
        ----------
        job : Job
        trainer : Trainer
            Has the data and the fold, and fits and scores the job's model.
        """
        raise NotImplementedError

    @staticmethod
    def sections(study: "StudyResults") -> "list[Section]":
        """Give this experiment's part of the report. By default, the mean test score of each
        method and label.

        Parameters
        ----------
        study : StudyResults
            Its scores, and why any are missing.
        """
        return [study.default_section()]

    def annotate(self, plan: Plan, run: Run) -> Run:
        """`run`, with any notes that this experiment adds to the comparison table."""
        return run

    def fold_jobs(
        self,
        plan: Plan,
        dataset: str,
        model: str,
        *,
        method: str | None = None,
        settings: Mapping[str, Any] | None = None,
        design: dict[str, Any] | None = None,
        fits: float = 1,
    ) -> list[Job]:
        """One job for each fold, or none if `--datasets` or `--models` leave these cards out.

        Parameters
        ----------
        plan : Plan
        dataset, model : str
            The names of the cards, which the preset must list.
        method : str, default: the model's name
            Tells these jobs from the experiment's others on this data set.
        settings : dict, optional
            Changes to the card's settings.
        design : dict, default: all the fields of this experiment
            Becomes `job.design`. A change to it runs these jobs again.
        fits : float
            About how many fits of the model one job takes.
        """
        look_up(dataset, plan.cards.datasets, "data set (in the studies)")
        if look_up(model, plan.cards.models, "model (in the studies)").validation == "averages":
            raise InputError(f"Model {model} averages others, so the studies cannot fit it.")
        if dataset not in plan.datasets or model not in plan.models:
            if plan.config.datasets or plan.config.models:
                return []
            raise InputError(
                f"The preset's studies need {model} on {dataset}. List both in the preset itself."
            )
        name, settings = type(self).__module__.rpartition(".")[2], dict(settings or {})
        design = self.model_dump(mode="json") if design is None else design
        return [
            replace(
                cell,
                key=digest([cell.key, settings, design]),
                settings=cell.settings | settings,
                experiment=name,
                arm=f"{name}-{method or model}",
                design=design,
                fits=fits,
            )
            for cell in (plan.job(dataset, model, fold) for fold in plan.folds(dataset))
        ]


def experiment_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(import_module(_PACKAGE).__path__)]


def find_experiment(name: str) -> type[Experiment]:
    """The one subclass that the module `name` of `gambench.benchmark.experiments` defines."""
    look_up(name, dict.fromkeys(experiment_names()), "experiment (in the studies)")
    module = import_module(f"{_PACKAGE}.{name}")
    classes = (value for value in vars(module).values() if isinstance(value, type))
    found = [c for c in classes if issubclass(c, Experiment) and c.__module__ == module.__name__]
    if len(found) != 1:
        raise InputError(f"{module.__file__} must define one Experiment, and has {len(found)}.")
    return found[0]


def run_job(job: Job, dataset: "Dataset", root: Path, threads: int = 1) -> Record:
    """Run `job` in this process, and put its files into the results folder `root` all at once."""
    from gambench.benchmark.trainer import Trainer

    with replacing_folder(root, job_folder(root, *job.place)) as staged:
        trainer = Trainer(job, dataset, staged, root, threads)
        record = find_experiment(job.experiment).run(job, trainer)
        save(record, staged / RECORD)
    return record


def plan_experiments(plan: Plan) -> dict[str, Experiment]:
    """The comparison and its searches, and those that the preset names, checked."""
    designs = {"search": {}, "comparison": {}, **plan.preset.studies}
    designs["federation"] = plan.preset.federation or designs.get("federation")
    return {
        name: validate(find_experiment(name), design, f"{name} of preset {plan.config.preset!r}")
        for name, design in designs.items()
        if design is not None
    }
