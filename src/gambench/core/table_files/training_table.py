"""A table with its columns' roles settled: features, target, groups and weights."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from gambench.core.outliers import outlier_note
from gambench.core.schema import MIN_COUNT, Column, Reading, Schema, TextFormat
from gambench.core.schema.inference import as_categories, describe_column
from gambench.core.schema.numbers import has_dotted_thousands
from gambench.core.table_files.reader import decoded
from gambench.core.table_files.target import as_numbers, lacks_target, read_target
from gambench.core.task import Task
from gambench.errors import InputError

_NAMES_SHOWN = 12


@dataclass(frozen=True)
class TrainingTable:
    """Rows are indexed by their number in the file. `options` are parameters for any estimator."""

    X: pd.DataFrame
    y: pd.Series
    task: Task
    groups: pd.Series | None
    weights: pd.Series | None
    monotone: dict[Any, int]
    rows_without_target: int
    reading: Reading
    options: dict[str, Any]

    @property
    def min_count(self) -> int:
        return self.options.get("min_count", MIN_COUNT)

    @property
    def counts(self) -> np.ndarray | None:
        """The weights, if each is a number of cases."""
        counted = self.options.get("weight_meaning") == "counts"
        return self.weights.to_numpy() if counted and self.weights is not None else None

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
            sizes = self.y.value_counts()
            if rare := sorted(sizes.index[sizes < self.min_count].tolist()):
                yield (
                    f"Classes of under {self.min_count} rows, which the model has to name: "
                    f"{_listing(rare)}. Check their spelling."
                )
        schema = self.schema
        for kind, title in (("number", "Numbers"), ("date", "Dates"), ("category", "Categories")):
            if names := [column.name for column in schema.columns if column.kind == kind]:
                yield f"{title}: {_listing(names)}."
        for reason in ("constant", "empty"):
            if names := schema.left_out(reason):
                yield f"Dropped as {reason}: {_listing(names)}."
        relative = self.weights is not None and self.counts is None
        yield from filter(None, (schema.identifier_note(relative), schema.rare_note(relative)))
        if self.task == "regression":
            yield from filter(None, [outlier_note(self.y, self.counts, self.min_count, "data row")])

    @cached_property
    def schema(self) -> Schema:
        """As an estimator will find it."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights.to_numpy()
        if not (kept := weights > 0).any():
            raise InputError("The weight is zero in every row, which leaves nothing to train on.")
        return Schema.infer(
            self.X[kept],
            keep=self.options.get("keep_columns", ()),
            min_count=self.min_count,
            repeats=None if self.counts is None else self.counts[kept].round().clip(min=1),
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
    absent = (
        cells[target].isna() if target in categorical else lacks_target(cells[target], text_format)
    )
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
    y, inferred = read_target(cells[target], text_format, task, target in categorical, part)
    for name in monotone:
        if name not in features or isinstance(X[name].dtype, pd.CategoricalDtype):
            raise InputError(f"--monotone needs a feature of numbers or dates; {name!r} is not.")
    if monotone and inferred == "multiclass":
        raise InputError("--monotone needs regression or two classes. See --task.")
    groups = None if group is None else as_categories(cells[group], marks=[""])
    weights = None if weight is None else _weights(as_numbers(cells[weight], text_format))
    reading = _reading(columns.values(), cells, text_format, file)
    return TrainingTable(
        X, y, inferred, groups, weights, dict(monotone), without_target, reading, dict(options)
    )


def _reading(
    columns: Iterable[Column], cells: pd.DataFrame, given: TextFormat, file: Mapping[str, str]
) -> Reading:
    units, date_formats, grouped = {}, {}, []
    for column in columns:
        if column.unit:
            units[column.name] = column.unit
        if column.kind == "date" and column.text_format.date_format:
            date_formats[column.name] = column.text_format.date_format
        if column.kind == "number" and has_dotted_thousands(cells[column.name], given):
            grouped.append(column.name)
    return Reading(given.decimal, list(given.missing), units, date_formats, dict(file), grouped)


def _weights(values: pd.Series) -> pd.Series:
    values = values.astype(np.float64)
    if (bad := ~np.isfinite(values) | (values < 0)).any():
        raise InputError(
            f"The weight {values.name!r} is empty, negative or infinite in data row "
            f"{bad.idxmax():,}. Give 0 to leave a row out."
        )
    return values


def _listing(values: list) -> str:
    more = f" and {len(values) - _NAMES_SHOWN:,} more" if len(values) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, values[:_NAMES_SHOWN])) + more
