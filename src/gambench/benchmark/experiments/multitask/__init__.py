"""The multitask study: one NAM for all rows, one for each task, and the multitask NAM."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import PositiveInt

from gambench.benchmark.experiment import Experiment
from gambench.benchmark.job import Job
from gambench.benchmark.plan import Plan
from gambench.benchmark.record import Record
from gambench.core.cards import Name

if TYPE_CHECKING:
    from gambench.benchmark.study_results import StudyResults
    from gambench.benchmark.trainer import Trainer
    from gambench.render import Section


class Multitask(Experiment):
    """`columns` names the data sets, and the column that gives each row its task.

    Every method has the settings of the card `nam`.
    """

    columns: dict[Name, str]
    n_subnets: PositiveInt

    def jobs(self, plan: Plan) -> Iterator[Job]:
        for dataset, column in self.columns.items():
            design = {"column": column, "n_subnets": self.n_subnets}
            yield from self.fold_jobs(plan, dataset, "nam", design=design, fits=3 + self.n_subnets)

    @staticmethod
    def run(job: Job, trainer: "Trainer") -> Record:
        from gambench.benchmark.experiments.multitask.training import compare_tasks

        return trainer.record(scores=compare_tasks(trainer, **job.design))

    @staticmethod
    def sections(study: "StudyResults") -> "list[Section]":
        from gambench.benchmark.experiments.multitask.report import section

        return [section(study)]
