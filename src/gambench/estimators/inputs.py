"""Checking the arguments of `fit` that have one value for each row."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from gambench.errors import InputError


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


def checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weight = per_row(sample_weight, n_rows, "sample_weight").astype(np.float64)
    if not np.isfinite(weight).all() or (weight < 0).any():
        raise InputError("sample_weight must be finite and not negative.")
    if not weight.any():
        raise InputError("sample_weight is zero in every row, which leaves nothing to train on.")
    return weight
