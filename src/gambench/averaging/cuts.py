"""The yes-or-no questions that a tree may ask of a row."""

from collections.abc import Iterator

import numpy as np

from gambench.additive.binning import make_axis
from gambench.core.rows import Rows
from gambench.core.schema import Schema

UNKNOWN = 0


class Cuts:
    """Every cut of every column, fixed before the target is read.

    The bins of all columns are numbered in one run of slots. Slot `UNKNOWN` takes what training
    never met. Cut `c` sends left the slots from `low[c]` to `high[c]`, and the slot `also[c]`.
    """

    def __init__(self, schema: Schema, rows: Rows, max_bins: int, min_count: int) -> None:
        self.axes = [
            make_axis(i, column, rows.X[:, i], max_bins, min_count=min_count, repeats=rows.repeats)
            for i, column in enumerate(schema.columns)
        ]
        self.first_slot = np.cumsum([1, *(axis.n_slots for axis in self.axes)])
        self.n_slots = int(self.first_slot[-1])
        self.has_missing = np.isnan(rows.X).any(axis=0)
        cuts = [(i, *cut) for i in range(len(self.axes)) for cut in self._of_column(i)]
        self.column, self.low, self.high, self.also = np.array(cuts, np.intp).reshape(-1, 4).T

    def _of_column(self, column: int) -> Iterator[tuple[int, int, int]]:
        first, missing = self.first_slot[column], self.first_slot[column + 1] - 1
        if self.axes[column].groups is not None:
            levels = range(first, missing + self.has_missing[column])
            # Of two levels, each against the other is the same cut.
            yield from ((s, s, UNKNOWN) for s in (levels[:1] if len(levels) == 2 else levels))
            return
        yield from ((first, last, UNKNOWN) for last in range(first, missing - 1))
        if self.has_missing[column]:
            yield from ((first, last, missing) for last in range(first, missing - 1))
            yield missing, missing, UNKNOWN

    def __len__(self) -> int:
        return len(self.column)

    def cells(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct rows of slots, `(n_cells, n_columns)`, and the cell of each row of `X`."""
        slots = np.empty(X.shape, dtype=np.int32)
        for i, axis in enumerate(self.axes):
            own = axis.slots(X[:, i])
            known = own < axis.n_bins + self.has_missing[i]
            slots[:, i] = np.where(known, own + self.first_slot[i], UNKNOWN)
        return np.unique(slots, axis=0, return_inverse=True)

    def goes_left(self, cut: np.ndarray, slot: np.ndarray) -> np.ndarray:
        """For known slots of each cut's own column."""
        return (self.low[cut] <= slot) & (slot <= self.high[cut]) | (slot == self.also[cut])

    def sum_left(self, by_slot: np.ndarray) -> np.ndarray:
        """`(..., n_slots)` -> `(..., n_cuts)`: the sum over the slots that each cut sends left."""
        running = by_slot.cumsum(axis=-1)
        left = running.take(self.high, axis=-1)
        left -= running.take(self.low - 1, axis=-1)
        if self.has_missing.any():
            left += by_slot.take(self.also, axis=-1)
        return left
