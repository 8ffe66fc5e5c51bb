"""Columns that only name or number the rows. A file sorted by its target gives that away in them.

Only values decide, never a column's name. Where they cannot tell, the user does: `keep_columns`.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from gambench.core.schema.column import Column
from gambench.core.schema.equal_rows import row_codes

FEWEST_ROWS = 20
_MOST_REPEATED = 0.1
# Chance leaves values without a repeat about once in 400 times that it should give six.
_FEWEST_EXPECTED_REPEATS = 6
# A table by age and sex also counts up in pairs.
_MOST_AGES = 120


def is_identifier(column: Column, values: np.ndarray, repeats: np.ndarray | None = None) -> bool:
    """`values` are encoded, and none is missing or a copy's. Each counts `repeats` times."""
    if column.kind == "category":
        n_rows = len(values) if repeats is None else np.maximum(repeats, 1).sum()
        return mostly_distinct(len(column.categories), n_rows)
    # A unit or a date says that a number measures something.
    measured = column.kind == "date" or column.unit
    return not measured and could_identify(values) and (_numbers_rows(values) or _counts_up(values))


def could_identify(values: np.ndarray) -> bool:
    """Whether these values, none missing, are whole and have enough distinct ones."""
    for part in (values[:100], values):
        if not np.isfinite(part).all() or (part != part.round()).any():
            return False
    return len(pd.unique(values)) >= FEWEST_ROWS


def first_copies(columns: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """A mask of the rows that are no copy of an earlier one."""
    return ~pd.Series(row_codes(columns, n_rows)).duplicated().to_numpy()


def mostly_distinct(n_values: int, n_rows: float) -> bool:
    return n_values >= FEWEST_ROWS and n_values > (1 - _MOST_REPEATED) * n_rows


def _numbers_rows(values: np.ndarray) -> bool:
    """Whether whole numbers are sorted, or repeat far less than measurements would."""
    distinct = np.unique(values)
    if not mostly_distinct(len(distinct), len(values)):
        return False
    # Floats this large are whole whatever they measure.
    if np.abs(distinct).max() >= 2.0**63:
        return False
    if abs(np.sign(np.diff(pd.unique(values))).sum()) == len(distinct) - 1:
        return True
    step = np.gcd.reduce(np.diff(distinct.astype(np.int64)))
    low, high = np.quantile(distinct, [0.05, 0.95])
    return too_distinct(len(distinct), len(values), (high - low) / 0.9 / step + 1)


def _counts_up(values: np.ndarray) -> bool:
    """Whether they go 1, 1, 2, 3, 3, ..., as patients' visits do, where chance would skip many."""
    distinct = pd.unique(values)
    skipped = len(distinct) * np.exp(-len(values) / len(distinct))
    many = len(distinct) > _MOST_AGES and skipped >= _FEWEST_EXPECTED_REPEATS
    return bool(many and (np.diff(distinct) == 1).all())


def too_distinct(n_values: int, n_rows: int, n_possible: float) -> bool:
    """Whether so many draws from `n_possible` values would have repeated far more often."""
    expected = n_rows + n_possible * np.expm1(-n_rows / n_possible)
    return bool(5 * (n_rows - n_values) <= expected - _FEWEST_EXPECTED_REPEATS)
