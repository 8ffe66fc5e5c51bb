"""scikit-learn's random forest."""

from typing import Unpack

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from gambench.core.rows import Rows
from gambench.estimators.base import Classifier, Regressor, TabularEstimator
from gambench.estimators.baselines.design import TreeDesign
from gambench.estimators.table_options import TableOptions

_LEAST_PROBABILITY = 1e-6  # A unanimous vote still needs finite log-odds.


class _Forest(TabularEstimator):
    """A random forest at scikit-learn's defaults, as in the NODE-GAM paper."""

    n_estimators: int
    max_depth: int | None
    min_samples_leaf: int

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        **options: Unpack[TableOptions],
    ) -> None:
        self._store(locals())

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        self.design_ = TreeDesign(self.schema_, rows)
        family = RandomForestRegressor if self.task_ == "regression" else RandomForestClassifier
        self.model_ = family(
            self.n_estimators,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            n_jobs=self._threads(),
            random_state=self.random_state,
        ).fit(self.design_(rows.X), rows.y, sample_weight=rows.weight)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        if not len(X):
            return np.empty((0, self.n_outputs_))
        if self.task_ == "regression":
            return self.model_.predict(self.design_(X))[:, None]
        logs = np.log(self.model_.predict_proba(self.design_(X)).clip(_LEAST_PROBABILITY))
        return np.diff(logs) if self.task_ == "binary" else logs


class ForestClassifier(Classifier, _Forest):
    __doc__ = _Forest.__doc__


class ForestRegressor(Regressor, _Forest):
    __doc__ = _Forest.__doc__
