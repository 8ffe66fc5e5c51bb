"""What the estimators that train a network by gradient descent share."""

import numpy as np

from gambench.estimators.torch_base import TorchEstimator
from gambench.nn.solvers.fitting import FittedNetwork
from gambench.nn.training import Validation


class NetworkEstimator(TorchEstimator):
    """A subclass declares those of these parameters that it has, with its own defaults.

    Parameters
    ----------
    learning_rate : float
        The size of the optimiser's steps.
    batch_size : int
        The number of rows in a step.
    max_steps : int
        The most steps to train for.
    patience_steps : int
        Training stops after this many steps without a lower validation error, counted from the end
        of any annealing.
    dropout : float
        The rate of dropout on hidden units.
    weight_decay : float
        The penalty on the squares of the weights.
    compile : "auto" or bool
        Whether to use `torch.compile`. "auto" does so only for NODE and NODE-GAM on a CPU, when the
        fit is long enough to repay it. On a GPU, True also replays a network's steps as CUDA
        graphs. Without a C++ compiler the same code runs uncompiled.

    Attributes
    ----------
    history_ : list of (step, learning_rate, error)
        The validation error every 100 steps: one less the AUC for two classes, and otherwise the
        log-loss, or the mean squared error of the standardised target.
    """

    def _keep_history(self, history: list[Validation]) -> None:
        self.history_, self.n_steps_ = history, history[-1].step if history else 0

    def _keep_network(self, fitted: FittedNetwork) -> None:
        self._fitted, self.network_ = fitted, fitted.network
        self._keep_history(fitted.history)
        if "compile" in self.settings_:
            self.settings_["compile"] = fitted.compiled

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._fitted.scores(X, self._threads())
