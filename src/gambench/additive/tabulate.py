"""Reading an additive black box into tables, by varying columns from one reference row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import ROUND_UP, Context
from functools import partial

import numpy as np

from gambench.additive.binning import coarsen, make_axis
from gambench.additive.model import AdditiveModel
from gambench.additive.purify import purify
from gambench.additive.term import Axis, Term, count_rows
from gambench.core.links import Link
from gambench.core.rows import Rows
from gambench.core.schema import MIN_COUNT, Schema

Score = Callable[[np.ndarray], np.ndarray]

_MOST_MAIN_BINS = 256
_MOST_PAIR_BINS = 64
_FEWEST_MAIN_BINS = 16
_FEWEST_PAIR_BINS = 8
# Bins get coarser rather than have the black box read more than this for mains, or for pairs.
_MOST_PROBE_ROWS = 500_000
_MOST_PROBE_CELLS = 50_000_000
_BATCH_ROWS = 8_192


def tabulate(
    score: Score,
    schema: Schema,
    link: Link,
    classes: np.ndarray | None,
    rows: Rows,
    pairs: Iterable[tuple[int, int]] = (),
    *,
    axes: Sequence[Axis] | None = None,
    min_count: int = MIN_COUNT,
) -> AdditiveModel:
    """The purified tables of `score`, which is additive apart from the listed pairs of columns.

    `score` maps encoded rows to `(n_rows, n_outputs)`. The training `rows` give the bins and
    `max_error`. Where the black box's steps are known, `axes` gives them, one for each column.
    """
    X, weight = rows.X, rows.weight
    distinct_pairs = sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})
    n_columns = max(1, len(schema.columns))
    budget = min(_MOST_PROBE_ROWS, _MOST_PROBE_CELLS // n_columns)
    main_bins = min(_MOST_MAIN_BINS, max(_FEWEST_MAIN_BINS, budget // n_columns))
    pair_bins = int(np.sqrt(budget / max(1, len(distinct_pairs))))
    pair_bins = min(_MOST_PAIR_BINS, max(_FEWEST_PAIR_BINS, pair_bins))

    # A bin is read at its rows' own values, so one of a single row would give that value away.
    bin_ = partial(make_axis, min_count=min_count, repeats=rows.repeats, wide_bins=False)
    axes = axes or [
        bin_(i, c, X[:, i], len(c.categories) or main_bins) for i, c in enumerate(schema.columns)
    ]
    counts = [count_rows([axis], [axis.slots(X[:, axis.column])], weight) for axis in axes]
    values = [_typical_values(axis, X[:, axis.column]) for axis in axes]
    reference = np.array([v[c.argmax()] for v, c in zip(values, counts, strict=True)])
    base = score(reference[None])[0]

    def change(columns: Sequence[int], grids: Sequence[np.ndarray]) -> np.ndarray:
        return _vary(score, reference, columns, grids) - base

    terms = [
        Term((axis,), change([axis.column], [values[axis.column]]), counts[axis.column])
        for axis in axes
    ]
    paired = {column for pair in distinct_pairs for column in pair}
    coarse = {c: coarsen(axes[c], counts[c], pair_bins) for c in paired}
    chosen = {c: _middle_slots(axes[c].slots_in(coarse[c]), counts[c]) for c in paired}
    slots = {c: coarse[c].slots(X[:, c]).astype(np.uint8) for c in paired}
    for a, b in distinct_pairs:
        both = change([a, b], [values[a][chosen[a]], values[b][chosen[b]]])
        alone = terms[a].scores[chosen[a], None] + terms[b].scores[chosen[b]]
        pair_axes = (coarse[a], coarse[b])
        pair_counts = count_rows(pair_axes, [slots[a], slots[b]], weight)
        terms.append(Term(pair_axes, both - alone, pair_counts))

    model = purify(AdditiveModel(schema, link, classes, base, terms))
    batches = (X[start : start + _BATCH_ROWS] for start in range(0, len(X), _BATCH_ROWS))
    errors = (np.abs(score(batch) - model.scores(batch)) for batch in batches)
    # The exact figure would give away the value of the row that lies furthest out.
    largest = Context(prec=1, rounding=ROUND_UP).create_decimal(max(float(e.max()) for e in errors))
    return replace(model, max_error=float(largest))


def _vary(
    score: Score, reference: np.ndarray, columns: Sequence[int], grids: Sequence[np.ndarray]
) -> np.ndarray:
    """Scores over every combination of `grids`: `(*grid_sizes, n_outputs)`."""
    points = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1)
    flat = points.reshape(-1, len(columns))
    scores = []
    for start in range(0, len(flat), _BATCH_ROWS):
        batch = flat[start : start + _BATCH_ROWS]
        rows = np.tile(reference, (len(batch), 1))
        rows[:, columns] = batch
        scores.append(score(rows))
    return np.concatenate(scores).reshape(*points.shape[:-1], -1)


def _typical_values(axis: Axis, values: np.ndarray) -> np.ndarray:
    """A value for each slot: the mean of its training values' quartiles.

    A median alone is one row's value, which the scores of a straight line would give away.
    """
    if axis.edges is None:
        typical = np.arange(axis.n_bins, dtype=np.float64)
    else:
        ordered = np.sort(values[np.isfinite(values)])
        if not len(ordered):
            ordered = np.zeros(1)
        bounds = np.concatenate([[0], ordered.searchsorted(axis.edges), [len(ordered)]])
        quartiles = ordered[bounds[:-1] + np.outer([1, 2, 3], np.diff(bounds)) // 4]
        typical = (quartiles / 3).sum(axis=0).clip(quartiles[0], quartiles[-1])
    # The black box is not shown a missing value that it never met: that slot ends up as zero.
    return np.append(typical, np.nan if np.isnan(values).any() else typical[0])


def _middle_slots(coarse_slots: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each coarse slot, the fine slot at the weighted median of those it contains."""
    middles = []
    for slot in range(coarse_slots.max() + 1):
        inside = np.flatnonzero(coarse_slots == slot)
        running = counts[inside].cumsum()
        middles.append(inside[running.searchsorted(running[-1] / 2)])
    return np.array(middles)
