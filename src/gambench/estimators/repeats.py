"""Rows that are not one observation each: copies of other rows, and tallies of many."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gambench.estimators.rows import Rows
from gambench.task import Task

# Real tables repeat some rows, and so will their future. Resampling repeats over a third.
_MOST_NATURAL_COPIES = 0.25
_MOST_TALLIED_ROWS = 200_000


def as_observations(rows: Rows, task: Task) -> Rows:
    """Turn the copies that a join or resampling made into weights, and spell out tallies.

    Held-out rows judge a model only if they are like new ones. A copy of a training row rewards
    learning it by heart, and a tally of one class is nothing like a new case.
    """
    if rows.groups is not None or not rows.X.size:
        return rows
    keys = pd.util.hash_pandas_object(pd.DataFrame(rows.X, copy=False), index=False)
    inputs, distinct = pd.factorize(keys)
    if not 1 < len(distinct) < (1 - _MOST_NATURAL_COPIES) * len(rows):
        return rows
    _, first, case = np.unique(
        inputs * len(rows) + pd.factorize(rows.y)[0], return_index=True, return_inverse=True
    )
    n_cases = len(first)
    if n_cases <= 1.01 * len(distinct) and len(rows) * _chance_of_a_match(rows.X) < 0.1:
        return replace(rows.take(first), weight=np.bincount(case, rows.weight))
    tallies = (rows.weight == rows.weight.round()).all() and rows.weight.mean() >= 2
    if task != "regression" and tallies and n_cases == len(rows):
        unit = max(1.0, rows.weight.sum() / _MOST_TALLIED_ROWS)
        copies = np.ceil(rows.weight / unit).astype(np.intp)
        return replace(rows, weight=rows.weight / copies).take(
            np.repeat(np.arange(len(rows)), copies)
        )
    return rows


def _chance_of_a_match(X: np.ndarray) -> float:
    """That two rows agree in every column, were the columns independent."""
    shares = (np.unique(column, return_counts=True)[1] / len(X) for column in X.T)
    return float(np.prod([own @ own for own in shares]))
