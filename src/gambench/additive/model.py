"""The additive model that every estimator exports and every explanation reads."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gambench.additive import storage
from gambench.additive.lookup import Lookup, for_each_chunk
from gambench.additive.sql import query
from gambench.additive.term import Term
from gambench.additive.term_frame import aligned, term_frame
from gambench.core.schema import Schema
from gambench.core.schema.drift import warn_of_drift
from gambench.core.schema.usual import sample_step
from gambench.core.task import Task, probabilities
from gambench.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TermKey = str | tuple[str, ...]

_BLOCK_ROWS = 131_072
_MOST_THREADS = 8


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveModel:
    """A score that is `intercept` plus one table lookup per term.

    The score is the prediction for regression, the log-odds of `classes[1]` for a binary task,
    and one softmax input per class otherwise. `intercept` is a float, or for several classes an
    array. Where the tables only approximate an estimator, `max_error` is the largest difference
    in score on its training rows, rounded up to one digit.
    """

    schema: Schema
    task: Task
    classes: np.ndarray | None
    intercept: Any
    terms: Sequence[Term]
    max_error: float = 0.0

    def __post_init__(self) -> None:
        intercept = np.array(self.intercept, dtype=np.float64).reshape(-1)
        n_classes = 0 if self.classes is None else len(self.classes)
        if self.task != {0: "regression", 2: "binary"}.get(n_classes, "multiclass"):
            raise ValueError(f"a {self.task} task cannot have {n_classes} classes")
        if len(intercept) != self.n_outputs or not np.isfinite(intercept).all():
            raise ValueError(f"the intercept must be {self.n_outputs} finite number(s)")
        for term in self.terms:
            self._check(term)
        object.__setattr__(self, "terms", tuple(self.terms))
        object.__setattr__(self, "intercept", intercept if n_classes > 2 else float(intercept[0]))
        if self.classes is not None:
            object.__setattr__(self, "classes", np.asarray(self.classes))

    def _check(self, term: Term) -> None:
        if term.scores.shape[-1] != self.n_outputs or not np.isfinite(term.scores).all():
            raise ValueError(f"each cell must hold {self.n_outputs} finite score(s)")
        for axis in term.axes:
            if not 0 <= axis.column < len(self.schema.columns):
                raise ValueError(f"there is no column {axis.column}")
            column = self.schema.columns[axis.column]
            if len(column.categories) != (0 if axis.groups is None else len(axis.groups)):
                raise ValueError(f"an axis does not suit column {column.name!r}")

    def __repr__(self) -> str:
        pairs = sum(len(term.axes) == 2 for term in self.terms)
        return f"AdditiveModel({self.task}, {len(self.terms) - pairs} main effects, {pairs} pairs)"

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.classes is not None and len(self.classes) > 2 else 1

    @cached_property
    def term_names(self) -> tuple[str, ...]:
        """A distinct name for each term: its column, or `a & b` for a pair."""
        names: dict[str, None] = {}
        for term in self.terms:
            name = " & ".join(self.schema.columns[column].name for column in term.columns)
            while name in names or (len(term.axes) == 2 and name in self.schema.names):
                name += "'"
            names[name] = None
        return tuple(names)

    def term_index(self, key: TermKey) -> int:
        """The position of a term, given its name or a tuple of its columns in either order."""
        if key in self.term_names:
            return self.term_names.index(key)
        if isinstance(key, tuple):
            for index, term in enumerate(self.terms):
                if sorted(key) == sorted(self.schema.columns[c].name for c in term.columns):
                    return index
        hint = did_you_mean(
            " & ".join(key) if isinstance(key, tuple) else str(key), self.term_names
        )
        raise InputError(f"The model has no term {key!r}.{hint}")

    def output_index(self, label: Any) -> int:
        """The position among the scores of class `label`; None where there is only one score."""
        if self.n_outputs == 1:
            if label is not None:
                raise InputError(f"A {self.task} model has one score, so it takes no label.")
            return 0
        assert self.classes is not None
        labels = self.classes.tolist()
        if label not in labels:
            raise InputError(f"label must be one of {labels}, not {label!r}.")
        return labels.index(label)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.terms)

    def scores(self, encoded: np.ndarray, threads: int | None = None) -> np.ndarray:
        """Rows from `schema.encode` -> `(n_rows, n_outputs)`."""
        return self._total(lambda rows: list(encoded[rows].T), len(encoded), threads)

    def decision_function(self, X: Any, threads: int | None = None) -> np.ndarray:
        """The score: `(n_rows,)`, or `(n_rows, n_classes)` for more than two classes."""
        frame = self.schema.named(X)
        step, samples = sample_step(len(frame)), []

        def columns(rows: slice) -> list[np.ndarray]:
            encoded = self.schema.encoded_columns(frame.iloc[rows])
            samples.append(np.array([values[::step] for values in encoded]))
            return encoded

        total = self._total(columns, len(frame), threads)
        warn_of_drift(self.schema.columns, list(np.hstack(samples)))
        return total[:, 0] if self.n_outputs == 1 else total

    def _total(
        self, columns: Callable[[slice], list[np.ndarray]], n_rows: int, threads: int | None
    ) -> np.ndarray:
        total = np.full((n_rows, self.n_outputs), self.intercept)
        lookup = self._lookup
        for_each_chunk(
            lambda rows: lookup.add_to(total[rows], columns(rows)),
            n_rows,
            _BLOCK_ROWS,
            threads or min(os.cpu_count() or 1, _MOST_THREADS),
        )
        return total

    def predict_proba(self, X: Any) -> np.ndarray:
        """`(n_rows, n_classes)`, in the order of `classes`."""
        if self.classes is None:
            raise InputError("A regression model has no probabilities. Use predict.")
        return probabilities(self.decision_function(X))

    def predict(self, X: Any) -> np.ndarray:
        """The value, or the most probable label."""
        return self.predictions(self.decision_function(X))

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """What `predict` gives for the scores of `decision_function`."""
        if self.classes is None:
            return scores
        return self.classes[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def contributions(self, X: Any, label: Any = None) -> Any:
        """What each term adds to each row's score: a frame with one column per term.

        With more than two classes, that frame for class `label`, or without one an array
        `(n_rows, n_terms, n_classes)`. Either way, `.sum(axis=1)` adds up the terms.
        """
        frame = self.schema.named(X)
        as_array = self.n_outputs > 1 and label is None
        outputs: slice | list[int] = slice(None) if as_array else [self.output_index(label)]
        parts = self.term_scores(self.schema.encode_new(frame), outputs)
        if as_array:
            return parts.transpose(1, 0, 2)
        return pd.DataFrame(parts[..., 0].T, frame.index, list(self.term_names), copy=False)

    def term_scores(self, encoded: np.ndarray, outputs: slice | list[int]) -> np.ndarray:
        """Rows from `schema.encode` -> `(n_terms, n_rows, n_chosen_outputs)`."""
        parts = np.empty((len(self.terms), len(encoded), len(np.arange(self.n_outputs)[outputs])))

        def fill(rows: slice) -> None:
            lookups = self._lookup.lookups(list(encoded[rows].T))
            for part, scores in zip(parts, lookups, strict=True):
                part[rows] = scores[:, outputs]

        for_each_chunk(fill, len(encoded), self._lookup.chunk_rows, threads=1)
        return parts

    def importances(self, label: Any = None) -> pd.Series:
        """Each term's mean absolute score over the training rows, largest first.

        With more than two classes it is the mean over the classes, or that of class `label`.
        """
        outputs = slice(None) if label is None else [self.output_index(label)]
        means = [
            (np.abs(term.scores[..., outputs]).mean(-1) * term.counts).sum()
            / (term.counts.sum() or 1.0)
            for term in self.terms
        ]
        named = pd.Series(means, list(self.term_names), dtype=np.float64, name="importance")
        return named.sort_values(ascending=False, kind="stable")

    def table(self, key: TermKey) -> pd.DataFrame:
        """A term's cells with their score, spread and training count. NaN labels missing."""
        labels = self.classes.tolist() if self.classes is not None and self.n_outputs > 1 else None
        return term_frame(self.terms[self.term_index(key)], self.schema.columns, labels)

    def with_scores(self, key: TermKey, scores: Any) -> "AdditiveModel":
        """A new model in which a term has these scores, and no band.

        A Series or a frame goes by the labels of `table(key)`, and anything else by its order.
        With more than two classes, `scores` has a column for each.
        """
        index = self.term_index(key)
        term = self.terms[index]
        if isinstance(scores, pd.Series | pd.DataFrame):
            scores = aligned(scores, self.table(key), self.n_outputs)
        values = np.array(scores, dtype=np.float64)
        flat = (term.counts.size, self.n_outputs)
        shapes = [flat, term.scores.shape] + [flat[:1], term.counts.shape] * (self.n_outputs == 1)
        if values.shape not in shapes or not np.isfinite(values).all():
            raise InputError(
                f"Term {key!r} takes finite scores of shape {flat[: 1 + (self.n_outputs > 1)]}, "
                f"in the order of table({key!r}); these have shape {values.shape}."
            )
        edited = Term(term.axes, values.reshape(term.scores.shape), term.counts)
        return replace(self, terms=[*self.terms[:index], edited, *self.terms[index + 1 :]])

    def without(self, *keys: TermKey) -> "AdditiveModel":
        """A new model that lacks these terms. The others, and the intercept, stay as they are.

        A column's name removes every term that reads it; `("age",)` only its main effect.
        """
        dropped: set[int] = set()
        for key in keys:
            reading = {
                index
                for index, term in enumerate(self.terms)
                if any(self.schema.columns[column].name == key for column in term.columns)
            }
            dropped |= reading or {self.term_index(key)}
        return replace(self, terms=[t for i, t in enumerate(self.terms) if i not in dropped])

    def plot(
        self, terms: Sequence[TermKey] | str | None = None, *, label: Any = None, most: int = 24
    ) -> "Figure":
        """Shapes and pair heat maps of `terms`, or of the `most` important ones."""
        from gambench.additive.plots.figures import plot_terms

        return plot_terms(self, [terms] if isinstance(terms, str) else terms, label, most)

    def plot_importances(
        self, *, label: Any = None, most: int = 24, ax: "Axes | None" = None
    ) -> "Figure":
        from gambench.additive.plots.figures import plot_importances

        return plot_importances(self, label, most, ax)

    def plot_waterfall(
        self, X: Any, row: int = 0, *, label: Any = None, most: int = 12, ax: "Axes | None" = None
    ) -> "Figure":
        """How the terms lead from the intercept to the score of the row at position `row`.

        With more than two classes it is the score of `label`, by default the predicted class.
        """
        from gambench.additive.plots.figures import plot_waterfall

        return plot_waterfall(self, X, row, label, most, ax)

    def to_sql(self, table: str | Sequence[str], keep: Sequence[str] | str = ()) -> str:
        """A SELECT, for SQLite and DuckDB, of the `keep` columns and `score`.

        `table` is a name, or its parts such as `("main", "patients")`. With more than two
        classes there is a column `score_<label>` for each.
        """
        return query.to_sql(self, table, [keep] if isinstance(keep, str) else keep)

    def to_drift_sql(self, table: str | Sequence[str]) -> str:
        """A SELECT of the columns that Python would warn of, and of those with unreadable values.

        It has a row for each fault: `name`, `fault`, `n_rows`, their `share`, and the `usual` one.
        """
        return query.to_drift_sql(self, table)

    def save(self, path: str | Path) -> None:
        """Write versioned JSON, gzipped if the name ends in `.gz`: the whole file or nothing."""
        storage.save(self, Path(path))

    @classmethod
    def load(cls, path: str | Path) -> "AdditiveModel":
        return storage.load(cls, Path(path))
