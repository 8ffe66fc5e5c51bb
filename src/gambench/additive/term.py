"""One table of an additive model, and the axes that index it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Axis:
    """The bins of the column at position `column` of `Schema.columns`.

    Numbers and dates have increasing `edges`, and a value on an edge falls in the bin above it.
    For categories, `groups[code]` is the bin. The slot after the last bin is for missing values.
    """

    column: int
    edges: np.ndarray | None = None
    groups: np.ndarray | None = None

    def __post_init__(self) -> None:
        if (self.edges is None) == (self.groups is None):
            raise ValueError("an axis has either edges or groups")
        if self.edges is not None:
            edges = np.asarray(self.edges, dtype=np.float64)
            if edges.ndim != 1 or not np.isfinite(edges).all() or (edges[1:] <= edges[:-1]).any():
                raise ValueError("edges must be finite and increasing")
            object.__setattr__(self, "edges", edges)
        else:
            groups = np.asarray(self.groups, dtype=np.intp)
            if groups.ndim != 1 or not len(groups) or groups.min() < 0:
                raise ValueError("groups must give each category a bin")
            object.__setattr__(self, "groups", groups)

    @cached_property
    def n_bins(self) -> int:
        if self.groups is not None:
            return int(self.groups.max()) + 1
        assert self.edges is not None
        return len(self.edges) + 1

    @property
    def n_slots(self) -> int:
        return self.n_bins + 1

    def to_plain(self) -> dict[str, Any]:
        """The constructor's arguments, for JSON."""
        bins = {"edges": self.edges, "groups": self.groups}
        return {"column": self.column} | {k: v.tolist() for k, v in bins.items() if v is not None}

    def slots(self, values: np.ndarray) -> np.ndarray:
        """Encoded values -> slots. An unseen category gets `n_slots`, one past every table."""
        missing = np.isnan(values)
        if self.edges is not None:
            slots = self.edges.searchsorted(values, side="right")
            slots[missing] = self.n_bins
            return slots
        return self._slot_by_code.take(np.where(missing, -2, values).astype(np.intp))

    @cached_property
    def _slot_by_code(self) -> np.ndarray:
        assert self.groups is not None
        return np.append(self.groups, [self.n_bins, self.n_slots])

    def slots_in(self, coarser: "Axis") -> np.ndarray:
        """For each slot of this axis, the slot of `coarser` that contains it."""
        if self.edges is not None and coarser.edges is not None:
            bins = np.append(0, coarser.edges.searchsorted(self.edges, side="right"))
            nested = np.array_equal(self.edges[np.diff(bins) > 0], coarser.edges)
        else:
            assert self.groups is not None and coarser.groups is not None
            bins = np.zeros(self.n_bins, dtype=np.intp)
            bins[self.groups] = coarser.groups
            nested = np.array_equal(bins[self.groups], coarser.groups)
        if not nested:
            raise ValueError(f"the bins of column {self.column} do not nest")
        return np.append(bins, coarser.n_bins)


@dataclass(frozen=True, eq=False)
class Term:
    """A main effect (one axis) or a pair (two).

    `scores` and `spread`, one standard error, are `(*n_slots, n_outputs)`. `counts` is the
    training weight in each cell, `(*n_slots,)`.
    """

    axes: tuple[Axis, ...]
    scores: np.ndarray
    counts: np.ndarray
    spread: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "axes", tuple(self.axes))
        for name in ("scores", "counts", "spread"):
            if (array := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.asarray(array, dtype=np.float64))
        if len(self.axes) not in (1, 2) or len(set(self.columns)) != len(self.axes):
            raise ValueError("a term reads one column, or two different ones")
        shape = tuple(axis.n_slots for axis in self.axes)
        if self.counts.shape != shape or self.scores.shape[:-1] != shape:
            raise ValueError(f"scores and counts must have {shape} slots")
        if self.spread is not None and self.spread.shape != self.scores.shape:
            raise ValueError("spread must have the shape of scores")

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(axis.column for axis in self.axes)


def count_rows(axes: Sequence[Axis], slots: Sequence[np.ndarray], weight: np.ndarray) -> np.ndarray:
    """The weight in each cell of a term, given each row's slot on each of its axes."""
    shape = tuple(axis.n_slots for axis in axes)
    cells = np.ravel_multi_index(tuple(slots), shape)
    return np.bincount(cells, weight, minlength=np.prod(shape)).reshape(shape)
