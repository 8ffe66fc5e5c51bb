"""What a site tells the coordinator about its table, so that all sites can share one encoding.

A minimum, a maximum, a quantile and a rare category are each one person's value, so none is told.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from gambench.core.schema import Column, TextFormat
from gambench.core.schema.identifiers import could_identify, is_identifier, mostly_distinct
from gambench.core.schema.inference import describe_column

_MOST_LANDMARKS = 64
# Many values, none of them common: names or addresses that repeat from visit to visit.
_MANY_CATEGORIES, _COMMON_SHARE = 50, 0.05


def summarise(
    values: pd.Series,
    groups: np.ndarray | None,
    min_count: int,
    categorical: Collection[str],
    declared: Collection[str],
    keep: Collection[str],
) -> dict[str, Any]:
    """A column's `kind`, None if it is empty, and unless it is `declared` what it may hold.

    Rows that share a value and one of the `groups` are one person, and count once.
    """
    name = str(values.name)
    column = describe_column(values, TextFormat(), name in categorical)
    encoded = column.encode(values)
    if np.isnan(encoded).all():
        return {"kind": None}
    reading = {"unit": column.unit, "date_format": column.text_format.date_format}
    told = {"kind": column.kind} | {key: value for key, value in reading.items() if value}
    if name in declared:
        return told
    held = encoded[~np.isnan(encoded)]
    if name not in keep and is_identifier(column, held):
        return told | {"identifier": len(held)}
    # They would be an identifier if other sites' rows filled their gaps.
    whole = name not in keep and column.kind == "number" and could_identify(held)
    distinct = whole and mostly_distinct(len(np.unique(held)), len(held))
    if groups is not None:
        encoded = encoded[~pd.DataFrame({"value": encoded, "group": groups}).duplicated()]
    present = encoded[np.isfinite(encoded)]
    if column.kind == "category":
        return told | {"categories": _common(column, present, min_count, name in keep)}
    return told | {"landmarks": landmarks(present, min_count), "distinct": distinct}


def _common(column: Column, codes: np.ndarray, min_count: int, kept: bool) -> list[str]:
    counts = np.bincount(codes.astype(np.intp), minlength=len(column.categories))
    if not kept and len(counts) > _MANY_CATEGORIES and counts.max() < _COMMON_SHARE * counts.sum():
        return []
    return [name for name, n in zip(column.categories, counts, strict=True) if n >= min_count]


def landmarks(values: np.ndarray, min_count: int) -> list[tuple[float, int]]:
    """For each run of at least `min_count` sorted values: a round number within it, and its size.

    The number is the run's median, to as few digits as stay inside the run.
    """
    n_runs = min(len(values) // min_count, _MOST_LANDMARKS)
    marks = []
    for run in np.array_split(np.sort(values), n_runs) if n_runs else ():
        roundings = (float(f"{run[len(run) // 2]:.{digits}g}") for digits in range(1, 18))
        marks.append((next(mark for mark in roundings if run[0] <= mark <= run[-1]), len(run)))
    return marks
