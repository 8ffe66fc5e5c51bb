"""Scoring a table's cells with a saved model, and writing the result as CSV."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd

from gambench.additive import AdditiveModel
from gambench.core.safe_text import inert
from gambench.core.schema import OTHER, TextFormat, category_label
from gambench.core.schema.drift import drift_notes, strange_fault

_CELLS_AT_A_TIME = 2_000_000


def read_features(model: AdditiveModel, cells: pd.DataFrame, text_format: TextFormat) -> np.ndarray:
    """Encoded rows. Text is read as the training file's was, but for what `text_format` sets."""
    columns = tuple(
        replace(column, text_format=column.text_format.overridden_by(text_format))
        for column in model.schema.columns
    )
    return replace(model.schema, columns=columns).encode(cells)


def notes(model: AdditiveModel, cells: pd.DataFrame, encoded: np.ndarray) -> Iterator[str]:
    """A line for each column with categories that have no name, and for each that has drifted."""
    for column, codes in zip(model.schema.columns, encoded.T, strict=True):
        if column.kind == "category" and (unnamed := codes == column.other_code).any():
            effect = (
                f"They count as {OTHER!r}" if column.pooled else "It has no effect on their scores"
            )
            yield (
                f"Column {column.name!r}: {unnamed.sum():,} of {len(codes):,} rows have a category "
                f"{strange_fault(column)}, such as "
                f"{category_label(cells[column.name].iloc[unnamed.argmax()])!r}. {effect}."
            )
    yield from (f"Warning: {note}" for note in drift_notes(model.schema.columns, list(encoded.T)))


def write_predictions(
    file: IO[bytes], model: AdditiveModel, X: np.ndarray, kept: pd.DataFrame, *, explain: bool
) -> None:
    """UTF-8 CSV: the `kept` columns, the prediction, probabilities, then any explanation."""
    step = max(1, _CELLS_AT_A_TIME // ((len(model.terms) + 3) * model.n_outputs))
    for start in range(0, max(1, len(X)), step):
        rows = slice(start, start + step)
        columns = [*kept.iloc[rows].items(), *_results(model, X[rows], explain)]
        table: dict[str, Any] = {}
        for name, values in columns:
            name = inert(name)
            while name in table:
                name += "'"
            cells = pd.Series(values).reset_index(drop=True)
            table[name] = cells if cells.dtype.kind in "biufM" else cells.map(inert, "ignore")
        pd.DataFrame(table).to_csv(file, header=not start, index=False, lineterminator="\n")


def _results(model: AdditiveModel, X: np.ndarray, explain: bool) -> Iterator[tuple[str, Any]]:
    scores = model.scores(X)
    decision = scores[:, 0] if model.n_outputs == 1 else scores
    yield "prediction", model.link.predict(decision, model.classes)
    if model.classes is not None:
        probabilities = model.link.probabilities(decision)
        for label, values in zip(model.classes.tolist(), probabilities.T, strict=True):
            yield f"probability_{label}", values
    if not explain:
        return
    for output, label in enumerate(model.output_labels):
        suffix = "" if label is None else f" [{label}]"
        yield f"score{suffix}", scores[:, output]
        yield f"intercept{suffix}", np.full(len(X), np.atleast_1d(model.intercept)[output])
        parts = model.lookup.by_term(X, [output])[..., 0]
        for name, values in zip(model.term_names, parts, strict=True):
            yield f"{name}{suffix}", values
