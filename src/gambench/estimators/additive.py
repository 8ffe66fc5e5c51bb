"""Estimators whose fitted model is its tables."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gambench.additive import AdditiveModel
from gambench.estimators.base import TabularEstimator


class AdditiveEstimator(TabularEstimator):
    additive_: AdditiveModel

    def to_additive(self) -> AdditiveModel:
        """The model as one table per term: to plot, explain, edit, save or turn into SQL.

        Returns
        -------
        AdditiveModel
            It needs neither this estimator nor torch.

        Examples
        --------
        >>> import pandas as pd
        >>> from gambench import GridGAMRegressor
        >>> X = pd.DataFrame({"dose": np.arange(100) % 10})
        >>> tables = GridGAMRegressor(random_state=0).fit(X, 2 * X["dose"]).to_additive()
        >>> tables.contributions(X.iloc[[0, 9]]).round()
           dose
        0  -9.0
        9   9.0
        """
        check_is_fitted(self)
        return self.additive_

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self.additive_.scores(X, self._threads())

    def _decision(self, X: Any) -> np.ndarray:
        return self.to_additive().decision_function(self._named(X), self._threads())
