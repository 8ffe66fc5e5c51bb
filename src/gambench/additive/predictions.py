"""Scoring a table's cells with a saved model, and writing the result as CSV."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pandas as pd

from gambench.additive import AdditiveModel
from gambench.schema import UNSEEN
from gambench.tables.spreadsheet import inert
from gambench.tables.values import Spelling, as_categories, typed

_CELLS_AT_A_TIME = 2_000_000


def read_features(model: AdditiveModel, cells: pd.DataFrame, spelling: Spelling) -> pd.DataFrame:
    """The model's columns as the kinds they had in training, so that 007 stays a code."""
    X = {
        column.name: as_categories(cells[column.name], column.categories)
        if column.kind == "category"
        else typed(cells[column.name], spelling, column.kind)
        for column in model.schema.columns
    }
    return pd.DataFrame(X, cells.index, pd.Index(list(X), dtype=object))


def unseen_notes(model: AdditiveModel, X: pd.DataFrame) -> Iterator[str]:
    """A line for each column with new categories. Raises if a column is of the wrong kind."""
    for column in model.schema.columns:
        unseen = column.encode(X[column.name]) == UNSEEN
        if column.kind == "category" and unseen.any():
            yield (
                f"Column {column.name!r}: {unseen.sum():,} of {len(X):,} rows have a category not "
                f"seen in training, such as {X[column.name].iloc[unseen.argmax()]!r}. "
                "It has no effect on their scores."
            )


def write_predictions(
    file: IO[bytes], model: AdditiveModel, X: pd.DataFrame, kept: pd.DataFrame, *, explain: bool
) -> None:
    """UTF-8 CSV: the `kept` columns, the prediction, probabilities, then any explanation."""
    step = max(1, _CELLS_AT_A_TIME // ((len(model.terms) + 3) * model.n_outputs))
    for start in range(0, max(1, len(X)), step):
        rows = slice(start, start + step)
        columns = [*kept.iloc[rows].items(), *_results(model, X.iloc[rows], explain)]
        table: dict[str, Any] = {}
        for name, values in columns:
            name = inert(name)
            while name in table:
                name += "'"
            cells = pd.Series(values).reset_index(drop=True)
            table[name] = cells if cells.dtype.kind in "biufM" else cells.map(inert, "ignore")
        pd.DataFrame(table).to_csv(file, header=not start, index=False, lineterminator="\n")


def _results(model: AdditiveModel, X: pd.DataFrame, explain: bool) -> Iterator[tuple[str, Any]]:
    yield "prediction", model.predict(X)
    labels = [] if model.classes is None else model.classes.tolist()
    if labels:
        for label, values in zip(labels, model.predict_proba(X).T, strict=True):
            yield f"probability_{label}", values
    if not explain:
        return
    scores = model.decision_function(X).reshape(len(X), model.n_outputs)
    for output, label in enumerate(labels if model.n_outputs > 1 else [None]):
        suffix = "" if label is None else f" [{label}]"
        yield f"score{suffix}", scores[:, output]
        yield f"intercept{suffix}", np.full(len(X), np.atleast_1d(model.intercept)[output])
        for name, values in model.contributions(X, label).items():
            yield f"{name}{suffix}", values
