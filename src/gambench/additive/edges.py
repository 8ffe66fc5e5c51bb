"""Bin edges that tell nothing about one person.

An edge is a round number strictly between two training values, and a bin of measurements holds
several rows or is too wide to place one. Cut `i` is the gap between the distinct values `i` and
`i + 1`.
"""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gambench.additive.rounding import roundest

_MOST_LEVELS = 10
# An edge keeps this share of its gap away from either value: 0.7 as a float32 lies just under 0.7.
_CLEARANCE = 0.01
# In interquartile ranges.
_BULKS_PER_WIDE_BIN = 4.0
# With fewer edges than quartiles, a column has no bulk to measure a tail by.
_FEWEST_EDGES = 3


@dataclass(frozen=True, eq=False)
class Distribution:
    """A column's distinct finite `values` in order, and how many rows hold each."""

    values: np.ndarray
    counts: np.ndarray
    dates: bool

    @classmethod
    def of(cls, values: np.ndarray, dates: bool, repeats: np.ndarray | None) -> "Distribution":
        """`repeats` says how many rows each of `values` stands for."""
        finite = np.isfinite(values)
        if repeats is None:
            return cls(*np.unique(values[finite], return_counts=True), dates)
        distinct, which = np.unique(values[finite], return_inverse=True)
        return cls(distinct, np.bincount(which, repeats[finite]), dates)

    @cached_property
    def _rows_up_to(self) -> np.ndarray:
        return self.counts.cumsum()

    def _bin_rows(self, cuts: np.ndarray) -> np.ndarray:
        return np.diff(self._rows_up_to[cuts], prepend=0, append=self._rows_up_to[-1])

    def edges(self, cuts: np.ndarray) -> np.ndarray:
        """The roundest number in each gap; NaN between neighbouring floats, which have none."""
        return self._round(cuts)[0]

    def _round(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below, above = self.values[cuts], self.values[cuts + 1]
        first = self.values[np.append(0, cuts + 1)[:-1]]
        last = self.values[np.append(cuts, -1)[1:]]
        # Where the gap is most of its two bins, the edge stays in its middle half, so that a new
        # value joins the bin that it is near.
        reach = np.minimum((above / 2 - below / 2) * (1 - 2 * _CLEARANCE), last / 4 - first / 4)
        middle = below / 2 + above / 2
        with np.errstate(over="ignore"):
            edges, ranks = roundest(middle - reach, middle + reach, self.dates)
        return np.where((below < edges) & (edges < above), edges, np.nan), ranks

    def without_thin_bins(
        self, cuts: np.ndarray, min_count: int, preferred: np.ndarray | None = None
    ) -> np.ndarray:
        """Those `cuts` that leave `min_count` rows in every bin, or only part levels of a scale."""
        thin = self._bin_rows(cuts) < min_count
        if not thin.any() or self._is_few_levels():
            return cuts
        below, total = self._rows_up_to[cuts], self._rows_up_to[-1]
        inner = np.minimum(below, total - below) >= min_count
        kept = inner & (~(thin[:-1] | thin[1:]) | self._parts_steps(cuts, min_count))
        # A repeated value keeps a bin of its own if it can. After that the roundest edges win.
        repeated = np.maximum(self.counts[cuts], self.counts[cuts + 1])
        keys = [self._round(cuts)[1], np.where(repeated >= min_count, -repeated, 0)]
        order = np.lexsort(keys if preferred is None else [*keys, ~np.isin(cuts, preferred)])
        order = order[(inner & ~kept)[order]]
        taken = [0, *below[kept].tolist(), total]
        for index, rows in zip(order.tolist(), below[order].tolist(), strict=True):
            place = bisect(taken, rows, hi=len(taken) - 1)
            if rows - taken[place - 1] >= min_count and taken[place] - rows >= min_count:
                taken.insert(place, rows)
                kept[index] = True
        return cuts[kept]

    def with_wide_bins(self, kept: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """`kept`, and those of `cuts` that part a long tail into bins wider than the data's bulk.

        The last few rows of such a tail can span more than all the others, and one effect for all
        of them would be far off.
        """
        low, middle, high = np.quantile(self.values / 2, [0.25, 0.5, 0.75])
        far = np.abs(self.values / 2 - middle) > _BULKS_PER_WIDE_BIN * (high - low)
        cuts = np.setdiff1d(cuts[far[cuts] | far[cuts + 1]], kept)
        if len(kept) < _FEWEST_EDGES or not len(cuts):
            return kept
        every = np.union1d(kept, cuts)
        halves, is_kept = self.edges(every) / 2, np.isin(every, kept)
        for index in np.flatnonzero(~is_kept).tolist():
            least = max(_BULKS_PER_WIDE_BIN * (high - low), abs(halves[index] - middle) / 3)
            is_kept[index] = (np.abs(halves[is_kept] - halves[index]) >= least).all()
        return every[is_kept]

    def _is_few_levels(self) -> bool:
        """A flag, a grade or a dose: its values belong to the scale, and not to a person."""
        return len(self.values) <= _MOST_LEVELS and bool(
            np.median(self.counts) > 1 or (self.values[:-1] + 1 == self.values[1:]).all()
        )

    def _parts_steps(self, cuts: np.ndarray, min_count: int) -> np.ndarray:
        """Which cuts only part steps that many share: the values of a price list, or 41 and 42."""
        if np.median(self.counts) >= min_count and len(cuts) == len(self.values) - 1:
            return np.ones(len(cuts), dtype=bool)
        steps = self.values[cuts] + 1 == self.values[cuts + 1]
        return steps & (steps.sum() > len(self.values) / 2)

    def moved_to_round_numbers(self, cuts: np.ndarray, min_count: int) -> np.ndarray:
        """Each cut, moved past a few of its bins' rows to where a rounder number lies.

        Among many rows the gaps are narrow, and an edge would have all the digits of a value.
        """
        spare = (self._bin_rows(cuts) - min_count).clip(min=0) / 4
        alone = np.diff(cuts, prepend=-1, append=len(self.values) - 1) == 1
        free = ~(alone[:-1] | alone[1:])
        if not free.any():
            return cuts
        below = self._rows_up_to[cuts]
        # Whole numbers spare converting every count to a float for the search.
        spare = spare.astype(below.dtype)
        lowest = self._rows_up_to.searchsorted(below - spare[:-1])
        highest = self._rows_up_to.searchsorted(below + spare[1:], side="right") - 1
        low, high = self.values[lowest], self.values[highest + 1]
        # A gap that is most of this stretch is a break in the data, and the cut stays in it.
        free &= self.values[cuts + 1] / 2 - self.values[cuts] / 2 < high / 4 - low / 4
        targets = self.values.searchsorted(roundest(low, high, self.dates)[0]) - 1
        return np.where(free, targets.clip(lowest, highest), cuts)
