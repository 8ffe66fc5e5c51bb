"""Links: how a model's additive score becomes what it predicts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True)
class Link(ABC):
    """The function between a prediction and the score that a model's terms add up to.

    A subclass gives a `name` and `inverse`. Two links of one class are equal. A model with a link
    of your own predicts, plots and gives its scores as SQL, but cannot be saved as JSON.

    Attributes
    ----------
    name : str
        What the link is called in messages.
    score_name : str, default="score"
        What a score is, for the axes of plots, such as "log-odds".

    Examples
    --------
    >>> class SquareRoot(Link):
    ...     name = "square root"
    ...
    ...     def inverse(self, scores):
    ...         return scores**2
    >>> SquareRoot().predict(np.array([3.0]), classes=None)
    array([9.])
    """

    name: ClassVar[str]
    score_name: ClassVar[str] = "score"

    @abstractmethod
    def inverse(self, scores: np.ndarray) -> np.ndarray:
        """The target's expected value, in the shape of `scores`.

        Parameters
        ----------
        scores : ndarray of shape (n_rows,), or (n_rows, n_classes) for more than two classes
            With two classes, a score is that of the second.
        """

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The probability of each class, `(n_rows, n_classes)`, where `inverse` is a probability.

        Parameters
        ----------
        scores : ndarray
            As for `inverse`.
        """
        expected = self.inverse(scores)
        return np.column_stack([1 - expected, expected]) if scores.ndim == 1 else expected

    def predict(self, scores: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
        """Each row's expected value, or its likeliest class.

        Parameters
        ----------
        scores : ndarray
            As for `inverse`.
        classes : ndarray or None
            The labels, or None for a quantity.
        """
        return self.inverse(scores) if classes is None else classes[self._likeliest(scores)]

    def suits(self, n_classes: int) -> bool:
        """Whether a model with this link may have so many classes.

        Parameters
        ----------
        n_classes : int
            It is 0 for a quantity.
        """
        return True

    def _likeliest(self, scores: np.ndarray) -> np.ndarray:
        return self.probabilities(scores).argmax(axis=1)


class Identity(Link):
    """The score is the prediction."""

    name = "identity"
    score_name = "prediction"

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def suits(self, n_classes: int) -> bool:
        return n_classes == 0


class Logit(Link):
    """The score is the log-odds of the second of two classes, or of a share between 0 and 1."""

    name = "logit"
    score_name = "log-odds"

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        return self.probabilities(scores)[..., 1]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        # Taking one probability from 1 would lose the digits of the other where it is tiny.
        return Softmax().inverse(np.stack([np.zeros_like(scores), scores], axis=-1))

    def suits(self, n_classes: int) -> bool:
        return n_classes in (0, 2)

    def _likeliest(self, scores: np.ndarray) -> np.ndarray:
        return (scores > 0).astype(int)


class Softmax(Link):
    """One score a class: its log-probability, up to a constant in each row."""

    name = "softmax"

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def suits(self, n_classes: int) -> bool:
        return n_classes > 2

    def _likeliest(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1)


def class_scores(log_probabilities: np.ndarray) -> np.ndarray:
    """`(n_rows, n_classes) -> (n_rows, n_outputs)`: the scores of `Logit`, or of `Softmax`."""
    return np.diff(log_probabilities) if log_probabilities.shape[-1] == 2 else log_probabilities
