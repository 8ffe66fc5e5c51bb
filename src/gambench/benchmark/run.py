"""What a run expects: its models, data sets and cells, and why a cell may have no record."""

from dataclasses import dataclass
from typing import Literal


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
class Study:
    """The federated experiment. `keys` has each of its data sets' key under the present cards."""

    sites: tuple[int, ...]
    keys: dict[str, str]
    published: dict[str, dict[str, float]]
    published_note: str


@dataclass(frozen=True)
class Arm:
    """One method of a study on one data set, with the settings of the card `model`."""

    study: str
    method: str
    dataset: str
    model: str
    key: str
    folds: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.study}-{self.method}"


@dataclass(frozen=True)
class Table:
    """One of a preset's several tables, by the names of its data sets and models."""

    name: str
    label: str
    datasets: tuple[str, ...]
    models: tuple[str, ...]


@dataclass(frozen=True)
class Failure:
    """A cell without a record.

    Its data is `absent` when the user has to supply it and has not. It is `refused` when it would
    not fit in memory, and `uninstalled` when its library is not there. None of these is a fault of
    the run. An `unfinished` cell never ran to an end.
    """

    dataset: str
    model: str
    fold: int
    key: str
    reason: str
    kind: Literal["failed", "unfinished", "absent", "refused", "uninstalled"] = "failed"

    @property
    def is_fault(self) -> bool:
        """Whether a run is expected to make this cell."""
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
    """Models and data sets come in table order. `notes` are sentences to show with the table.

    Without `tables` there is one, of everything. `skipped` has the cells that planning left out.
    A `kept` run has only summaries of its cells, and lists in `skipped` all that have no record.
    """

    preset: str
    label: str
    reduced: bool
    notes: tuple[str, ...]
    models: tuple[ModelInfo, ...]
    datasets: tuple[DatasetInfo, ...]
    federation: Study | None = None
    tables: tuple[Table, ...] = ()
    skipped: tuple[Failure, ...] = ()
    studies: tuple[Arm, ...] = ()
    reference: Reference | None = None
    kept: bool = False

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
