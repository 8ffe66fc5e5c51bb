"""Refusing a table of counts whose weights have no stated meaning, where the meaning matters.

Only as counts can weights show that a category is common, or that one cell's rate is no accident.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gambench.core.rows import Rows
from gambench.errors import InputError

_MOST_RATE_ERROR = 0.05


def check_meaning_is_clear(
    frame: pd.DataFrame, rows: Rows, probabilities: Callable[[pd.DataFrame], np.ndarray]
) -> None:
    """Raise if most inputs stand once with each of their labels, at rates that the model misses."""
    inputs = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    labels = pd.Series(rows.y).groupby(inputs)
    sizes = labels.transform("size")
    if ((sizes > 1) & (labels.transform("nunique") == sizes)).mean() <= 0.5:
        return
    weights = np.zeros((inputs.max() + 1, rows.y.max() + 1))
    np.add.at(weights, (inputs, rows.y), rows.weight)
    errors = probabilities(frame) - (weights / weights.sum(1, keepdims=True))[inputs]
    if np.average(np.abs(errors).max(1), weights=rows.weight) > _MOST_RATE_ERROR:
        raise InputError(
            "This looks like a table of counts, with a weighted row for each label, and the model "
            "depends on what the weights mean. If they count cases, pass weight_meaning='counts' "
            "(--weight-meaning counts). If only their ratios matter, pass 'relative'."
        )
