"""One cell of the table before it has run: everything that its job is told."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Cell:
    """`key` changes with anything that could change the results of this model on this data set."""

    dataset: str
    model: str
    fold: int
    key: str
    estimator: str
    settings: dict[str, Any]
    seed: int
    validation: Literal["stops", "second_fit", "skipped", "averages"]
    table_options: dict[str, Any] = field(default_factory=dict)
