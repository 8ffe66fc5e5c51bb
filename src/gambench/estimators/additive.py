"""Estimators whose fitted model is its tables."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gambench.additive import AdditiveModel
from gambench.estimators.base import TabularEstimator


class AdditiveEstimator(TabularEstimator):
    additive_: AdditiveModel

    def to_additive(self) -> AdditiveModel:
        """The model as one table per term: to plot, explain, edit, save or turn into SQL."""
        check_is_fitted(self)
        return self.additive_

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self.additive_.scores(X, self._threads())

    def _decision(self, X: Any) -> np.ndarray:
        return self.to_additive().decision_function(self._named(X), self._threads())
