"""The points at which to evaluate several fits' terms, to compare them over the data's rows."""

from collections.abc import Sequence

import numpy as np

from gambench.additive import Axis, Term
from gambench.additive.explanation import Explanation
from gambench.additive.plots.scale import Scale
from gambench.core.schema import Column

_MOST_POINTS = 2000


def slot_points(fit: Explanation, term: Term) -> list[Scale]:
    """For each axis of a fit's term, one value from each of its slots."""
    return [
        _scale(fit.columns[axis.column], _slot_values(axis), np.moveaxis(term.counts, side, 0))
        for side, axis in enumerate(term.axes)
    ]


def common_points(fits: Sequence[Explanation], name: str) -> Scale:
    """Values of a column that tell apart the bins of all `fits`, each with its share of rows."""
    having = [(fit, fit.terms[name,]) for fit in fits if (name,) in fit.terms]
    fit, finest = max(having, key=lambda pair: pair[1].counts.size)
    if finest.axes[0].edges is None:
        return slot_points(fit, finest)[0]
    # No rows are kept, but each fit knows what share of them lies below each of its own edges.
    edges, below, missing = [], [], []
    for _, term in having:
        if term.axes[0].edges is not None:
            edges.append(term.axes[0].edges)
            below.append(term.counts[:-2].cumsum() / (term.counts[:-1].sum() or 1.0))
            missing.append(term.counts[-1] / term.counts.sum())
    merged, which, repeats = np.unique(
        np.concatenate(edges), return_inverse=True, return_counts=True
    )
    # Folds hold slightly different rows, so the pooled shares need not come in order.
    ends = np.append(np.sort(np.bincount(which, np.concatenate(below)) / repeats), 1.0)
    bins, shares = np.arange(len(ends)), np.diff(ends, prepend=0).clip(0)
    if len(ends) > _MOST_POINTS:
        levels = (np.arange(_MOST_POINTS) + 0.5) / _MOST_POINTS
        bins, hits = np.unique(ends.searchsorted(levels), return_counts=True)
        shares = hits / _MOST_POINTS
    values = _slot_values(Axis(0, edges=merged))[np.append(bins, -1)]
    weights = np.append(shares * (1 - np.mean(missing)), np.mean(missing))
    return _scale(fit.columns[finest.columns[0]], values, weights)


def _slot_values(axis: Axis) -> np.ndarray:
    if axis.edges is None:
        assert axis.groups is not None
        return np.append(np.unique(axis.groups, return_index=True)[1], np.nan)
    middles = axis.edges[:-1] / 2 + axis.edges[1:] / 2
    return np.concatenate([[-np.inf], middles, [np.inf] * bool(len(axis.edges)), [np.nan]])


def _scale(column: Column, values: np.ndarray, counts: np.ndarray) -> Scale:
    weights, no_cells = counts.reshape(len(values), -1).sum(axis=1), np.zeros(0, dtype=np.intp)
    return Scale(column, values, weights / weights.sum(), 0, no_cells, no_cells, {})
