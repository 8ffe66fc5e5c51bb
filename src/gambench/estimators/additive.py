"""Estimators that can be read as one table per term."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gambench.additive import AdditiveModel
from gambench.additive.tabulate import tabulate
from gambench.core.rows import Rows
from gambench.estimators.base import TabularEstimator


class TabulatedEstimator(TabularEstimator):
    """A subclass sets `additive_` to tables that follow its scores, if only approximately."""

    additive_: AdditiveModel

    def to_additive(self) -> AdditiveModel:
        """The model as one table per term: to plot, explain, edit, save or turn into SQL.

        Returns
        -------
        AdditiveModel
            It needs neither this estimator nor torch. Where it only approximates the estimator,
            its `max_error` says how closely.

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

    def _tabulated(self, rows: Rows, pairs: Iterable[tuple[int, int]] = ()) -> AdditiveModel:
        """`_scores` as tables, where it is additive apart from `pairs`."""
        described = self.schema_, self.loss_.link, self._classes()
        return tabulate(self._scores, *described, rows, pairs, min_count=self.min_count)


class AdditiveEstimator(TabulatedEstimator):
    """An estimator that predicts from its tables."""

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self.additive_.scores(X, self._threads())

    def _decision(self, X: Any) -> np.ndarray:
        return self.to_additive().decision_function(self._named(X), self._threads())
