"""NODE (Popov et al., 2020): the full-complexity model that NODE-GAM restricts."""

from typing import Any

from gambench.core.training_data import TrainingData
from gambench.errors import InputError
from gambench.estimators.network import NetworkEstimator
from gambench.estimators.parameters import parameters
from gambench.estimators.targets import Classifier, Regressor
from gambench.nn.node import NODE, Architecture
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.trees import fit_trees


@parameters
class TreeEstimator(NetworkEstimator):
    """The parameters that NODE and NODE-GAM share.

    Parameters
    ----------
    n_layers : int
        The number of layers of trees.
    n_trees : int
        The number of trees in each layer.
    depth : int
        The depth of each tree, from 1 to 10.
    extra_outputs : int
        The outputs that each tree has beyond one for each score.
    column_fraction : float
        The share of the inputs that a tree may choose from.
    output_dropout : float
        The rate of dropout on the trees' outputs.
    head : "linear" or "mean"
        How the trees' outputs become scores: by learnt weights, or as the mean of their first ones.
    head_dropout : float or None
        The rate of dropout on the weights of a linear head. None is 0.3. A mean has no weights.
    l2_lambda : float
        The penalty on the mean square of the trees' outputs.
    warmup_steps : int
        The steps over which the learning rate rises from zero.
    decay_steps : int
        The learning rate falls to a fifth after this many steps without progress. 0 is never.
    quantile_noise : float
        The jitter that breaks ties before a column is turned into normal scores, in standard
        deviations.
    """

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
    and shows what NODE-GAM gives up. The defaults are those of the NODE-GAM authors' package. A
    missing value in a column that had none in training is read as its median.

    Attributes
    ----------
    network_ : gambench.nn.node.NODE
        The trained torch module, whose inputs are the columns' normal scores.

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
