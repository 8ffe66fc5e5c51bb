"""NODE (Popov et al., 2020): the full-complexity model that NODE-GAM restricts."""

from typing import Any

from gambench.core.training_data import TrainingData
from gambench.errors import InputError
from gambench.estimators.base import Classifier, Regressor
from gambench.estimators.parameters import parameters
from gambench.estimators.torch_base import TorchEstimator
from gambench.nn.node import NODE, Architecture
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.trees import fit_trees


@parameters
class TreeEstimator(TorchEstimator):
    """The parameters that NODE and NODE-GAM share."""

    n_layers: int = 2
    n_trees: int = 200
    depth: int = 3
    extra_outputs: int = 0
    column_fraction: float = 0.5
    output_dropout: float = 0.0
    head: str = "linear"
    head_dropout: float | None = None
    l2_lambda: float = 0.0
    learning_rate: float = 0.01
    batch_size: int = 2048
    warmup_steps: int = 0
    decay_steps: int = 0
    patience_steps: int = 2000
    max_steps: int = 20_000
    quantile_noise: float = 1e-3
    compile: bool | str = "auto"

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        if self.head == "mean" and self.head_dropout:
            raise InputError("head='mean' has no weights to drop. Leave head_dropout out.")
        if self.head_dropout is None:
            settings["head_dropout"] = Architecture.head_dropout if self.head == "linear" else 0.0
        return settings


class _NODE(TreeEstimator):
    """What the classifier and the regressor share.

    Layers of differentiable oblivious trees, any of which may mix any columns. It is not additive,
    and shows what NODE-GAM gives up. The defaults are those of the NODE-GAM authors' package.

    Attributes
    ----------
    network_ : gambench.nn.node.NODE
        The trained torch module, whose inputs are the columns' normal scores.
    history_

    References
    ----------
    Popov, Morozov and Babenko (2020). Neural Oblivious Decision Ensembles for Deep Learning on
    Tabular Data.
    """

    def _solve(self, data: TrainingData, runtime: Runtime) -> None:
        self._keep_network(fit_trees(NODE, data, self.settings_, runtime))


class NODEClassifier(Classifier, _NODE):
    """Neural oblivious decision ensembles, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = NODEClassifier(n_trees=8, max_steps=30, random_state=0).fit(X, y)
    >>> model.predict_proba(X).shape
    (150, 3)
    """


class NODERegressor(Regressor, _NODE):
    """Neural oblivious decision ensembles, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = NODERegressor(n_trees=8, max_steps=30, random_state=0).fit(X, y)
    >>> model.predict(X).shape
    (442,)
    """
