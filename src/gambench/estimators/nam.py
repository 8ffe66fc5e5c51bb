"""Neural additive models (Agarwal et al., 2021)."""

from collections.abc import Sequence

from gambench.core.training_data import TrainingData
from gambench.estimators.additive import AdditiveEstimator
from gambench.estimators.network import NetworkEstimator
from gambench.estimators.parameters import parameters
from gambench.estimators.targets import Classifier, Regressor
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.nam import fit_nam


@parameters
class NAMEstimator(NetworkEstimator):
    """The parameters that the NAM and the multitask NAM share.

    Parameters
    ----------
    hidden_sizes : sequence of int
        The number of units in each layer of a column's network.
    unit : "relu" or "exu"
        The units of the first layer. The NAM paper uses ExU units with `hidden_sizes=(1024,)`.
    n_members : int
        The size of the ensemble. With several members, each sees seven eighths of the rows.
    feature_dropout : float
        The rate of dropout on whole columns.
    output_penalty : float
        The penalty on the mean square of each column's shape.
    """

    hidden_sizes: Sequence[int] = (64, 64, 32)
    unit: str = "relu"
    n_members: int = 4
    dropout: float = 0.0
    feature_dropout: float = 0.0
    weight_decay: float = 1e-6
    output_penalty: float = 1e-3
    learning_rate: float = 0.01
    batch_size: int = 1024
    max_steps: int = 10_000
    patience_steps: int = 1000
    compile: bool | str = "auto"


class _NAM(AdditiveEstimator, NAMEstimator):
    """What the classifier and the regressor share.

    Each column has a small network, trained on up to 255 bins, and the score is their sum. The
    tables of `to_additive()` are the model itself. The learning rate falls to a fifth after a third
    of the patience.

    References
    ----------
    Agarwal et al. (2021). Neural Additive Models: Interpretable Machine Learning with Neural Nets.
    """

    def _solve(self, data: TrainingData, runtime: Runtime) -> None:
        self.additive_, history = fit_nam(data, self.settings_, runtime)
        self._keep_history(history)


class NAMClassifier(Classifier, _NAM):
    """An ensemble of neural additive models, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = NAMClassifier(hidden_sizes=(16,), max_steps=50, random_state=0).fit(X, y)
    >>> model.predict_proba(X).shape
    (150, 3)
    """


class NAMRegressor(Regressor, _NAM):
    """An ensemble of neural additive models, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = NAMRegressor(hidden_sizes=(16,), max_steps=50, random_state=0).fit(X, y)
    >>> model.predict(X).shape
    (442,)
    """
