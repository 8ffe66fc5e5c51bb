"""Encoded training rows, with their target, weights and groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gambench.core.copies import case_numbers, first_rows
from gambench.core.schema.equal_rows import pair_codes

_MOST_COUNTED_ROWS = 200_000


@dataclass(frozen=True)
class Rows:
    """`X` as `Schema.encode` gives it; `y` as floats or class positions; weights above zero.

    `counted` says that a weight is a number of separate cases, and not a relative importance.
    """

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None = None
    counted: bool = False

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: np.ndarray) -> "Rows":
        groups = None if self.groups is None else self.groups[chosen]
        return Rows(self.X[chosen], self.y[chosen], self.weight[chosen], groups, self.counted)

    @property
    def has_classes(self) -> bool:
        return self.y.dtype.kind != "f"

    @property
    def repeats(self) -> np.ndarray | None:
        """How many cases each row stands for, or None if one."""
        return self.weight if self.counted else None

    @cached_property
    def cases(self) -> np.ndarray:
        """A number that the rows of one case share. No case spans two groups."""
        cases = self._numbered(classes=self.has_classes)
        # Something has to be held out, even where all rows are alike.
        return cases if cases.any() else np.arange(len(self))

    @property
    def shares_cases(self) -> bool:
        return bool(self.cases.max() + 1 < len(self))

    def merging_copies(self) -> "Rows":
        """One row for all its copies, with their weight, so that they are not new evidence."""
        if not self.shares_cases:
            return self
        kept = pair_codes(self._numbered(classes=False), pd.factorize(self.y)[0])
        if not kept.any():
            return self
        return replace(self.take(first_rows(kept)), weight=np.bincount(kept, self.weight))

    def _numbered(self, classes: bool) -> np.ndarray:
        if self.counted:
            return np.arange(len(self))
        X = self.X if self.groups is None else np.vstack([self.X.T, self.groups]).T
        return case_numbers(X, self.y, classes=classes)


def expand_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position once for each case that it counts, and the weight of each of those.

    In a large table one stands for a few cases. A count of 0 gives none.
    """
    unit = max(1.0, counts.sum() / _MOST_COUNTED_ROWS)
    repeats = np.maximum(np.round(counts / unit), counts > 0).astype(np.intp)
    positions = np.arange(len(counts)).repeat(repeats)
    return positions, counts[positions] / repeats[positions]


def one_row_per_count(rows: Rows) -> Rows:
    """A row that counts many cases becomes that many rows, so that some can be held out."""
    if not rows.counted:
        return rows
    positions, weight = expand_counts(rows.weight)
    return replace(rows.take(positions), weight=weight)
