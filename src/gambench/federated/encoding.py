"""The encoding that all sites share: each column's bins, and the target's classes or scale."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gambench.additive import Axis
from gambench.core.losses import Loss, SquaredError, log_loss
from gambench.core.schema import Schema


@dataclass(frozen=True, eq=False)
class Encoding:
    """`edges` and `counts` have an entry for each of `schema.columns`; categories have no edges.

    `counts` is the rows of all sites in each slot. A regression target is standardised by
    `centre` and `scale`.
    """

    schema: Schema
    edges: Sequence[Sequence[float] | None]
    counts: Sequence[Sequence[float]]
    classes: Sequence[Any] | None
    centre: float = 0.0
    scale: float = 1.0

    @property
    def loss(self) -> Loss:
        return SquaredError() if self.classes is None else log_loss(len(self.classes))

    @cached_property
    def axes(self) -> list[Axis]:
        return [
            Axis(position, groups=np.arange(len(column.categories)))
            if edges is None
            else Axis(position, edges=np.array(edges))
            for position, (column, edges) in enumerate(
                zip(self.schema.columns, self.edges, strict=True)
            )
        ]

    def slots(self, X: Any) -> np.ndarray:
        """`(n_columns, n_rows)`. A category that no site named is one past its column's slots."""
        encoded = self.schema.encode(X)
        slots = [axis.slots(encoded[:, axis.column]) for axis in self.axes]
        return np.array(slots, dtype=np.intp).reshape(len(slots), len(encoded))

    def count(self, slots: np.ndarray) -> list[np.ndarray]:
        return [
            np.bincount(own, minlength=axis.n_slots)[: axis.n_slots]
            for axis, own in zip(self.axes, slots, strict=True)
        ]

    def base_scores(self, target: Mapping[str, Any]) -> np.ndarray:
        """The best constant score of each output, for a target as a site describes it."""
        if self.classes is None:
            return np.array([(target["mean"] - self.centre) / self.scale])
        totals = dict(zip(target["classes"], target["totals"], strict=True))
        odds = np.log([totals.get(label, 0.0) + 0.5 for label in self.classes])
        return np.diff(odds) if len(odds) == 2 else odds - odds.mean()

    def to_plain(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return asdict(self) | {"schema": self.schema.to_plain()}

    @classmethod
    def from_plain(cls, fields: Mapping[str, Any]) -> "Encoding":
        return cls(**{**fields, "schema": Schema.from_plain(fields["schema"])})
