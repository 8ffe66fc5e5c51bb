"""What every estimator shares: `fit`, which turns the user's table into encoded rows.

A model subclasses `TabularEstimator`, lists its own `@parameters`, and writes `_fit` and `_scores`
on encoded rows. Its public classes add `Classifier` or `Regressor`, of `targets`, in front.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from gambench.core.copies import joined_by_copies
from gambench.core.losses import Loss
from gambench.core.outliers import outlier_note
from gambench.core.rows import Rows, one_row_per_count
from gambench.core.schema import MIN_COUNT, Schema, has_names
from gambench.errors import IdentifierWarning, InputError, OutlierWarning, RareCategoryWarning
from gambench.estimators.count_tables import check_meaning_is_clear
from gambench.estimators.inputs import (
    checked_inputs,
    has_validation,
    validation_target,
    warn_of_many_copies,
)
from gambench.estimators.parameters import Columns, column_names, parameters
from gambench.estimators.settings import TABLE_RULES, check_settings, python_settings, thread_count


@parameters
class TabularEstimator(BaseEstimator):
    """The base of every estimator.

    Parameters
    ----------
    n_jobs : int or None
        The most threads to use. None is every core, or `OMP_NUM_THREADS` where that is set; -1 is
        every core, and -2 all but one.
    random_state : int, RandomState or None
        On one CPU with the same threads, a seed always gives the same model.
    categorical_features : list of str or int, or None
        Columns whose numbers or dates are codes, by name or position. Words need no listing.
    keep_columns : list of str or int, or None
        Columns to use even though they look like identifiers, which are otherwise left out.
    min_count : int
        The fewest rows that a category needs to be named in the model. Rarer ones are pooled. It is
        also the fewest rows in a bin of measurements.
    weight_meaning : "relative", "counts" or None
        With "relative", only the ratios of `sample_weight` matter. With "counts", a weight of 3 is
        three separate cases. None is "relative", but refuses what looks like a table of counts.

    Attributes
    ----------
    schema_ : Schema
        How each column was read, and which were left out.
    loss_ : Loss
        The loss that goes with the target. Its `link` turns scores into predictions.
    device_ : str
        Where the fit ran: "cpu" or "cuda".
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.
    """

    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    categorical_features: Columns = None
    keep_columns: Columns = None
    min_count: int = MIN_COUNT
    weight_meaning: str | None = None

    schema_: Schema = field(init=False)
    loss_: Loss = field(init=False)

    @property
    def n_outputs_(self) -> int:
        """The number of scores of a row: one, or one a class where there are more than two."""
        return self.loss_.n_outputs

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        """Train on at least two rows; set `device_` if it is not the CPU."""
        raise NotImplementedError

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """Encoded rows -> `(n_rows, n_outputs_)`: values, log-odds or class scores."""
        raise NotImplementedError

    def _classes(self) -> np.ndarray | None:
        return getattr(self, "classes_", None)

    def _learn_target(self, y: np.ndarray) -> None:
        raise NotImplementedError

    def _encode_target(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train the model. If that fails, the last fit stays as it was.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            A pandas, polars or Arrow table, an array or a list of rows. It may hold numbers, text,
            dates and missing values.
        y : array-like of shape (n_rows,)
            Numbers for a regressor, and labels of any one type for a classifier, with no gaps.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 0 is dropped. Only ratios matter, unless `weight_meaning="counts"`.
        groups : array-like of shape (n_rows,), optional
            Rows that share a value stay on one side of every internal split. Give it whenever rows
            are not independent, as with several visits of a patient.
        X_val, y_val : table and array-like, optional
            Rows that decide when training stops, and are not trained on. Without them, a model
            that needs such rows holds some out itself.

        Returns
        -------
        self

        Examples
        --------
        >>> from gambench import GridGAMRegressor
        >>> X = pd.DataFrame({"dose": np.arange(100) % 7, "ward": ["a", "b"] * 50})
        >>> model = GridGAMRegressor().fit(X, X["dose"] ** 2, groups=np.arange(100) // 4)
        >>> model.feature_names_in_.tolist()
        ['dose', 'ward']
        """
        with self._undone_on_failure():
            frame, rows = self._training_rows(X, y, sample_weight, groups)
            self.device_ = "cpu"
            self._fit(one_row_per_count(rows), self._validation_rows(X_val, y_val))
            if self.weight_meaning is None and rows.has_classes and np.ptp(rows.weight):
                check_meaning_is_clear(frame, rows, self._probabilities)
        return self

    @contextmanager
    def _undone_on_failure(self) -> Iterator[None]:
        """Otherwise the last fit's model would answer with a failed fit's labels and columns."""
        before = dict(self.__dict__)
        try:
            with python_settings(self):
                yield
        except BaseException:
            self.__dict__ = before
            raise

    def _training_rows(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[pd.DataFrame, Rows]:
        """The rows of a weight above zero, as they were given and encoded."""
        check_settings(vars(self), TABLE_RULES)
        frame, y, weight, groups = checked_inputs(X, y, sample_weight, groups)
        if not (kept := weight > 0).all():
            frame, y, weight = frame[kept], y[kept], weight[kept]
            groups = None if groups is None else groups[kept]

        self._learn_target(y)
        counted = self.weight_meaning == "counts"
        if counted and weight.mean() < 1:
            raise InputError(
                f"The weights average {weight.mean():.3g}, so they cannot be counts. Multiply "
                "shares by the number of cases, or pass weight_meaning='relative'."
            )
        repeats = weight.round().clip(min=1) if counted else None
        relative = not counted and bool((weight != 1).any())
        encoded = self._learn_columns(frame, y, repeats, relative)
        self._learn_names(list(frame.columns), has_names(X))
        rows = Rows(encoded, self._encode_target(y), weight, counted=counted)
        if groups is not None:
            codes = pd.factorize(groups, use_na_sentinel=False)[0]
            rows = replace(rows, groups=joined_by_copies(codes, rows.cases))
        if self.loss_.clips_outliers and (
            note := outlier_note(pd.Series(rows.y, frame.index), repeats, self.min_count)
        ):
            warnings.warn(OutlierWarning(note), stacklevel=3)
        warn_of_many_copies(rows)
        return frame, rows

    def _schema_of(self, frame: pd.DataFrame, y: np.ndarray, repeats: np.ndarray | None) -> Schema:
        """`repeats` is how many rows each stands for, if not one."""
        names = list(frame.columns)
        return Schema.infer(
            frame,
            column_names(self.categorical_features, names, "categorical_features"),
            keep=column_names(self.keep_columns, names, "keep_columns"),
            min_count=self.min_count,
            repeats=repeats,
            target=y,
        )

    def _learn_columns(
        self, frame: pd.DataFrame, y: np.ndarray, repeats: np.ndarray | None, relative: bool
    ) -> np.ndarray:
        """Set `schema_`, say what it leaves out, and return the encoded rows."""
        self.schema_ = self._schema_of(frame, y, repeats)
        encoded = self._encode_training(frame)
        if note := self.schema_.identifier_note(relative):
            warnings.warn(IdentifierWarning(note), stacklevel=4)
        if note := self.schema_.rare_note(relative):
            warnings.warn(RareCategoryWarning(note), stacklevel=4)
        return encoded

    def _encode_training(self, frame: pd.DataFrame) -> np.ndarray:
        return self.schema_.encode_training(frame)

    def _learn_names(self, names: list[str], named: bool) -> None:
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _validation_rows(self, X_val: Any, y_val: Any) -> Rows | None:
        if not has_validation(X_val, y_val):
            return None
        encoded = self.schema_.encode(X_val)
        y = self._encode_target(validation_target(y_val, len(encoded)))
        return Rows(encoded, y, np.ones(len(y)))

    def _decision(self, X: Any) -> np.ndarray:
        scores = self._scores(self._encode(X)).astype(np.float64, copy=False)
        return scores[:, 0] if self.n_outputs_ == 1 else scores

    def _probabilities(self, X: Any) -> np.ndarray:
        scores = self._decision(X)
        return self.loss_.link.probabilities(scores)

    def _encode(self, X: Any) -> np.ndarray:
        frame = self._named(X)
        return self.schema_.encode_new(frame)

    def _named(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self.schema_.named(X, type(self).__name__)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


#: The parameters that say how a table is read, and their defaults.
TABLE_OPTIONS = {
    name: getattr(TabularEstimator, name)
    for name in ("categorical_features", "keep_columns", "min_count", "weight_meaning")
}
