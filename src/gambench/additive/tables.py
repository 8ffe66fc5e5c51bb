"""What an additive model is, and what it computes. Plots, SQL and storage read only this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gambench.additive.lookup import Lookup
from gambench.additive.term import Term
from gambench.additive.term_frame import term_frame
from gambench.core.links import Link
from gambench.core.schema import Schema
from gambench.core.schema.drift import warn_of_drift
from gambench.core.schema.usual import sample_step
from gambench.errors import InputError, did_you_mean

TermKey = str | tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveTables:
    """An intercept, a link and one table per term. `AdditiveModel` describes the fields."""

    schema: Schema
    link: Link
    classes: np.ndarray | None
    intercept: Any
    terms: Sequence[Term]
    max_error: float = 0.0

    def __post_init__(self) -> None:
        intercept = np.array(self.intercept, dtype=np.float64).reshape(-1)
        n_classes = 0 if self.classes is None else len(self.classes)
        if not self.link.suits(n_classes):
            raise ValueError(f"the {self.link.name} link does not suit {n_classes} classes")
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
        terms = f"{len(self.terms) - pairs} main effects, {pairs} pairs"
        return f"{type(self).__name__}({self.link.name} link, {terms})"

    @property
    def n_outputs(self) -> int:
        """The number of scores of a row: one, or one a class where there are more than two."""
        return len(self.classes) if self.classes is not None and len(self.classes) > 2 else 1

    @property
    def output_labels(self) -> list[Any]:
        """The class of each score, or `[None]` where there is one score."""
        return [None] if self.classes is None or self.n_outputs == 1 else self.classes.tolist()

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
        """The position of `label` among `output_labels`."""
        if label in self.output_labels:
            return self.output_labels.index(label)
        if self.n_outputs == 1:
            raise InputError("This model has one score, so it takes no label.")
        raise InputError(f"label must be one of {self.output_labels}, not {label!r}.")

    @cached_property
    def lookup(self) -> Lookup:
        """The tables, laid out for speed."""
        return Lookup(self.intercept, self.terms)

    def scores(self, encoded: np.ndarray, threads: int | None = None) -> np.ndarray:
        """`decision_function` of rows from `schema.encode`, always as `(n_rows, n_outputs)`."""
        return self.lookup.total(lambda rows: list(encoded[rows].T), len(encoded), threads)

    def decision_function(self, X: Any, threads: int | None = None) -> np.ndarray:
        """Each row's score: the intercept plus one lookup per term, before the link.

        A number on an edge falls in the bin above it, and one beyond the training range in the
        outermost bin. A missing value has its own effect, which is 0 if training had none. An
        unseen category has the effect of `(other)` if the column has that, and otherwise 0.

        Parameters
        ----------
        X : frame, array or list of rows
            A pandas, polars or Arrow frame is read by column name, and may have extra columns.
            Anything else must have the training columns in their order.
        threads : int, optional
            By default the number of cores, up to 8.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_classes) for more than two classes
            With two classes it is the score of `classes[1]`.

        Warns
        -----
        DriftWarning
            If much of a column is unlike its training values.

        Examples
        --------
        >>> from gambench.additive.example import model, patients
        >>> model.decision_function(patients)
        array([-2.25, -0.25,  0.75])
        """
        frame = self.schema.named(X)
        step, samples = sample_step(len(frame)), []

        def columns(rows: slice) -> list[np.ndarray]:
            encoded = self.schema.encoded_columns(frame.iloc[rows])
            samples.append(np.array([values[::step] for values in encoded]))
            return encoded

        total = self.lookup.total(columns, len(frame), threads)
        warn_of_drift(self.schema.columns, list(np.hstack(samples)))
        return total[:, 0] if self.n_outputs == 1 else total

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Parameters
        ----------
        X : frame, array or list of rows
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes`.

        Examples
        --------
        >>> from gambench.additive.example import model, patients
        >>> model.predict_proba(patients)[:, 1].round(2)
        array([0.1 , 0.44, 0.68])
        """
        if self.classes is None:
            raise InputError("A regression model has no probabilities. Use predict.")
        return self.link.probabilities(self.decision_function(X))

    def predict(self, X: Any) -> np.ndarray:
        """The expected value, which is the link's inverse of the score, or the likeliest label.

        Parameters
        ----------
        X : frame, array or list of rows
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        >>> from gambench.additive.example import model, patients
        >>> model.predict(patients).tolist()
        ['healthy', 'healthy', 'ill']
        """
        return self.link.predict(self.decision_function(X), self.classes)

    def contributions(self, X: Any, label: Any = None) -> Any:
        """What each term adds to each row's score.

        `intercept + contributions(X).sum(axis=1)` equals `decision_function(X)`.

        Parameters
        ----------
        X : frame, array or list of rows
            As for `decision_function`.
        label : optional
            With more than two classes, the class whose score to explain.

        Returns
        -------
        DataFrame with a column for each term
            With more than two classes and no `label`, an array `(n_rows, n_terms, n_classes)`.

        Examples
        --------
        >>> from gambench.additive.example import model, patients
        >>> model.contributions(patients)
           age  smoker
        0 -1.0   -0.25
        1  0.0    0.75
        2  1.0    0.75
        """
        frame = self.schema.named(X)
        as_array = self.n_outputs > 1 and label is None
        outputs: slice | list[int] = slice(None) if as_array else [self.output_index(label)]
        parts = self.lookup.by_term(self.schema.encode_new(frame), outputs)
        if as_array:
            return parts.transpose(1, 0, 2)
        return pd.DataFrame(parts[..., 0].T, frame.index, list(self.term_names), copy=False)

    def importances(self, label: Any = None) -> pd.Series:
        """Each term's mean absolute score over the training rows.

        Parameters
        ----------
        label : optional
            With more than two classes, the one to measure. By default, the mean over all.

        Returns
        -------
        Series
            By term name, largest first.

        Examples
        --------
        >>> from gambench.additive.example import model
        >>> model.importances().to_dict()
        {'age': 0.6, 'smoker': 0.375}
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
        """A term's cells, in the data's own units.

        Parameters
        ----------
        key : str or tuple of str
            A column, or for a pair `"age & sex"` or `("age", "sex")`.

        Returns
        -------
        DataFrame
            A row for each bin, with NaN as the label of the missing value. It has the `score`, an
            ensemble's `spread`, and the training weight as `count`. With more than two classes
            there is a `score_<label>` for each.

        Examples
        --------
        >>> from gambench.additive.example import model
        >>> model.table("smoker")  # doctest: +NORMALIZE_WHITESPACE
                score  count
        smoker
        no      -0.25   75.0
        yes      0.75   25.0
        NaN      0.00    0.0
        """
        term = self.terms[self.term_index(key)]
        return term_frame(term, self.schema.columns, self.output_labels)
