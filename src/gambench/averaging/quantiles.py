"""Quantiles of a different mixture of leaves for each row."""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special
from scipy.optimize.elementwise import find_root

from gambench.averaging.leaves import Leaves, NormalInverseGamma

_NEGLIGIBLE = 1e-9


def central_intervals(
    chances: sparse.csr_array, leaves: Leaves, sums: np.ndarray, level: float
) -> np.ndarray:
    """`(n_rows, 2)` for a new value, or `(n_rows, n_classes, 2)` for the probabilities."""
    tails = (1 - level) / 2, (1 + level) / 2
    if isinstance(leaves, NormalInverseGamma):
        ends = np.array([_student_quantile(chances, q, *leaves.student(sums)) for q in tails])
        return leaves.centre + leaves.scale * ends.T
    # Of two classes, the second's interval mirrors the first's.
    betas = [leaves.beta(sums, label) for label in range(len(sums) if len(sums) > 2 else 1)]
    ends = np.array([[_beta_quantile(chances, q, *beta) for beta in betas] for q in tails]).T
    return np.hstack([ends, 1 - ends[..., ::-1]]) if len(betas) == 1 else ends


def _beta_quantile(chances: sparse.csr_array, q: float, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _quantile(
        chances,
        q,
        lambda leaf, x: special.betainc(a[leaf], b[leaf], x),
        lambda leaf, p: special.betaincinv(a[leaf], b[leaf], p),
    )


def _student_quantile(
    chances: sparse.csr_array, q: float, freedom: np.ndarray, centre: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    return _quantile(
        chances,
        q,
        lambda leaf, x: special.stdtr(freedom[leaf], (x - centre[leaf]) / scale[leaf]),
        lambda leaf, p: centre[leaf] + scale[leaf] * special.stdtrit(freedom[leaf], p),
    )


def _quantile(
    chances: sparse.csr_array,
    q: float,
    cdf: Callable[[np.ndarray, np.ndarray], np.ndarray],
    own_quantile: Callable[[np.ndarray, float], np.ndarray],
) -> np.ndarray:
    """`chances` is `(n_rows, n_leaves)`. The answer lies between the leaves' own quantiles."""
    chances = chances * (chances > _NEGLIGIBLE)
    used, leaf = np.unique(chances.indices, return_inverse=True)
    own, starts = own_quantile(used, q)[leaf], chances.indptr[:-1]
    low, high = np.minimum.reduceat(own, starts), np.maximum.reduceat(own, starts)

    # Most leaves are narrow, so a row's answer leaves them wholly on one side.
    least, most = np.zeros((2, chances.shape[1]))
    least[used], most[used] = (own_quantile(used, p) for p in (_NEGLIGIBLE, 1 - _NEGLIGIBLE))

    def excess(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
        part = chances[rows.astype(np.intp)]
        leaf, at = part.indices, x.repeat(np.diff(part.indptr))
        below = (at >= most[leaf]).astype(np.float64)
        inside = (least[leaf] < at) & (at < most[leaf])
        below[inside] = cdf(leaf[inside], at[inside])
        return np.add.reduceat(part.data * (below - q), part.indptr[:-1])

    found = find_root(excess, (low, high), args=(np.arange(len(low)),), tolerances={"fatol": 1e-7})
    # Rounding can put the answer just outside its bracket, and the nearer end is then right.
    nearer = np.where(np.abs(found.f_bracket[0]) < np.abs(found.f_bracket[1]), *found.bracket)
    return np.where(found.success, found.x, nearer)
