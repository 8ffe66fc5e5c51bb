"""Where to cut a column into bins."""

import numpy as np

from gambench.additive.edges import Distribution
from gambench.additive.term import Axis
from gambench.core.schema import MIN_COUNT, Column

_EVEN_SHARE = 8  # One cut in eight is spaced by value, so that a long tail is not a single bin.
_SEARCH_STEPS = 14


def make_axis(
    position: int,
    column: Column,
    values: np.ndarray,
    most_bins: int,
    *,
    min_count: int = MIN_COUNT,
    repeats: np.ndarray | None = None,
    wide_bins: bool = True,
) -> Axis:
    """At most `most_bins` bins for an encoded column, with edges that are safe to publish.

    A bin of measurements holds `min_count` rows, though with `wide_bins` one in a long tail may
    hold fewer. The steps of a scale, such as ages, keep a bin each. `repeats` says how many rows
    each value stands for.
    """
    if column.kind == "category":
        known = values >= 0
        weight = None if repeats is None else repeats[known]
        counts = np.bincount(values[known].astype(np.intp), weight, len(column.categories))
        return Axis(position, groups=_pool_rarest(counts, most_bins))
    found = Distribution.of(values, column.kind == "date", repeats)
    cuts = np.flatnonzero(_choose_cuts(found.values, found.counts, most_bins))
    if not len(cuts):
        return Axis(position, edges=np.zeros(0))
    merged = found.without_thin_bins(cuts, min_count)
    # Only what was merged away may come back, which keeps the bins within their number.
    spare = np.setdiff1d(cuts, merged)
    rounded = found.moved_to_round_numbers(merged, min_count)
    edges = found.edges(found.with_wide_bins(rounded, spare) if wide_bins else rounded)
    return Axis(position, edges=edges[~np.isnan(edges)])


def midpoint_axis(position: int, column: Column, values: np.ndarray, most_bins: int) -> Axis:
    """Bins as a decision tree cuts them. The edges give values away, so they are never exported."""
    if column.kind == "category":
        return make_axis(position, column, values, most_bins)
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    below, above = distinct[:-1], distinct[1:]
    middles = below / 2 + above / 2
    # Between neighbouring floats the midpoint can round down onto the lower value.
    middles = np.where(middles > below, middles, above)
    return Axis(position, edges=middles[_choose_cuts(distinct, counts, most_bins)])


def coarsen(axis: Axis, counts: np.ndarray, most_bins: int) -> Axis:
    """Merge the bins of `axis`, whose slots weigh `counts`, into at most `most_bins`."""
    if axis.n_bins <= most_bins:
        return axis
    counts = counts[: axis.n_bins]
    if axis.edges is None:
        return Axis(axis.column, groups=_pool_rarest(counts, most_bins)[axis.groups])
    lower_ends = np.append(axis.edges[0], axis.edges)
    cuts = np.flatnonzero(_choose_cuts(lower_ends, counts, most_bins))
    return Axis(axis.column, edges=axis.edges[_without_slivers(cuts, counts)])


def _without_slivers(cuts: np.ndarray, counts: np.ndarray) -> list[int]:
    """Merge bins far lighter than most: purifying a pair over a row or two leaves a spike."""
    below, total = counts.cumsum()[cuts], counts.sum()
    least = np.median(np.diff(below, prepend=0, append=total)) / 8
    kept, start = [], 0.0
    for cut, weight in zip(cuts, below, strict=True):
        if min(weight - start, total - weight) >= least:
            kept.append(cut)
            start = weight
    return kept


def _pool_rarest(counts: np.ndarray, most_bins: int) -> np.ndarray:
    if len(counts) <= most_bins:
        return np.arange(len(counts))
    groups = np.full(len(counts), most_bins - 1)
    commonest = np.sort(np.argsort(-counts, kind="stable")[: most_bins - 1])
    groups[commonest] = np.arange(most_bins - 1)
    return groups


def _choose_cuts(values: np.ndarray, counts: np.ndarray, most_bins: int) -> np.ndarray:
    """Which gaps between sorted `values` to cut, as a mask that leaves at most `most_bins`."""
    if len(values) <= most_bins:
        return np.ones(len(values[1:]), dtype=bool)
    even = np.zeros(len(values) - 1, dtype=bool)
    shares = np.linspace(0, 1, most_bins // _EVEN_SHARE + 1)[1:-1]
    marks = values[0] * (1 - shares) + values[-1] * shares
    even[values[1:-1].searchsorted(marks)] = True
    centres = (counts.cumsum() - counts / 2) / counts.sum()

    def cuts(n_quantiles: float) -> np.ndarray:
        # Each quantile cuts the nearest gap. Those that land in one repeated value fall on its
        # two sides, which gives it a bin of its own and leaves cuts to spare.
        steps = np.minimum(np.floor(centres * n_quantiles), np.round(n_quantiles) - 1)
        return even | (steps[1:] != steps[:-1])

    # Spend the spare cuts: search for the most quantiles that stay within the limit.
    low = float(most_bins - even.sum())
    high = low * max(2.0, counts.sum() / counts[counts > 0].min())
    best = cuts(low)
    for _ in range(_SEARCH_STEPS):
        if best.sum() + 1 >= 0.95 * most_bins:
            break
        middle = np.sqrt(low * high)
        if (tried := cuts(middle)).sum() < most_bins:
            low, best = middle, tried
        else:
            high = middle
    return best
