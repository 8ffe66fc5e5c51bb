"""The federated experiment: a NAM trained across simulated sites, beside one on all their rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from gambench.benchmark.experiment import Experiment
from gambench.benchmark.job import Job
from gambench.benchmark.plan import Plan
from gambench.benchmark.record import Record
from gambench.core.cards import Name, digest

if TYPE_CHECKING:
    from gambench.benchmark.study_results import StudyResults
    from gambench.benchmark.trainer import Trainer
    from gambench.render import Figure, Section

# Three partitions of four federated methods, and the sites alone.
_FITS_PER_NUMBER_OF_SITES = 15


class Federation(Experiment):
    """`columns` names the data sets, and the column that skews each one's sites.

    It runs where the model `federated_nam` is chosen, once for each number of `sites`.
    """

    tab = "Federation"

    sites: Annotated[tuple[Annotated[int, Field(ge=2)], ...], Field(min_length=1)]
    columns: dict[Name, str]
    published: dict[Name, dict[Literal["linear", "fedavg", "mlp"], float]] = Field({})
    published_note: str = ""

    def jobs(self, plan: Plan) -> Iterator[Job]:
        if "federated_nam" not in plan.models:
            return
        for dataset in (name for name in plan.datasets if name in self.columns):
            federated, nam = plan.card(dataset, "federated_nam"), plan.card(dataset, "nam")
            design = {"sites": self.sites, "column": self.columns[dataset], "nam": nam.settings}
            inputs = self.sites, self.columns[dataset], federated.settings, nam.settings
            versions = [federated.version, nam.version]
            key = digest([plan.datasets[dataset].fingerprint(), versions, inputs, plan.config.seed])
            for fold in plan.folds(dataset):
                yield replace(
                    plan.job(dataset, "federated_nam", fold),
                    key=key,
                    experiment="federation",
                    arm="federation",
                    design=design,
                    fits=_FITS_PER_NUMBER_OF_SITES * len(self.sites),
                )

    @staticmethod
    def run(job: Job, trainer: "Trainer") -> Record:
        from gambench.benchmark.experiments.federation.training import compare_methods

        return trainer.record(scores=compare_methods(trainer))

    @staticmethod
    def sections(study: "StudyResults") -> "list[Section]":
        from gambench.benchmark.experiments.federation.tables import tables
        from gambench.render import Section

        return [Section("Federated NAMs", tables=tables(study), figures=_figures(study))]


def _figures(study: "StudyResults") -> "Iterator[Figure]":
    """The terminal never starts this, and so does without Matplotlib."""
    from gambench.benchmark.experiments.federation.figures import figures

    for dataset in study.datasets:
        yield from figures(study, dataset)
