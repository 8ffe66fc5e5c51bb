"""Ridge and logistic regression."""

from typing import Unpack

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from gambench.additive import AdditiveModel
from gambench.additive.term import count_rows
from gambench.core.rows import Rows
from gambench.core.schema import Schema
from gambench.errors import InputError
from gambench.estimators.base import Classifier, Regressor, TabularEstimator
from gambench.estimators.baselines.design import Standardiser, check_size, indicator_axis
from gambench.estimators.table_options import TableOptions


class LinearDesign:
    """Standardised numbers and centred indicators, so that all zeros is the average row."""

    def __init__(self, schema: Schema, rows: Rows) -> None:
        self._scales, self._indicators = {}, []
        for position, (column, values) in enumerate(zip(schema.columns, rows.X.T, strict=True)):
            if not column.categories:
                self._scales[position] = Standardiser(values, rows.weight)
            if column.categories or np.isnan(values).any():
                axis = indicator_axis(schema, position, values)
                counts = count_rows([axis], [axis.slots(values)], rows.weight)
                seen = np.append(counts > 0, False)
                by_slot = np.eye(axis.n_slots + 1, axis.n_slots) - counts / counts.sum()
                self._indicators.append((axis, by_slot * seen[:, None]))
        width = len(self._scales) + sum(axis.n_slots for axis, _ in self._indicators)
        check_size(len(rows), width, bytes_per_cell=24)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        blocks = [scale(X[:, position]) for position, scale in self._scales.items()]
        blocks += [by_slot[axis.slots(X[:, axis.column])] for axis, by_slot in self._indicators]
        return np.column_stack(blocks or [np.zeros(len(X))])


class _Linear(TabularEstimator):
    """A linear model with an L2 penalty `l2` on standardised numbers and one-hot categories.

    Numbers are held to their training range, and missing values get a coefficient of their own.
    """

    l2: float

    def __init__(
        self,
        *,
        l2: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        **options: Unpack[TableOptions],
    ) -> None:
        self._store(locals())

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        if not self.l2 > 0:
            raise InputError(f"l2 must be above zero, not {self.l2!r}.")
        self.design_ = LinearDesign(self.schema_, rows)
        model = (
            Ridge(alpha=self.l2)
            if self.task_ == "regression"
            else LogisticRegression(C=1 / self.l2, max_iter=1000)
        )
        with threadpool_limits(self._threads()):
            self.model_ = model.fit(self.design_(rows.X), rows.y, sample_weight=rows.weight)
            self.additive_ = self._tabulated(rows)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self.design_(X) @ np.atleast_2d(self.model_.coef_).T + self.model_.intercept_

    def to_additive(self) -> AdditiveModel:
        """The lines as steps; `max_error` says how closely they follow."""
        check_is_fitted(self)
        return self.additive_


class LinearClassifier(Classifier, _Linear):
    __doc__ = _Linear.__doc__


class LinearRegressor(Regressor, _Linear):
    __doc__ = _Linear.__doc__
