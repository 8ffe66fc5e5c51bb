"""Losses: everything that a solver needs to know about the target.

Scores are tensors `(n_members, n_outputs, n_rows)`, with a member for each bag or network, and
the target is `(n_rows,)`, so the two broadcast. Importing this module does not import torch.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from gambench.core.links import Identity, Link, Logit, Softmax
from gambench.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor


class Loss(ABC):
    """What a solver minimises.

    A subclass sets `link`, and writes `value`, `derivatives` and `best_constant`. The rest has
    defaults that suit most losses. Give an instance to `GridGAMRegressor(loss=...)`, or add the
    class to `REGRESSION_LOSSES` to choose it by name.

    Attributes
    ----------
    link : Link
        Turns a score into a prediction.
    n_outputs : int, default=1
        The number of scores of a row.
    is_quadratic : bool, default=False
        Whether the curvature is the same at every score. If not, Newton steps are kept short.
    clips_outliers : bool, default=False
        Whether a few far targets would outweigh all others. They are then warned of and cut back.
    starts_at_zero : bool, default=False
        Whether the grid solver starts from scores of zero, and not from `best_constant`.
    error_factor : float, default=1
        The error that is reported, and that networks minimise, is this times the mean `value`.

    Examples
    --------
    >>> from gambench import GridGAMRegressor
    >>> class Log(Link):
    ...     name = "log"
    ...
    ...     def inverse(self, scores):
    ...         return np.exp(scores)
    >>> class Poisson(Loss):
    ...     link = Log()
    ...
    ...     def value(self, scores, y):
    ...         return scores.exp() - y * scores
    ...
    ...     def derivatives(self, scores, y):
    ...         return scores.exp() - y, scores.exp()
    ...
    ...     def best_constant(self, y, weight):
    ...         return np.log([np.average(y, weights=weight)])
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(0, 2, (500, 1))
    >>> claims = rng.poisson(np.exp(X[:, 0]))
    >>> model = GridGAMRegressor(loss=Poisson(), random_state=0).fit(X, claims)
    >>> model.predict([[1.0]]).round()
    array([3.])
    """

    link: Link
    n_outputs: int = 1
    is_quadratic: bool = False
    clips_outliers: bool = False
    starts_at_zero: bool = False
    error_factor: float = 1.0

    @abstractmethod
    def value(self, scores: Tensor, y: Tensor) -> Tensor:
        """Each row's loss, `(n_members, 1, n_rows)`: a negative log-likelihood, up to a constant.

        Parameters
        ----------
        scores : Tensor of shape (n_members, n_outputs, n_rows)
            The sums of the terms, before the link.
        y : Tensor of shape (n_rows,)
            The target, standardised if `standardises_target`. A class is its position.
        """

    @abstractmethod
    def derivatives(self, scores: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """The slope and the curvature of `value`, as new tensors in the shape of `scores`.

        Where the second derivative is zero or negative, give a positive stand-in, such as its
        expected value. A constant curvature may have the shape `(1, 1, 1)`.

        Parameters
        ----------
        scores, y : Tensor
            As for `value`.
        """

    @abstractmethod
    def best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The scores `(n_outputs,)` of a model without columns. Training starts near them.

        Parameters
        ----------
        y, weight : ndarray of shape (n_rows,)
            The target in its own units, and the rows' weights.
        """

    @property
    def standardises_target(self) -> bool:
        """Whether solvers see the target less `best_constant`, over its root mean square.

        Their settings suit scores of about 1. By default this holds where scores have the
        target's units, so a threshold inside such a loss is in standard deviations.
        """
        return self.link == Identity()

    def check_target(self, y: np.ndarray) -> None:
        """Raise an `InputError` if the loss is not defined for some of `y`.

        Parameters
        ----------
        y : ndarray of shape (n_rows,)
            Finite numbers, all of which pass by default.
        """
        return

    def dispersion(self, scores: Tensor, y: Tensor) -> Tensor | None:
        """Each row's estimate of the factor that `value` must be divided by to be a likelihood.

        The more noise it shows, the more the grid solver smooths. None, the default, fixes it at 1.

        Parameters
        ----------
        scores, y : Tensor
            As for `value`.
        """
        return None

    def curvature_along(
        self, change: Tensor, scores: Tensor, curvature: Tensor, weight: Tensor
    ) -> Tensor:
        """Parts that add up to the second derivative of the weighted loss along `change`.

        Only a loss that ties a row's outputs together needs its own.

        Parameters
        ----------
        change, scores : Tensor of shape (n_members, n_outputs, n_rows)
            A direction, and where it starts.
        curvature, weight : Tensor
            The curvature at `scores` times the rows' weights, and those weights.
        """
        return change.square() * curvature

    def unscaled(self, error: float, scale: float) -> float:
        """An error on the standardised target, in the target's own units if the loss has any.

        Parameters
        ----------
        error, scale : float
            The error, and what the target was divided by.
        """
        return error

    def mean_error(self, scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
        """The weighted mean of `value` over rows and members, times `error_factor`.

        Parameters
        ----------
        scores, y : Tensor
            As for `value`.
        weight : Tensor of shape (n_members, n_rows) or (n_rows,)
            Weights whose mean is 1.
        """
        return (self.value(scores, y)[:, 0] * weight).mean() * self.error_factor

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({settings})"


class SquaredError(Loss):
    """Half the squared error, for a quantity. The error that is reported is the whole of it."""

    link = Identity()
    is_quadratic = True
    clips_outliers = True
    error_factor = 2.0

    def value(self, scores: Tensor, y: Tensor) -> Tensor:
        return (scores - y).square() / 2

    def derivatives(self, scores: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return scores - y, scores.new_ones(1, 1, 1)

    def best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.array([np.average(y, weights=weight)])

    def dispersion(self, scores: Tensor, y: Tensor) -> Tensor:
        return (scores - y).square()

    def unscaled(self, error: float, scale: float) -> float:
        return error * scale**2


class BinaryLogLoss(Loss):
    """The log-loss of two classes, on the log-odds of the second."""

    link = Logit()
    starts_at_zero = True

    def value(self, scores: Tensor, y: Tensor) -> Tensor:
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(scores, y.expand_as(scores), reduction="none")

    def derivatives(self, scores: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        chance = scores.sigmoid()
        return chance - y, chance * (1 - chance)

    def best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.diff(_log_counts(y, weight, 2))


class MultinomialLogLoss(Loss):
    """The log-loss of several classes, on one score a class.

    Parameters
    ----------
    n_outputs : int
        The number of classes.
    """

    link = Softmax()
    starts_at_zero = True

    def __init__(self, n_outputs: int) -> None:
        self.n_outputs = n_outputs

    def value(self, scores: Tensor, y: Tensor) -> Tensor:
        return -scores.log_softmax(1).gather(1, y.long().expand(len(scores), 1, -1))

    def derivatives(self, scores: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        chance = scores.softmax(1)
        classes = y.new_ones(self.n_outputs, 1).cumsum(0) - 1
        return chance - (y == classes).to(chance.dtype), chance * (1 - chance)

    def best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        logs = _log_counts(y, weight, self.n_outputs)
        return logs - logs.mean()

    def curvature_along(
        self, change: Tensor, scores: Tensor, curvature: Tensor, weight: Tensor
    ) -> Tensor:
        chance = scores.softmax(1)
        return (change - (chance * change).sum(1, keepdim=True)).square() * (chance * weight)


#: The names that a regressor's `loss` may be.
REGRESSION_LOSSES: dict[str, type[Loss]] = {"squared_error": SquaredError}


def regression_loss(choice: str | Loss) -> Loss:
    """The loss that a regressor's `loss` parameter stands for."""
    if isinstance(choice, Loss):
        if isinstance(choice, BinaryLogLoss):
            raise InputError(f"{choice!r} is for two classes. Use a classifier.")
        if not hasattr(choice, "link"):
            raise InputError(f"{choice!r} has no link. Give its class one: link = Identity().")
        if choice.n_outputs != 1:
            raise InputError(f"A regressor needs a loss of one score a row, not {choice!r}.")
        return choice
    if isinstance(choice, str) and choice in REGRESSION_LOSSES:
        return REGRESSION_LOSSES[choice]()
    names = ", ".join(map(repr, REGRESSION_LOSSES))
    raise InputError(f"loss must be {names} or an instance of a Loss, not {choice!r}.")


def log_loss(n_classes: int) -> Loss:
    """The loss of a classifier."""
    return BinaryLogLoss() if n_classes == 2 else MultinomialLogLoss(n_classes)


def _log_counts(y: np.ndarray, weight: np.ndarray, n_classes: int) -> np.ndarray:
    # Half a row more keeps the score of an absent class finite.
    return np.log(np.bincount(y, weight / weight.mean(), n_classes) + 0.5)
