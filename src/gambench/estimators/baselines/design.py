"""Encoded rows as the plain numeric matrix that most libraries want."""

import numpy as np

from gambench.additive import Axis
from gambench.additive.binning import make_axis, midpoint_axis
from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.core.schema import Schema

MOST_INDICATORS = 128
MOST_RANKS = 32_768


class TreeDesign:
    """Float32 columns for trees: each number's rank, and an indicator for each category.

    Ranks allow the same splits as the numbers, and float32 holds them exactly, which is not so
    for dates or infinities. Past `MOST_INDICATORS`, the rarest categories share one.
    """

    def __init__(self, schema: Schema, rows: Rows) -> None:
        self.axes = [
            midpoint_axis(
                i, column, rows.X[:, i], MOST_INDICATORS if column.categories else MOST_RANKS
            )
            for i, column in enumerate(schema.columns)
        ]
        # The trees have no branch for a missing number that they never met, so it is the median.
        self._missing = [
            np.median(axis.slots(values)) if not np.isnan(values).any() else np.nan
            for axis, values in zip(self.axes, rows.X.T, strict=True)
        ]
        widths = [
            1 if axis.groups is None else axis.n_bins + np.isnan(missing)
            for axis, missing in zip(self.axes, self._missing, strict=True)
        ]
        self.sources = np.repeat(np.arange(len(widths)), np.array(widths, dtype=np.intp))
        check_size(len(rows), len(self.sources), bytes_per_cell=16)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        design = np.zeros((len(X), max(1, len(self.sources))), dtype=np.float32, order="F")
        for axis, missing in zip(self.axes, self._missing, strict=True):
            own = np.flatnonzero(self.sources == axis.column)
            slots = axis.slots(X[:, axis.column])
            if axis.groups is None:
                design[:, own[0]] = np.where(slots == axis.n_bins, missing, slots)
            else:
                design[:, own] = slots[:, None] == np.arange(len(own))
        return design


class Standardiser:
    """A numeric column, held to its training range and standardised; missing becomes the mean."""

    def __init__(self, values: np.ndarray, weight: np.ndarray) -> None:
        finite = values[np.isfinite(values)]
        self._low = float(finite.min()) if len(finite) else 0.0
        self._high = float(finite.max(initial=self._low))
        self._unit = max(abs(self._low), abs(self._high)) or 1.0  # So that squares stay finite.
        present = ~np.isnan(values)
        held = values[present].clip(self._low, self._high) / self._unit
        self._mean = np.average(held, weights=weight[present])
        self._deviation = np.sqrt(np.average((held - self._mean) ** 2, weights=weight[present]))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        held = values.clip(self._low, self._high) / self._unit
        return np.nan_to_num((held - self._mean) / (self._deviation or 1.0))


def standardisers(schema: Schema, rows: Rows) -> dict[int, Standardiser]:
    """For each column of numbers or dates, by its position."""
    return {
        position: Standardiser(rows.X[:, position], rows.weight)
        for position, column in enumerate(schema.columns)
        if not column.categories
    }


def indicator_axes(schema: Schema, rows: Rows) -> list[Axis]:
    """The levels that get a coefficient: categories, and present against missing numbers."""
    return [
        make_axis(position, column, values, MOST_INDICATORS if column.categories else 1)
        for position, (column, values) in enumerate(zip(schema.columns, rows.X.T, strict=True))
        if column.categories or np.isnan(values).any()
    ]


def check_size(n_rows: int, n_inputs: int, bytes_per_cell: int) -> None:
    require_memory(
        n_rows * n_inputs * bytes_per_cell,
        f"A design of {n_rows:,} rows by {n_inputs:,} inputs",
        "Use fewer rows or columns, or another model.",
    )
