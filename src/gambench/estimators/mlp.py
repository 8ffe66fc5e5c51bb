"""A multilayer perceptron: the neural black box that NAM is measured against."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gambench.core.memory import require_memory
from gambench.core.training_data import TrainingData
from gambench.estimators.network import NetworkEstimator
from gambench.estimators.parameters import parameters
from gambench.estimators.targets import Classifier, Regressor
from gambench.nn.mlp import MLP
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.fitting import fit_network


@parameters
class _MLP(NetworkEstimator):
    """What the classifier and the regressor share.

    Layers of ReLU units on the inputs that NODE has. It is not additive. The learning rate falls to
    a fifth after a third of the patience.

    Parameters
    ----------
    hidden_sizes : sequence of int
        The number of units in each layer.

    Attributes
    ----------
    network_ : gambench.nn.mlp.MLP
        The trained torch module, whose inputs are the columns' normal scores.
    """

    hidden_sizes: Sequence[int] = (100, 100, 100)
    dropout: float = 0.1
    weight_decay: float = 1e-5
    learning_rate: float = 0.003
    batch_size: int = 256
    max_steps: int = 20_000
    patience_steps: int = 2000

    def _solve(self, data: TrainingData, runtime: Runtime) -> None:
        X = data.rows.X
        sizes = np.array([X.shape[1], *self.hidden_sizes], dtype=float)
        require_memory(
            24 * X.size + 64 * sizes[:-1] @ sizes[1:],
            f"An MLP on {len(X):,} rows and {X.shape[1]:,} columns",
            "Use smaller layers or fewer rows.",
        )
        build = partial(MLP, hidden_sizes=self.hidden_sizes, dropout=self.dropout)
        self._keep_network(fit_network(build, data, self.settings_, runtime))


class MLPClassifier(Classifier, _MLP):
    """A multilayer perceptron, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = MLPClassifier(hidden_sizes=(16,), max_steps=50, random_state=0).fit(X, y)
    >>> model.predict_proba(X).shape
    (150, 3)
    """


class MLPRegressor(Regressor, _MLP):
    """A multilayer perceptron, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = MLPRegressor(hidden_sizes=(16,), max_steps=50, random_state=0).fit(X, y)
    >>> model.predict(X).shape
    (442,)
    """
