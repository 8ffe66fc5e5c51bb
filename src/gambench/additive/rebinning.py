"""A model's tables over coarser or rounder bins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gambench.additive.edges import Distribution
from gambench.additive.model import AdditiveModel
from gambench.additive.term import Axis, Term
from gambench.core.rows import Rows


def merge_cells(term: Term, coarser: Sequence[Axis]) -> Term:
    """The term over axes that its own nest in. Merged cells get their rows' mean score."""
    if all(own.n_bins == axis.n_bins for own, axis in zip(term.axes, coarser, strict=True)):
        return term
    # The slight weight gives cells without rows their plain mean.
    weights = (term.counts + 1e-9 * (term.counts.max() or 1.0))[..., None]

    def summed(table: np.ndarray) -> np.ndarray:
        for side, (own, axis) in enumerate(zip(term.axes, coarser, strict=True)):
            slots = own.slots_in(axis)
            order = slots.argsort(kind="stable")
            starts = slots[order].searchsorted(np.arange(axis.n_slots))
            table = np.add.reduceat(table.take(order, side), starts, side)
        return table

    total = summed(weights)
    spread = None if term.spread is None else summed(term.spread * weights) / total
    return Term(tuple(coarser), summed(term.scores * weights) / total, summed(term.counts), spread)


def with_safe_edges(model: AdditiveModel, rows: Rows, min_count: int) -> AdditiveModel:
    """Another library's tables, with edges such as `make_axis` would give the training `rows`.

    Each edge moves to the roundest number between the same two rows, and bins of fewer than
    `min_count` rows are merged. A main effect must have all the edges of its column's pairs.
    """
    terms = list(model.terms)
    readers: dict[int, list[tuple[int, int]]] = {}
    for index, term in enumerate(terms):
        for side, axis in enumerate(term.axes):
            if axis.edges is not None and len(axis.edges):
                readers.setdefault(axis.column, []).append((index, side))
    for position, places in readers.items():
        dates = model.schema.columns[position].kind == "date"
        found = Distribution.of(rows.X[:, position], dates, rows.repeats)
        old = [np.asarray(terms[index].axes[side].edges) for index, side in places]
        old_cuts = [found.values.searchsorted(edges) - 1 for edges in old]
        cuts = np.intersect1d(np.concatenate(old_cuts), np.arange(len(found.values) - 1))
        if len(cuts):
            # A pair has few edges, so it would lose the most by giving one up.
            cuts = found.without_thin_bins(cuts, min_count, preferred=min(old_cuts, key=len))
        new = found.edges(cuts)
        cuts, new = cuts[~np.isnan(new)], new[~np.isnan(new)]
        for (index, side), edges, own in zip(places, old, old_cuts, strict=True):
            _, in_old, in_new = np.intersect1d(own, cuts, return_indices=True)
            axes = list(terms[index].axes)
            axes[side] = Axis(position, edges[in_old])
            merged = merge_cells(terms[index], axes)
            axes[side] = Axis(position, new[in_new])
            terms[index] = replace(merged, axes=tuple(axes))
    return replace(model, terms=terms)
