"""Tests for comparing models: on one data set's overlapping folds, and across data sets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special, stats

LEVEL = 0.05
_SHUFFLES = 9999


class PairedTest(NamedTuple):
    """`margin` is half the width of the interval that has a confidence of 1 - `LEVEL`."""

    mean: float
    margin: float = math.nan
    t: float = math.nan
    p: float = math.nan


def corrected_t_test(differences: np.ndarray, test_to_train: float) -> PairedTest:
    """Nadeau and Bengio's resampled t-test (2003), two-sided, of one difference for each fold.

    Folds share training rows, so their scores are correlated, and the variance of their mean does
    not shrink as 1 / n. Differences that are all alike give no variance to test against.

    The correction is approximate: where folds correlate more than it assumes, false positives
    exceed the level.
    """
    n, mean = len(differences), float(np.mean(differences))
    if n > 1 and not np.any(differences):
        return PairedTest(0.0, 0.0, 0.0, 1.0)
    if np.ptp(differences) <= 1e-9 * abs(mean):
        return PairedTest(mean)
    error = math.sqrt((1 / n + test_to_train) * np.var(differences, ddof=1))
    margin, t = special.stdtrit(n - 1, 1 - LEVEL / 2) * error, mean / error
    return PairedTest(mean, float(margin), t, float(2 * special.stdtr(n - 1, -abs(t))))


def holm(p: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values. NaN, a test that could not be made, is not counted."""
    adjusted = np.array(p, dtype=np.float64)
    order = adjusted.argsort()[: np.isfinite(adjusted).sum()]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def friedman(ranks: np.ndarray) -> tuple[float, float]:
    """Friedman's statistic, allowing for ties, and its p-value. `ranks` is (data sets, models).

    The chi-squared law fits few data sets badly, so p comes from shuffling each one's ranks.
    """
    centred = ranks - ranks.mean()
    spread = (centred**2).sum() / (ranks.shape[1] - 1)
    if spread == 0:
        return 0.0, 1.0
    rng = np.random.default_rng(0)
    sums = sum(rng.permuted(np.tile(row, (_SHUFFLES, 1)), axis=1) for row in centred)
    observed = (centred.sum(axis=0) ** 2).sum()
    as_large = np.count_nonzero(np.square(sums).sum(axis=1) >= observed)
    return float(observed / spread), (as_large + 1) / (_SHUFFLES + 1)


def critical_difference(n_models: int, n_datasets: int) -> float:
    """Nemenyi's: two average ranks differ at `LEVEL` if they are further apart than this."""
    q = stats.studentized_range.ppf(1 - LEVEL, n_models, np.inf)
    return float(q * math.sqrt(n_models * (n_models + 1) / (12 * n_datasets)))


def cliques(ranks: np.ndarray, difference: float) -> list[tuple[int, int]]:
    """The first and last position of each longest run of sorted `ranks` within `difference`."""
    ends = (ranks.searchsorted(ranks + difference, side="right") - 1).tolist()
    return [(first, last) for first, last in enumerate(ends) if first < last not in ends[:first]]
