"""A table with its columns' roles settled: features, target, groups and weights."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from gambench.core.outliers import outlier_note
from gambench.core.schema import MIN_COUNT, Column, Reading, Schema, TextFormat
from gambench.core.schema.categories import merging_key
from gambench.core.schema.inference import as_categories, describe_column
from gambench.core.schema.numbers import has_dotted_thousands
from gambench.core.table_files.reader import decoded
from gambench.core.task import Task
from gambench.errors import InputError

_MOST_NUMBERED_CLASSES = 10
_NAMES_SHOWN = 12


@dataclass(frozen=True)
class TrainingTable:
    """`options` are parameters for any estimator."""

    X: pd.DataFrame
    y: pd.Series
    task: Task
    groups: pd.Series | None
    weights: pd.Series | None
    monotone: dict[Any, int]
    rows_without_target: int
    reading: Reading
    options: dict[str, Any]
    #: The number of each row in the file.
    row_numbers: pd.Index

    def describe(self) -> Iterator[str]:
        """What was inferred and dropped, a line at a time."""
        if self.rows_without_target:
            yield f"Dropped {self.rows_without_target:,} rows without a target."
        if self.task == "regression":
            task = "regression"
        else:
            task = f"{self.task} classification of {_listing(sorted(self.y.unique().tolist()))}"
        yield f"Task: {task}, on {len(self.y):,} rows with target {self.y.name!r}."
        if self.task == "multiclass" and types.is_numeric_dtype(self.y):
            yield "If those numbers are a quantity, pass --task regression."
        if self.task != "regression" and self.options.get("weight_meaning") != "counts":
            counts, least = self.y.value_counts(), self.options.get("min_count", MIN_COUNT)
            if rare := sorted(counts.index[counts < least].tolist()):
                yield (
                    f"Classes of under {least} rows, which the model has to name: "
                    f"{_listing(rare)}. Check their spelling."
                )
        schema = self.schema
        for kind, title in (("number", "Numbers"), ("date", "Dates"), ("category", "Categories")):
            if names := [column.name for column in schema.columns if column.kind == kind]:
                yield f"{title}: {_listing(names)}."
        for reason in ("constant", "empty"):
            if names := schema.left_out(reason):
                yield f"Dropped as {reason}: {_listing(names)}."
        counted = self.options.get("weight_meaning") == "counts" and self.weights is not None
        relative = self.weights is not None and not counted
        yield from filter(None, (schema.identifier_note(relative), schema.rare_note(relative)))
        if self.task == "regression":
            counts = np.asarray(self.weights) if counted else None
            if note := outlier_note(
                self.y.set_axis(self.row_numbers),
                counts,
                self.options.get("min_count", MIN_COUNT),
                "data row",
            ):
                yield note

    @cached_property
    def schema(self) -> Schema:
        """As an estimator will find it."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights.to_numpy()
        if not (kept := weights > 0).any():
            raise InputError("The weight is zero in every row, which leaves nothing to train on.")
        return Schema.infer(
            self.X[kept],
            keep=self.options.get("keep_columns", ()),
            min_count=self.options.get("min_count", MIN_COUNT),
            cases=weights[kept].round().clip(min=1)
            if self.options.get("weight_meaning") == "counts"
            else None,
            target=self.y.to_numpy()[kept],
        )


def assign_roles(
    cells: pd.DataFrame,
    text_format: TextFormat,
    target: str,
    *,
    task: str | None,
    drop: Collection[str],
    categorical: Collection[str],
    group: str | None,
    weight: str | None,
    monotone: Mapping[str, int],
    options: Mapping[str, Any],
    file: Mapping[str, str],
    part: bool = False,
) -> TrainingTable:
    """Give each column of `read_cells` its role. `task` is regression, classification or None.

    A `part` of a larger table, such as one hospital's, may hold a single target value.
    """
    roles = [name for name in (target, group, weight) if name is not None]
    if len(set(roles)) < len(roles) or target in drop:
        raise InputError("--target, --group and --weight need different columns, none dropped.")
    absent = cells[target].isna() if target in categorical else _absent(cells[target], text_format)
    without_target = int((absent & cells.notna().any(axis=1)).sum())
    cells = cells[~absent]
    if cells.empty:
        raise InputError(f"No row has a value in {target!r}, so there is nothing to learn from.")

    features = [name for name in cells.columns if name not in (*roles, *drop)]
    if not features:
        raise InputError("No column is left to predict from.")
    columns = {
        name: describe_column(cells[name], text_format, name in categorical) for name in features
    }
    X = pd.DataFrame({name: decoded(column, cells[name]) for name, column in columns.items()})
    y, inferred = _read_target(cells[target], text_format, task, target in categorical, part)
    for name in monotone:
        if name not in features or isinstance(X[name].dtype, pd.CategoricalDtype):
            raise InputError(f"--monotone needs a feature of numbers or dates; {name!r} is not.")
    if monotone and inferred == "multiclass":
        raise InputError("--monotone needs regression or two classes. See --task.")
    groups = (
        None if group is None else as_categories(cells[group], marks=[""]).reset_index(drop=True)
    )
    weights = None if weight is None else _weights(_numbers(cells[weight], text_format))
    units = {name: column.unit for name, column in columns.items() if column.unit}
    formats = {
        name: form
        for name, column in columns.items()
        if column.kind == "date" and (form := column.text_format.date_format)
    }
    grouped = [
        name
        for name, column in columns.items()
        if column.kind == "number" and has_dotted_thousands(cells[name], text_format)
    ]
    reading = Reading(
        text_format.decimal, list(text_format.missing), units, formats, dict(file), grouped
    )
    X, y = X.reset_index(drop=True), y.reset_index(drop=True)
    return TrainingTable(
        X,
        y,
        inferred,
        groups,
        weights,
        dict(monotone),
        without_target,
        reading,
        dict(options),
        cells.index,
    )


def _absent(target: pd.Series, text_format: TextFormat) -> pd.Series:
    if types.infer_dtype(target) != "string":
        return target.isna()
    marked = text_format.means_missing(target)
    if target[~marked].str.contains(r"^\W*\d").all():
        return marked
    # Among words these are classes, as in none, mild and severe, or + and -.
    classes = {"none", "-"} - {mark.lower() for mark in text_format.missing}
    return marked & ~target.str.strip().str.lower().isin(classes)


def _numbers(cells: pd.Series, text_format: TextFormat) -> pd.Series:
    unit = describe_column(cells, text_format).unit
    return decoded(Column(str(cells.name), "number", unit=unit, text_format=text_format), cells)


def _read_target(
    cells: pd.Series, text_format: TextFormat, task: str | None, categorical: bool, part: bool
) -> tuple[pd.Series, Task]:
    if task == "regression":
        return _target(_numbers(cells, text_format), task, part)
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


def _weights(values: pd.Series) -> pd.Series:
    values = values.astype(np.float64)
    if (bad := ~np.isfinite(values) | (values < 0)).any():
        raise InputError(
            f"The weight {values.name!r} is empty, negative or infinite in data row "
            f"{bad.idxmax():,}. Give 0 to leave a row out."
        )
    return values.reset_index(drop=True)


def _listing(values: list) -> str:
    more = f" and {len(values) - _NAMES_SHOWN:,} more" if len(values) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, values[:_NAMES_SHOWN])) + more
