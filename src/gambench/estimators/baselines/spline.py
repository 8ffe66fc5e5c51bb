"""pyGAM's penalised splines."""

import warnings
from typing import Any

import numpy as np
import pygam
from pygam.terms import TermList
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from gambench.core.rows import Rows
from gambench.core.schema import Schema
from gambench.errors import InputError
from gambench.estimators.additive import TabulatedEstimator
from gambench.estimators.baselines.design import check_size, indicator_axes, standardisers
from gambench.estimators.parameters import parameters
from gambench.estimators.settings import check_settings, whole
from gambench.estimators.targets import Classifier, Regressor

_FEWEST_SPLINES = 4
_MOST_COEFFICIENTS = 5_000  # pyGAM's time grows with their cube.
_BYTES_PER_CELL = 56  # pyGAM holds about seven dense copies of the design.


class SplineDesign:
    """One input per pyGAM term: standardised numbers, then factors (categories, missingness)."""

    def __init__(self, schema: Schema, rows: Rows) -> None:
        self.scales = standardisers(schema, rows)
        missing = np.isnan(rows.X).any(axis=0).tolist()
        self.factors = [(a, a.n_bins + missing[a.column]) for a in indicator_axes(schema, rows)]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """NaN marks where a term has nothing to say: an unseen level, or a missing number."""
        inputs = [np.where(np.isnan(X[:, i]), np.nan, s(X[:, i])) for i, s in self.scales.items()]
        for axis, n_levels in self.factors:
            slots = axis.slots(X[:, axis.column])
            inputs.append(np.where(slots < n_levels, slots, np.nan))
        return np.column_stack(inputs or [np.zeros(len(X))])


@parameters
class _Spline(TabulatedEstimator):
    """The spline classifier and regressor.

    The defaults are the NODE-GAM paper's. Several classes are fitted each against the rest, then
    joined by a multinomial regression. `to_additive` gives the curves as steps.

    Parameters
    ----------
    n_splines : int
        The basis functions of a column, at least 4. Small tables get fewer, and more than 5,000
        coefficients in all are refused.
    n_penalties : int
        pyGAM's own criterion chooses one penalty for all terms, from so many between 1e-3 and 1e3.
        One alone is 1.
    max_iter : int
        The most iterations of each fit.

    Attributes
    ----------
    terms_ : pygam.terms.TermList
        A spline for each number, and a factor for categories and for missing values.
    coef_ : ndarray of shape (n_coefficients, n_outputs)
        Their coefficients.
    """

    n_splines: int = 50
    n_penalties: int = 15
    max_iter: int = 500

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        check_settings(vars(self), {"n_splines": whole(_FEWEST_SPLINES), "n_penalties": whole(1)})
        self.design_ = SplineDesign(self.schema_, rows)
        inputs = self.design_(rows.X)
        weight = rows.weight / rows.weight.mean()
        if self.n_outputs_ > 1:
            targets = [rows.y == label for label in range(self.n_outputs_)]
        else:
            targets = [rows.y]
        with threadpool_limits(self._threads()):
            gams = [self._search(np.nan_to_num(inputs), y.astype(float), weight) for y in targets]
            self.terms_ = gams[0].terms
            self.coef_ = np.column_stack([gam.coef_ for gam in gams])
            self.intercept_ = self.coef_[-1].copy()
            self.means_ = [np.average(part, 0, weight) for part in self._parts(inputs)]
            if self.n_outputs_ > 1:
                self._join_classes(rows)
            self.additive_ = self._tabulated(rows)

    def _terms(self, inputs: np.ndarray) -> TermList:
        n_numbers = len(self.design_.scales)
        n_levels = sum(count for _, count in self.design_.factors)
        curved = [len(np.unique(values)) > 2 for values in inputs.T]
        room = (len(inputs) // 2 - n_levels) // max(1, sum(curved[:n_numbers]))
        n_splines = min(self.n_splines, max(_FEWEST_SPLINES, room))
        width = n_levels + sum(n_splines if bends else 1 for bends in curved[:n_numbers])
        if width > _MOST_COEFFICIENTS:
            raise InputError(
                f"These splines need {width:,} coefficients and the limit is "
                f"{_MOST_COEFFICIENTS:,}. Lower n_splines, or use fewer columns."
            )
        check_size(len(inputs) + 2 * width, width, _BYTES_PER_CELL)
        terms = [
            pygam.s(i, n_splines=n_splines) if curved[i] else pygam.l(i) for i in range(n_numbers)
        ]
        terms += [pygam.f(n_numbers + i) for i in range(len(self.design_.factors))]
        return TermList(*(terms or [pygam.l(0)]))

    def _search(self, inputs: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Any:
        family = pygam.LogisticGAM if is_classifier(self) else pygam.LinearGAM
        gam = family(self._terms(inputs), max_iter=self.max_iter)
        # Each fit starts from the last, so the stiffest, which converges most surely, goes first.
        penalties = np.logspace(3, -3, self.n_penalties) if self.n_penalties > 1 else [1.0, 1.0]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            gam.gridsearch(inputs, y, weights=weight, lam=penalties, progress=False)
        # When every candidate fails, pyGAM returns an unfitted model and raises nothing.
        if not hasattr(gam, "coef_") or not np.isfinite(gam.coef_).all():
            raise InputError("pyGAM converged for no penalty; the classes may be separable.")
        return gam

    def _join_classes(self, rows: Rows) -> None:
        """Log-odds against the rest are not softmax inputs. A linear map of them stays additive."""
        joint = LogisticRegression(max_iter=1000)
        joint.fit(self._scores(rows.X), rows.y, sample_weight=rows.weight / rows.weight.mean())
        self.coef_ = self.coef_ @ joint.coef_.T
        self.means_ = [mean @ joint.coef_.T for mean in self.means_]
        self.intercept_ = self.intercept_ @ joint.coef_.T + joint.intercept_

    def _parts(self, inputs: np.ndarray) -> list[np.ndarray]:
        """Each term's scores, `(n_rows, n_outputs)`, with zero in place of a NaN input."""
        filled = np.nan_to_num(inputs)
        return [
            self.terms_[i].build_columns(filled) @ self.coef_[self.terms_.get_coef_indices(i)]
            for i in range(inputs.shape[1])
        ]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        total = np.tile(self.intercept_, (len(X), 1))
        if not len(X):
            return total
        inputs = self.design_(X)
        unknown = np.isnan(inputs)
        # A number that was ever missing was fitted as its mean there, beside its own factor.
        factored = {axis.column for axis, _ in self.design_.factors}
        filled = [i for i, column in enumerate(self.design_.scales) if column in factored]
        unknown[:, filled] = False
        for part, mean, rows in zip(self._parts(inputs), self.means_, unknown.T, strict=True):
            total += np.where(rows[:, None], mean, part)
        return total


class SplineClassifier(Classifier, _Spline):
    """pyGAM's penalised cubic splines, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gambench.estimators.baselines.spline import SplineClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SplineClassifier(n_splines=5, n_penalties=1).fit(X, y)
    >>> model.predict(X[[0, 99, 100]])
    array([0, 1, 2])
    """


class SplineRegressor(Regressor, _Spline):
    """pyGAM's penalised cubic splines, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from gambench.estimators.baselines.spline import SplineRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = SplineRegressor(n_splines=5, n_penalties=1).fit(X, y)
    >>> model.score(X, y) > 0.3
    True
    """
