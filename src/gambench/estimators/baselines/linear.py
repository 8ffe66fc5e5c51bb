"""Ridge and logistic regression."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

from gambench.additive.term import count_rows
from gambench.core.rows import Rows
from gambench.core.schema import Schema
from gambench.estimators.additive import TabulatedEstimator
from gambench.estimators.baselines.design import check_size, indicator_axes, standardisers
from gambench.estimators.parameters import parameters
from gambench.estimators.settings import check_settings, number
from gambench.estimators.targets import Classifier, Regressor


class LinearDesign:
    """Standardised numbers and centred indicators, so that all zeros is the average row."""

    def __init__(self, schema: Schema, rows: Rows) -> None:
        self._scales, self._indicators = standardisers(schema, rows), []
        for axis in indicator_axes(schema, rows):
            counts = count_rows([axis], [axis.slots(rows.X[:, axis.column])], rows.weight)
            seen = np.append(counts > 0, False)
            by_slot = np.eye(axis.n_slots + 1, axis.n_slots) - counts / counts.sum()
            self._indicators.append((axis, by_slot * seen[:, None]))
        width = len(self._scales) + sum(axis.n_slots for axis, _ in self._indicators)
        check_size(len(rows), width, bytes_per_cell=24)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        blocks = [scale(X[:, position]) for position, scale in self._scales.items()]
        blocks += [by_slot[axis.slots(X[:, axis.column])] for axis, by_slot in self._indicators]
        return np.column_stack(blocks or [np.zeros(len(X))])


@parameters
class _Linear(TabulatedEstimator):
    """The linear classifier and regressor.

    Numbers are held to their training range and standardised, categories are one-hot, and missing
    values get a coefficient of their own. `to_additive` gives the lines as steps.

    Parameters
    ----------
    l2 : float
        The penalty on the squares of the coefficients, above zero.

    Attributes
    ----------
    model_ : LogisticRegression or Ridge
        scikit-learn's fitted model.
    """

    l2: float = 1.0

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        check_settings(vars(self), {"l2": number(lambda v: v > 0, "above zero")})
        self.design_ = LinearDesign(self.schema_, rows)
        logistic = LogisticRegression(C=1 / self.l2, max_iter=1000)
        model = logistic if rows.has_classes else Ridge(alpha=self.l2)
        with threadpool_limits(self._threads()):
            self.model_ = model.fit(self.design_(rows.X), rows.y, sample_weight=rows.weight)
            self.additive_ = self._tabulated(rows)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self.design_(X) @ np.atleast_2d(self.model_.coef_).T + self.model_.intercept_


class LinearClassifier(Classifier, _Linear):
    """A linear model with an L2 penalty, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gambench.estimators.baselines.linear import LinearClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LinearClassifier().fit(X, y)
    >>> model.predict(X[[0, 99, 100]])
    array([0, 1, 2])
    """


class LinearRegressor(Regressor, _Linear):
    """A linear model with an L2 penalty, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from gambench.estimators.baselines.linear import LinearRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = LinearRegressor().fit(X, y)
    >>> model.score(X, y) > 0.3
    True
    """
