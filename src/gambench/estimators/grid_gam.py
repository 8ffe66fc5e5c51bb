"""The grid GAM: gambench's own fast additive model."""

from collections.abc import Mapping

import torch

from gambench.core.losses import Loss
from gambench.core.training_data import TrainingData
from gambench.estimators.additive import AdditiveEstimator
from gambench.estimators.constraints import Interactions, chosen_pairs, directions
from gambench.estimators.parameters import parameters
from gambench.estimators.targets import Classifier, Regressor
from gambench.estimators.torch_base import TorchEstimator
from gambench.grid.solver import fit_grid
from gambench.nn.compiled import compiling
from gambench.nn.runtime import Runtime, cpu_threads

# On less work than this, a thread spends longer waiting for the others than it saves.
_VALUES_PER_THREAD = 100_000


@parameters
class _GridGAM(AdditiveEstimator, TorchEstimator):
    """What the classifier and the regressor share.

    The score is an intercept plus tables of one or two columns. Eight bags each learn from the data
    how smooth every term should be, so there is little to tune, and the model is their mean. The
    tables of `to_additive()` are the model itself.

    A number gets 256 bins, rising to 1,024 at 100,000 rows, and 63 in a pair. Pairs are sought
    among the 2,048 columns with the largest main effects. A fit needs about 8 bytes per row and
    term, and 256 per row and score.

    Parameters
    ----------
    interactions : "auto", int or list of pairs
        "auto" keeps the pairs of columns that the data support: at most five per column and 200 in
        all, and fewer past five classes. A number gives that many of the best, so 0 is a plain
        GAM. A list, such as `[("age", "dose")]`, gives exactly those.
    monotone_constraints : dict or None
        With `{"dose": 1, "age": -1}`, the whole score never falls with `dose` and never rises with
        `age`. Missing values stand outside the order. Not for categories or more than two classes.
    n_trees : int
        The most soft steps in a main effect.
    max_steps : int
        The most steps for the main effects, and again for the pairs. Neither this nor `n_trees`
        limits the second, boosted fit that a table of up to 3,000 rows gets.
    compile : "auto" or bool
        True uses `torch.compile`. A fit takes too few steps for "auto" to choose that.
    device : str
        "auto" is the CPU. "cuda" or "cuda:1" names a GPU, which must work. The fitted model is
        always on the CPU.

    Attributes
    ----------
    held_out_error_ : float
        The log-loss or mean squared error of the bags on the rows that they left out, or on
        `X_val`. With another `loss`, it is that loss's mean.
    """

    interactions: Interactions = "auto"
    monotone_constraints: Mapping[str | int, int] | None = None
    n_trees: int = 64
    max_steps: int = 60
    compile: bool | str = "auto"

    def _resolve_device(self) -> torch.device:
        # The fit is thousands of small operations, and no GPU has been measured on it.
        return torch.device("cpu") if self.device == "auto" else super()._resolve_device()

    def _solve(self, data: TrainingData, runtime: Runtime) -> None:
        threads = min(runtime.threads, 1 + data.rows.X.size * self.n_outputs_ // _VALUES_PER_THREAD)
        with cpu_threads(threads), compiling(self.compile is True):
            self.additive_, self.n_steps_, self.held_out_error_ = fit_grid(
                data,
                runtime,
                pairs=chosen_pairs(self.interactions, self.schema_),
                signs=directions(self.monotone_constraints, self.schema_, self.n_outputs_),
                n_trees=self.n_trees,
                max_steps=self.max_steps,
            )


class GridGAMClassifier(Classifier, _GridGAM):
    """A fast generalised additive model with pairs, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = GridGAMClassifier(interactions=0, random_state=0).fit(X, y)
    >>> model.predict(X.iloc[[0, 60, 120]])
    array([0, 1, 2])
    """


@parameters
class GridGAMRegressor(Regressor, _GridGAM):
    """A fast generalised additive model with pairs, for a quantity.

    Parameters
    ----------
    loss : str or Loss, default='squared_error'
        What training minimises: "squared_error", or an instance of your own subclass of
        `gambench.core.losses.Loss`. Predictions are the scores through the loss's link.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = GridGAMRegressor(interactions=0, monotone_constraints={"bmi": 1}, random_state=0)
    >>> sorted(model.fit(X, y).to_additive().importances().index[:2])
    ['bmi', 's5']
    """

    loss: str | Loss = "squared_error"
