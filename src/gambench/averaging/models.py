"""Estimators that average other estimators."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import field
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.base import clone, is_regressor
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from gambench.averaging.trees import BayesianTreesClassifier, BayesianTreesRegressor
from gambench.averaging.weights import METHOD_RULE, model_weights
from gambench.core.folds import assign_folds
from gambench.core.links import class_scores
from gambench.core.rows import Rows, expand_counts
from gambench.core.schema import as_frame, has_names
from gambench.core.schema.usual import sample_step
from gambench.errors import ColumnWarning, InputError, did_you_mean
from gambench.estimators.base import TABLE_OPTIONS, TabularEstimator
from gambench.estimators.baselines.forest import ForestClassifier, ForestRegressor
from gambench.estimators.baselines.linear import LinearClassifier, LinearRegressor
from gambench.estimators.parameters import parameters
from gambench.estimators.settings import check_settings, whole
from gambench.estimators.targets import Classifier, Regressor

_LEAST_PROBABILITY = 1e-15  # Scores are logarithms, and have to be finite.


@parameters
class _ModelAverage(TabularEstimator):
    """The classifier and regressor that average other models.

    A member whose `n_jobs` or `random_state` is None takes the one here, and likewise for
    `categorical_features`, `keep_columns`, `min_count` and `weight_meaning` at their defaults.

    Parameters
    ----------
    estimators : list of estimators or of (name, estimator), or None
        Each is cloned, and gets `X` as it was given, with zeros in place of numbers that are
        identifiers. None is a linear model, Bayesian trees and a random forest.
    method : "stacking" or "likelihood"
        "stacking" finds the mixture of least held-out log-loss or squared error. "likelihood"
        weighs each model by its held-out likelihood, which settles on one as the rows grow.
    cv : int
        The folds that give held-out predictions, after which the members train on all rows. With
        `X_val`, the members train once and those rows alone set the weights.

    Attributes
    ----------
    estimators_ : dict
        The fitted members, by name.
    weights_ : Series
        Their weights, which add up to 1.
    """

    estimators: Sequence[Any] | None = field(default=None, kw_only=False)
    method: str = "stacking"
    cv: int = 5

    estimators_: dict[str, Any] = field(init=False)
    weights_: pd.Series = field(init=False)
    column_labels_: pd.Index | None = field(init=False)
    zeroed_: list[str] = field(init=False)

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
        # The members read the user's own table, and `_fit` is handed only the encoded one.
        self._given = X, sample_weight, X_val
        try:
            return super().fit(X, y, sample_weight, groups=groups, X_val=X_val, y_val=y_val)
        finally:
            del self._given

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        check_settings(vars(self), METHOD_RULE | {"cv": whole(2)})
        X, sample_weight, X_val = self._given
        frame = as_frame(X)
        found = self.schema_.left_out("identifier")
        self.zeroed_ = [name for name in found if is_numeric_dtype(frame[name].infer_objects())]
        self.column_labels_ = (
            X.columns if isinstance(X, pd.DataFrame) else (frame.columns if has_names(X) else None)
        )
        if sample_weight is not None:
            weight = np.asarray(sample_weight, dtype=np.float64).ravel()
            frame = frame.iloc[expand_counts(weight)[0] if rows.counted else weight > 0]
        members = self._members(weighted=bool((rows.weight != 1).any()))
        self.estimators_ = self._train(members, frame, rows)
        if validation is None:
            predicted, held = self._cross_predict(members, frame, rows)
        else:
            predicted, held = self._predict(self.estimators_, self._frame(X_val)), validation
        weights = model_weights(predicted, held.y, self.method, held.weight)
        self.weights_ = pd.Series(weights, list(members), name="weight")

    def _members(self, weighted: bool) -> dict[str, Any]:
        regression = is_regressor(self)
        given = _default_members(regression) if self.estimators is None else self.estimators
        if not isinstance(given, list | tuple) or not given:
            raise InputError(f"estimators must be a list of at least one model, not {given!r}.")
        members, seen, rng = {}, Counter[str](), self._rng()
        for entry in given:
            name, member = _named(entry)
            needed = ("fit", "get_params", "predict" if regression else "predict_proba")
            if absent := [method for method in needed if not hasattr(member, method)]:
                raise InputError(f"Member {name!r} cannot be averaged: it has no {absent[0]}.")
            if regression and not is_regressor(member):
                raise InputError(f"Member {name!r} is not a regressor.")
            if weighted and not has_fit_parameter(member, "sample_weight"):
                raise InputError(f"Member {name!r} takes no sample_weight. Leave one of them out.")
            shared = {
                **{option: getattr(self, option) for option in TABLE_OPTIONS},
                "random_state": int(rng.integers(2**31)),
                "n_jobs": self.n_jobs,
            }
            unset = {
                key: shared[last]
                for key, value in member.get_params().items()
                if (last := key.rpartition("__")[2]) in shared
                and isinstance(value, str | int | None)
                and value == TABLE_OPTIONS.get(last)
            }
            seen[name] += 1
            name = name if seen[name] == 1 else f"{name} ({seen[name]})"
            members[name] = clone(member).set_params(**unset)
        return members

    def _cross_predict(
        self, members: dict[str, Any], frame: pd.DataFrame, rows: Rows
    ) -> tuple[np.ndarray, Rows]:
        fold = assign_folds(rows, self.cv, self._rng())
        parts, order = [], []
        for held in (fold == number for number in np.unique(fold)):
            train = rows.take(~held)
            # The only row of a rare class cannot be held out if that leaves one class.
            if len(np.unique(train.y) if train.has_classes else train) > 1:
                parts.append(self._predict(self._train(members, frame[~held], train), frame[held]))
                order.append(np.flatnonzero(held))
        if not parts:
            raise InputError("There are too few rows to hold any out. Give X_val and y_val.")
        return np.concatenate(parts, axis=1), rows.take(np.concatenate(order))

    def _train(self, members: dict[str, Any], frame: pd.DataFrame, rows: Rows) -> dict[str, Any]:
        classes, trained = self._classes(), {}
        for name, member in members.items():
            extras = {"sample_weight": rows.weight} if (rows.weight != 1).any() else {}
            if rows.groups is not None and has_fit_parameter(member, "groups"):
                extras["groups"] = rows.groups
            y = rows.y if classes is None else classes[rows.y]
            trained[name] = clone(member)
            # The average has named the identifiers, and each member would again in each fold.
            with warnings.catch_warnings(action="ignore", category=ColumnWarning):
                trained[name].fit(self._as_given(frame), y, **extras)
        return trained

    def _predict(self, members: dict[str, Any], frame: pd.DataFrame) -> np.ndarray:
        """`(n_members, n_rows)` values or `(n_members, n_rows, n_classes)` probabilities."""
        classes, X = self._classes(), self._as_given(frame)
        predicted = np.zeros((len(members), len(X), *(() if classes is None else classes.shape)))
        for own, (name, member) in zip(predicted, members.items() if len(X) else (), strict=False):
            with warnings.catch_warnings(action="ignore", category=ColumnWarning):
                if classes is None:
                    own[:] = np.ravel(member.predict(X))
                else:
                    own[:, pd.Index(classes).get_indexer(member.classes_)] = member.predict_proba(X)
            if not np.isfinite(own).all():
                raise InputError(f"Member {name!r} predicts NaN or infinity.")
        return predicted

    def _frame(self, X: Any) -> pd.DataFrame:
        """The training columns in their order; a member may read those that the schema ignores."""
        frame, names = self._named(X), list(self.schema_.names)
        if has_names(X) and (absent := [name for name in names if name not in frame]):
            hint = did_you_mean(absent[0], set(frame.columns) - set(names))
            raise InputError(f"The model needs column {absent[0]!r}, which is absent.{hint}")
        return frame[names]

    def _as_given(self, frame: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        # A member would read row numbers as a measurement. Dropping them would move the columns.
        frame = frame.copy(deep=False)
        for name in self.zeroed_:
            frame[name] = 0
        labels = self.column_labels_
        return frame.to_numpy() if labels is None else frame.set_axis(labels, axis=1)

    def _decision(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        weights = self.weights_[self.weights_ > 0]
        members = {name: self.estimators_[name] for name in weights.index}
        frame = self._frame(X)
        # Once for all members, and also for those of other libraries.
        self.schema_.encode_new(frame.iloc[:: sample_step(len(frame))])
        mean = np.tensordot(weights.to_numpy(), self._predict(members, frame), axes=1)
        if is_regressor(self):
            return mean
        scores = class_scores(np.log(mean.clip(_LEAST_PROBABILITY)))
        return scores[:, 0] if self.n_outputs_ == 1 else scores


def _named(entry: Any) -> tuple[str, Any]:
    if isinstance(entry, list | tuple) and len(entry) == 2:
        return entry[0], entry[1]
    return type(entry).__name__, entry


def _default_members(regression: bool) -> list[tuple[str, Any]]:
    kinds = {
        "linear": (LinearClassifier, LinearRegressor),
        "bayes_trees": (BayesianTreesClassifier, BayesianTreesRegressor),
        "forest": (ForestClassifier, ForestRegressor),
    }
    return [(name, pair[regression]()) for name, pair in kinds.items()]


class ModelAverageClassifier(Classifier, _ModelAverage):
    """A weighted mean of the probabilities of other classifiers.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.linear_model import LogisticRegression
    >>> from gambench import ModelAverageClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> members = [("linear", LogisticRegression(max_iter=500)), ("constant", DummyClassifier())]
    >>> ModelAverageClassifier(members, random_state=0).fit(X, y).weights_.round(1).to_dict()
    {'linear': 1.0, 'constant': 0.0}
    """


class ModelAverageRegressor(Regressor, _ModelAverage):
    """A weighted mean of the predictions of other regressors.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import Ridge
    >>> from gambench import ModelAverageRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> members = [("linear", Ridge(alpha=0.1)), ("constant", DummyRegressor())]
    >>> ModelAverageRegressor(members, random_state=0).fit(X, y).weights_.round(1).to_dict()
    {'linear': 1.0, 'constant': 0.0}
    """
