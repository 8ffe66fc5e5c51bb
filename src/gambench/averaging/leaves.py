"""Conjugate models of the target within one leaf.

A leaf is known by its `sums`, `(n_sums, ...)`, which add up over its rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

_NOISE_ROWS = 4.0  # The guess at the noise counts for so many rows.


@dataclass(frozen=True)
class Dirichlet:
    """Class probabilities with prior counts `alpha`. The sums are the weight of each class."""

    alpha: np.ndarray

    def row_sums(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return weight * (y == np.arange(len(self.alpha))[:, None])

    def size(self, sums: np.ndarray) -> np.ndarray:
        return sums.sum(axis=0)

    def impurity(self, sums: np.ndarray) -> np.ndarray:
        """Entropy times size."""
        sums = sums.clip(0)
        return special.entr(sums).sum(axis=0) - special.entr(sums.sum(axis=0))

    def log_likelihood(self, sums: np.ndarray) -> np.ndarray:
        """Of the rows of each leaf, with its parameters integrated out."""
        return _log_beta(sums + self.alpha[:, None]) - _log_beta(self.alpha)

    def mean(self, sums: np.ndarray) -> np.ndarray:
        """`(n_leaves, n_classes)`."""
        counts = sums.T + self.alpha
        return counts / counts.sum(axis=1, keepdims=True)

    def beta(self, sums: np.ndarray, label: int) -> tuple[np.ndarray, np.ndarray]:
        """The parameters of the posterior of one class's probability."""
        counts = sums + self.alpha[:, None]
        return counts[label], np.delete(counts, label, axis=0).sum(axis=0)


@dataclass(frozen=True)
class NormalInverseGamma:
    """A mean and a variance for each leaf, of `z = (y - centre) / scale`.

    The variance is expected near `noise`. The mean is normal about 0 with that variance over
    `noise`, which spreads the leaves about as widely as the target. The sums are of 1, z and z².
    """

    centre: float
    scale: float
    noise: float

    def row_sums(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return weight * ((y - self.centre) / self.scale) ** np.arange(3)[:, None]

    def size(self, sums: np.ndarray) -> np.ndarray:
        return sums[0]

    def impurity(self, sums: np.ndarray) -> np.ndarray:
        """Variance times size."""
        return sums[2] - sums[1] ** 2 / sums[0].clip(1e-12)

    def log_likelihood(self, sums: np.ndarray) -> np.ndarray:
        """Of z in each leaf, with its mean and variance integrated out."""

        def log_normaliser(sums: np.ndarray) -> np.ndarray:
            rows, shape, rate = self._posterior(sums)
            return special.gammaln(shape) - shape * np.log(rate) - np.log(rows) / 2

        return log_normaliser(sums) - log_normaliser(np.zeros(3)) - sums[0] * np.log(2 * np.pi) / 2

    def mean(self, sums: np.ndarray) -> np.ndarray:
        """`(n_leaves, 1)`, in the units of y."""
        return (self.centre + self.scale * sums[1] / (sums[0] + self.noise))[:, None]

    def student(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The degrees of freedom, centre and scale of the distribution of a new z."""
        rows, shape, rate = self._posterior(sums)
        return 2 * shape, sums[1] / rows, np.sqrt(rate / shape * (1 + 1 / rows))

    def _posterior(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = sums[0] + self.noise
        squares = np.maximum(sums[2] - sums[1] ** 2 / rows, 0)
        return rows, (_NOISE_ROWS + sums[0]) / 2, (_NOISE_ROWS * self.noise + squares) / 2


Leaves = Dirichlet | NormalInverseGamma


def _log_beta(counts: np.ndarray) -> np.ndarray:
    return special.gammaln(counts).sum(axis=0) - special.gammaln(counts.sum(axis=0))
