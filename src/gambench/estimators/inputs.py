"""Checking the arguments of `fit`: the table, the target, the weights and the groups."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.core.schema import as_frame
from gambench.errors import CopiesWarning, InputError

# Joins and resampling seldom copy the average row this often.
_MANY_COPIES = 5


def checked_inputs(
    X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray | None]:
    """The same four, with one value for each row. Rows of weight 0 are still among them."""
    frame = _checked_frame(X)
    y, weight = checked_target(y, len(frame), "y"), _checked_weights(sample_weight, len(frame))
    if np.count_nonzero(weight) < 2:
        raise InputError("There is only 1 sample to train on; at least 2 rows are needed.")
    return frame, y, weight, None if groups is None else per_row(groups, len(frame), "groups")


def _checked_frame(X: Any) -> pd.DataFrame:
    frame = as_frame(X)
    if 0 in frame.shape:
        raise InputError(
            f"X has {len(frame)} rows and {frame.shape[1]} feature(s) (shape={frame.shape}) "
            "while a minimum of 1 is required."
        )
    # The encoded rows, and one copy. A model that needs more makes a check of its own.
    purpose = f"A table of {len(frame):,} rows and {frame.shape[1]:,} columns"
    require_memory(16 * frame.size, purpose, "Use fewer rows or columns.")
    return frame


def per_row(values: Any, n_rows: int, name: str) -> np.ndarray:
    # Lists go through objects so that a NaN among text labels is not read as the label "nan".
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    array = column_or_1d(array, warn=True)
    if len(array) != n_rows:
        raise InputError(f"{name} has {len(array):,} values for {n_rows:,} rows.")
    return pd.Series(array).infer_objects().to_numpy() if array.dtype == object else array


def checked_target(y: Any, n_rows: int, name: str) -> np.ndarray:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    y = per_row(y, n_rows, name)
    if missing := int(pd.isna(y).sum()):
        raise InputError(f"{name} is missing (NaN) in {missing:,} rows. Drop those rows.")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise InputError(f"{name} contains infinity. Drop those rows.")
    return y


def _checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weight = per_row(sample_weight, n_rows, "sample_weight").astype(np.float64)
    if not np.isfinite(weight).all() or (weight < 0).any():
        raise InputError("sample_weight must be finite and not negative.")
    if not weight.any():
        raise InputError("sample_weight is zero in every row, which leaves nothing to train on.")
    return weight


def has_validation(X_val: Any, y_val: Any) -> bool:
    if (X_val is None) != (y_val is None):
        raise InputError("Give both X_val and y_val, or neither.")
    return X_val is not None


def validation_target(y_val: Any, n_rows: int) -> np.ndarray:
    if not n_rows:
        raise InputError("X_val has no rows.")
    return checked_target(y_val, n_rows, "y_val")


def warn_of_many_copies(rows: Rows) -> None:
    distinct = len(rows.merging_copies())
    if distinct * _MANY_COPIES < len(rows):
        note = (
            f"These {len(rows):,} rows are taken for {distinct:,} and their copies. If each "
            "is a case of its own, pass weight_meaning='counts' (--weight-meaning counts)."
        )
        warnings.warn(CopiesWarning(note), stacklevel=4)
