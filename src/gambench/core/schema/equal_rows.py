"""Numbering encoded rows, so that equal ones share a number."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def pair_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each pair of codes, from 0 in order of first appearance."""
    return pd.factorize(first.astype(np.int64) * (second.max() + 1) + second)[0]


def row_codes(columns: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """The same number for equal rows. Most tables' rows all differ within a few columns."""
    codes = np.zeros(n_rows, dtype=np.intp)
    for column in columns:
        codes = pair_codes(codes, pd.factorize(column, use_na_sentinel=False)[0])
        if codes[-1] == n_rows - 1:
            break
    return codes
