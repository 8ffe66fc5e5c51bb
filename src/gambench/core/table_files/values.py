"""A file's column of text in the pandas dtype of what it holds, as the schema reads it."""

import numpy as np
import pandas as pd

from gambench.core.schema import Column, Spelling
from gambench.core.schema.inference import describe_column
from gambench.core.schema.numbers import CLOCK


def typed(cells: pd.Series, spelling: Spelling, categorical: bool = False) -> pd.Series:
    return decoded(describe_column(cells, spelling, categorical), cells)


def decoded(column: Column, cells: pd.Series) -> pd.Series:
    """Numbers, durations, dates or the `category` dtype. Stored numbers keep their own dtype."""
    if column.kind == "number" and cells.dtype.kind in "iuf":
        return cells
    values = column.encode(cells)
    if column.kind == "category":
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        values = pd.Categorical.from_codes(codes, pd.Index(column.categories, dtype=str))
    elif column.kind == "date" or column.unit == CLOCK:
        values = np.round(values * 1e6).astype("M8[us]" if column.kind == "date" else "m8[us]")
    return pd.Series(values, cells.index, name=cells.name)
