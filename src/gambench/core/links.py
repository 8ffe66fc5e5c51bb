"""Links: how a model's additive score becomes what it predicts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True)
class Link(ABC):
    """The function between a prediction and the score that a model's terms add up to.

    A subclass gives a `name` and `inverse`. Two links of one class are equal.

    Attributes
    ----------
    name : str
        What the link is called in messages and in saved models.
    score_name : str
        What a score is, for the axes of plots, such as "log-odds".

    Examples
    --------
    >>> class Square(Link):
    ...     name = "square root"
    ...
    ...     def inverse(self, scores):
    ...         return scores**2
    >>> Square().inverse(np.array([3.0]))
    array([9.])
    """

    name: ClassVar[str]
    score_name: ClassVar[str] = "score"

    @abstractmethod
    def inverse(self, scores: np.ndarray) -> np.ndarray:
        """Scores -> the target's expected value, in the same shape."""

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Scores -> `(n_rows, n_classes)`, if the inverse is a probability.

        One score a row, `(n_rows,)`, is that of the second of two classes.
        """
        expected = self.inverse(scores)
        return np.column_stack([1 - expected, expected]) if scores.ndim == 1 else expected


class Identity(Link):
    """The score is the prediction."""

    name = "identity"

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        """`(n_rows,)` -> the same scores."""
        return scores


class Logit(Link):
    """The score is the log-odds of the second of two classes."""

    name = "logit"
    score_name = "log-odds"

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        """`(n_rows,)` -> the probability of the second class, `(n_rows,)`."""
        return self.probabilities(scores)[..., 1]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """`(n_rows,) -> (n_rows, 2)`."""
        # Taking one probability from 1 would lose the digits of the other where it is tiny.
        return Softmax().inverse(np.stack([np.zeros_like(scores), scores], axis=-1))


class Softmax(Link):
    """One score a class: its log-probability, up to a constant in each row."""

    name = "softmax"
    score_name = "class score"

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        """`(n_rows, n_classes)` -> probabilities of the same shape."""
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)
