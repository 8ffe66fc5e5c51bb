"""The function behind a synthetic table, as a model that explanations can be scored against."""

from itertools import combinations

import numpy as np
import pandas as pd

from gambench.core.cards import resolve
from gambench.core.rows import Rows
from gambench.errors import InputError
from gambench.estimators.additive import TabulatedEstimator
from gambench.estimators.parameters import parameters
from gambench.estimators.targets import Classifier, Regressor

_PROBE_ROWS = 5000
_MOST_UNEXPLAINED = 0.05  # Of the function's variance.


@parameters
class _Truth(TabulatedEstimator):
    """The classifier and regressor of a known function.

    It learns nothing from the target. Its tables are centred and purified over the training rows,
    as those of every other model are.

    Parameters
    ----------
    function : str
        The dotted path of a function from a frame of numbers and text categories to each row's
        mean, or its log-odds. It must be a sum of main effects and pairs.
    """

    function: str = ""

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        if not self.function:
            raise InputError(
                "Name the function that drew this data set, in the setting 'function'."
            )
        if self.n_outputs_ > 1:
            raise InputError("A true function can be given for regression and for two classes.")
        pairs = self._pairs(rows.X)
        self.additive_ = self._tabulated(rows, pairs)
        true = self._scores(rows.X)
        if np.var(self.additive_.scores(rows.X) - true) > _MOST_UNEXPLAINED * true.var():
            raise InputError(f"{self.function} is not a sum of main effects and pairs.")

    def _scores(self, X: np.ndarray) -> np.ndarray:
        frame = pd.DataFrame(X, columns=[column.name for column in self.schema_.columns])
        for column in self.schema_.columns:
            if column.categories:
                frame[column.name] = frame[column.name].map(dict(enumerate(column.categories)))
        return np.asarray(resolve(self.function)(frame), dtype=np.float64).reshape(len(X), 1)

    def _pairs(self, X: np.ndarray) -> list[tuple[int, int]]:
        """Two columns interact if changing both is not the sum of changing each."""
        own, others = (X[at] for at in self._rng().integers(len(X), size=(2, _PROBE_ROWS)))

        def changed(*columns: int) -> np.ndarray:
            rows = own.copy()
            rows[:, columns] = others[:, columns]
            return self._scores(rows)

        base, alone = changed(), [changed(column) for column in range(X.shape[1])]
        return [
            (a, b)
            for a, b in combinations(range(X.shape[1]), 2)
            if np.abs(changed(a, b) - alone[a] - alone[b] + base).max() > 1e-6 * base.std()
        ]


class TruthClassifier(Classifier, _Truth):
    """The true log-odds of two classes, as a model that explanations are scored against.

    Examples
    --------
    >>> from gambench.data.synthetic import pairs_table
    >>> from gambench.estimators.truth import TruthClassifier
    >>> X = pairs_table("binary", n_rows=500)
    >>> y = X.pop("y")
    >>> truth = TruthClassifier(function="gambench.data.synthetic.pairs_score").fit(X, y)
    >>> truth.to_additive().term_names[-3:]
    ('smooth & slope', 'stepped & kind', 'left & right')
    """


class TruthRegressor(Regressor, _Truth):
    """The true mean of a quantity, as a model that explanations are scored against.

    Examples
    --------
    >>> from gambench.data.synthetic import pairs_table
    >>> from gambench.estimators.truth import TruthRegressor
    >>> X = pairs_table("regression", n_rows=500)
    >>> y = X.pop("y")
    >>> truth = TruthRegressor(function="gambench.data.synthetic.pairs_score").fit(X, y)
    >>> truth.to_additive().term_names[-3:]
    ('smooth & slope', 'stepped & kind', 'left & right')
    """
