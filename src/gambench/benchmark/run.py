"""What a run expects: its models, data sets and studies, and why a job may have no record."""

from dataclasses import dataclass, field
from typing import Any, Literal

from gambench.core.cards import Name


@dataclass(frozen=True)
class ModelInfo:
    """`note` is a footnote for the model, such as that it is not part of the replication."""

    name: str
    label: str
    group: Literal["GAM", "GA2M", "full"]
    note: str


@dataclass(frozen=True)
class DatasetInfo:
    """`metric` heads the table.

    `keys` has the `Record.key`, under the present cards, of each model that runs on this data set.
    Of data that is not `public`, a kept folder holds no shapes.
    """

    name: str
    label: str
    task: Literal["regression", "binary", "multiclass"]
    target: str
    metric: Literal["rmse", "auc", "mse", "error"]
    folds: tuple[int, ...]
    credit: str
    keys: dict[str, str]
    public: bool = False


@dataclass(frozen=True)
class Arm:
    """The jobs of a study that differ only in their fold. `model` is the card that they use."""

    experiment: str
    dataset: str
    name: str
    model: str
    key: str
    folds: tuple[int, ...] = ()


@dataclass(frozen=True)
class TableLayout:
    """One of a preset's several tables, by the names of its data sets and models."""

    name: Name
    label: str
    datasets: tuple[str, ...]
    models: tuple[str, ...]


@dataclass(frozen=True)
class Failure:
    """A job without a record. `model` is the job's name, as in a `Record`.

    Its data is `absent` when the user has to supply it and has not. It is `refused` when it would
    not fit in memory, and `uninstalled` when its library is not there. None of these is a fault of
    the run. An `unfinished` job never ran to an end.
    """

    dataset: str
    model: str
    fold: int
    key: str
    reason: str
    kind: Literal["failed", "unfinished", "absent", "refused", "uninstalled"] = "failed"

    @property
    def is_fault(self) -> bool:
        """Whether a run is expected to finish this job."""
        return self.kind in ("failed", "unfinished")


@dataclass(frozen=True)
class Reference:
    """What a run takes from a kept folder: `folds` by data set and model.

    `digest` changes with that folder's content. `notes` say what is taken, and what is not.
    """

    digest: str
    folds: dict[str, dict[str, tuple[int, ...]]]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Run:
    """The content of run.json. Models and data sets come in table order.

    `notes` are sentences to show with the table. Without `tables` there is one, of everything.
    `designs` has the preset's section for each study, and `arms` their jobs. `skipped` has the jobs
    that planning left out.
    A `kept` run has only summaries of its cells, and lists in `skipped` all that have no record.
    `published_digest` changes with the user's published figures, so that the report is redrawn.
    """

    preset: str
    label: str
    reduced: bool
    notes: tuple[str, ...]
    models: tuple[ModelInfo, ...]
    datasets: tuple[DatasetInfo, ...]
    tables: tuple[TableLayout, ...] = ()
    skipped: tuple[Failure, ...] = ()
    designs: dict[str, dict[str, Any]] = field(default_factory=dict)
    arms: tuple[Arm, ...] = ()
    reference: Reference | None = None
    kept: bool = False
    published_digest: str = ""

    @property
    def title(self) -> str:
        """The label, which says so if the budget is reduced."""
        unsaid = self.reduced and "reduced" not in self.label.lower()
        return self.label + " (reduced budget)" * unsaid

    def borrows(self, dataset: str, model: str, fold: int) -> bool:
        folds = self.reference.folds if self.reference else {}
        return fold in folds.get(dataset, {}).get(model, ())

    def has_shapes(self, dataset: str) -> bool:
        """A kept folder has them only of public data."""
        return not self.kept or any(own.name == dataset and own.public for own in self.datasets)

    def needs(self, dataset: str, model: str, fold: int) -> bool:
        """Whether the run has this cell, and does not take it from its reference."""
        planned = any(own.name == dataset and model in own.keys for own in self.datasets)
        return planned and not self.borrows(dataset, model, fold)
