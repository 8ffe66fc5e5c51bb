"""The papers' preprocessing: categories become target means, then every column a normal score."""

import numpy as np
from scipy.special import ndtri

from gambench.core.rows import Rows
from gambench.core.training_data import TrainingData

_QUANTILES = 2000
# Beyond every quantile, so that a threshold can set missing values apart.
_MISSING = -5.0
_FEW_CATEGORIES = 10
_TRUSTED_ROWS = 50


class NormalScores:
    """Fitted on training rows. `noise`, in standard deviations, breaks ties between them."""

    def __init__(
        self, data: TrainingData, rows: Rows, noise: float, rng: np.random.Generator
    ) -> None:
        schema, by_class = data.schema, data.loss.n_outputs > 1
        # A copy of a row is no further evidence of its category's mean.
        merged = rows.merging_copies() if any(c.categories for c in schema.columns) else rows
        self.means = {
            position: _target_means(merged, position, len(column.categories), by_class)
            for position, column in enumerate(schema.columns)
            if column.kind == "category"
        }
        self.maps = []
        for position in range(len(schema.columns)):
            values = self._numbers(rows.X, position)
            finite = values[np.isfinite(values)]
            missing = _MISSING if np.isnan(values).any() else 0.0
            if not len(finite):
                finite = np.zeros(1)
            unit = np.abs(finite).max() or 1.0
            scaled = finite / unit
            jittered = scaled + noise * scaled.std() * rng.standard_normal(len(finite))
            n_quantiles = min(_QUANTILES, len(finite))
            shares = (np.arange(n_quantiles) + 0.5) / n_quantiles
            knots = np.sort(jittered)[(shares * len(finite)).astype(int)] * unit
            distinct, tie, ties = np.unique(knots, return_inverse=True, return_counts=True)
            scores = ndtri(np.bincount(tie, shares) / ties)
            self.maps.append((finite.min(), finite.max(), distinct, scores, missing))

    def _numbers(self, X: np.ndarray, position: int) -> np.ndarray:
        values = X[:, position]
        if position not in self.means:
            return values
        return self.means[position][np.nan_to_num(values, nan=-2).astype(np.intp)]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Encoded rows -> `(n_features, n_rows)`. With no usable column, one row of zeros."""
        inputs = np.zeros((max(1, len(self.maps)), len(X)))
        for position, (lowest, highest, knots, scores, missing) in enumerate(self.maps):
            values = self._numbers(X, position).clip(lowest, highest)
            inputs[position] = np.where(np.isnan(values), missing, np.interp(values, knots, scores))
        return inputs


def _target_means(rows: Rows, position: int, n_categories: int, by_class: bool) -> np.ndarray:
    """Each category's mean target less the overall mean, then that of missing, then 0 for unseen.

    Means `by_class` are reduced to the direction in which the categories differ most.
    """
    codes = np.nan_to_num(rows.X[:, position], nan=n_categories).astype(np.intp)
    targets = rows.y == np.unique(rows.y)[:, None] if by_class else rows.y[None]
    weight, size = rows.weight / rows.weight.mean(), n_categories + 2
    centred = targets - np.average(targets, axis=1, weights=weight)[:, None]
    totals = np.bincount(codes, weight, size)
    sums = np.array([np.bincount(codes, weight * own, size) for own in centred])
    means = sums / totals.clip(1e-300)
    direction = np.ones(1)
    if by_class:
        direction = np.linalg.eigh((means * totals) @ means.T).eigenvectors[:, -1]
    means, counts = direction @ means, np.bincount(codes, minlength=size)
    if n_categories > _FEW_CATEGORIES:
        # The mean of a few rows mostly repeats their own targets, which a network would learn.
        # It stands only where an analysis of variance gives it more signal than noise.
        seen = np.count_nonzero(counts)
        noise = np.sum((direction @ centred - means[codes]) ** 2) / max(1, len(codes) - seen)
        signal = (counts @ means**2 - seen * noise) / len(codes)
        means[(counts < _TRUSTED_ROWS) & (counts * signal < noise)] = 0
    return means
