"""A file's target column: which rows have one, and whether it is a quantity or classes."""

import unicodedata

import numpy as np
import pandas as pd
from pandas.api import types

from gambench.core.schema import Column, TextFormat
from gambench.core.schema.categories import merging_key
from gambench.core.schema.inference import as_categories, describe_column
from gambench.core.table_files.reader import decoded
from gambench.core.task import Task
from gambench.errors import InputError

_MOST_NUMBERED_CLASSES = 10


def lacks_target(target: pd.Series, text_format: TextFormat) -> pd.Series:
    if types.infer_dtype(target) != "string":
        return target.isna()
    marked = text_format.means_missing(target)
    if target[~marked].str.contains(r"^\W*\d").all():
        return marked
    # Among words these are classes, as in none, mild and severe, or + and -.
    classes = {"none", "-"} - {mark.lower() for mark in text_format.missing}
    return marked & ~target.str.strip().str.lower().isin(classes)


def as_numbers(cells: pd.Series, text_format: TextFormat) -> pd.Series:
    unit = describe_column(cells, text_format).unit
    return decoded(Column(str(cells.name), "number", unit=unit, text_format=text_format), cells)


def read_target(
    cells: pd.Series, text_format: TextFormat, task: str | None, categorical: bool, part: bool
) -> tuple[pd.Series, Task]:
    """`task` is "regression", "classification", or None to infer it from the values."""
    if task == "regression":
        return _target(as_numbers(cells, text_format), task, part)
    column = describe_column(cells, text_format, categorical)
    if column.kind != "category":
        y, inferred = _target(decoded(column, cells), task, part)
        # Classes such as "2 stars" keep the user's own words.
        if inferred == "regression" or not column.unit:
            return y, inferred
    return _target(as_categories(cells, str if categorical else _class_key, marks=[""]), task, part)


def _class_key(label: str) -> str:
    """A class that one row spells in its own way would turn two classes into three."""
    key = merging_key(unicodedata.normalize("NFKC", label))
    return " ".join(key.split()).removesuffix(".") or key


def _target(values: pd.Series, task: str | None, part: bool) -> tuple[pd.Series, Task]:
    if types.is_datetime64_any_dtype(values) or types.is_timedelta64_dtype(values):
        raise InputError(
            f"The target {values.name!r} holds dates or times; it must be numbers or classes."
        )
    count = values.nunique()
    if count < 2 and not part:
        raise InputError(f"The target {values.name!r} has one value in every row.")
    classification: Task = "binary" if count <= 2 else "multiclass"
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.astype(str), classification
    values = values.astype(np.float64)
    if np.isinf(values).any():
        row = np.isinf(values).idxmax()
        raise InputError(f"The target {values.name!r} is infinite in data row {row:,}.")
    whole = (values == values.round()).all() and values.abs().max() < 2**53
    few = count == 2 or (whole and count <= _MOST_NUMBERED_CLASSES)
    if task == "regression" or (task is None and not few):
        return values, "regression"
    return values.astype(np.int64 if whole else str), classification
