"""A term's table as a frame in the user's units."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gambench.additive.term import Axis, Term
from gambench.core.schema import Column, category_label
from gambench.errors import InputError


def term_frame(term: Term, columns: Sequence[Column], labels: Sequence[Any]) -> pd.DataFrame:
    """One row per cell, in the order of `term.scores`. `labels` has one for each output."""
    names = [columns[position].name for position in term.columns]
    bins = [_bins(columns[axis.column], axis) for axis in term.axes]
    slots = np.indices(term.counts.shape).reshape(len(bins), -1)
    levels = [labelled.take(taken) for labelled, taken in zip(bins, slots, strict=True)]
    index = pd.MultiIndex.from_arrays(levels, names=names) if len(bins) > 1 else levels[0]
    suffixes = ["" if label is None else f"_{label}" for label in labels]
    frame: dict[str, np.ndarray] = {}
    for name, table in (("score", term.scores), ("spread", term.spread)):
        if table is not None:
            frame |= {name + end: table[..., k].ravel() for k, end in enumerate(suffixes)}
    return pd.DataFrame({**frame, "count": term.counts.ravel()}, index)


def aligned(scores: pd.Series | pd.DataFrame, table: pd.DataFrame, n_outputs: int) -> np.ndarray:
    """`scores` in the order of a term's `table`. pandas' own labels 0, 1, ... say nothing."""
    if isinstance(scores, pd.DataFrame):
        wanted = list(table.columns[:n_outputs])
        classes = [name.removeprefix("score_") for name in wanted]
        scores = scores.rename(columns=str)
        for names in (wanted, classes):
            if set(names) <= set(scores.columns):
                scores = scores[names]
                break
    if scores.index.nlevels == 2 and list(scores.index.names) == list(table.index.names)[::-1]:
        scores = scores.swaplevel()
    # As text, NaN equals itself, and the category "1" is found by the number.
    given, cells = (pd.Index(map(_cell_label, part.index)) for part in (scores, table))
    if not given.has_duplicates and len(given) == len(cells) and given.isin(cells).all():
        return scores.to_numpy()[given.get_indexer(cells)]
    if isinstance(scores.index, pd.RangeIndex) and scores.index.equals(pd.RangeIndex(len(scores))):
        return scores.to_numpy()
    faulty = [*given[~given.isin(cells) | given.duplicated()], *cells[~cells.isin(given)]]
    raise InputError(
        f"The scores need each label of the term's table once, and differ at {faulty[0]}. Start "
        "from model.table(term), or pass an array in its order."
    )


def _cell_label(label: Any) -> str:
    if isinstance(label, tuple):
        return repr([*map(_cell_label, label)])
    return "NaN" if pd.isna(label) else repr(category_label(label))


def _bins(column: Column, axis: Axis) -> pd.Index:
    """Intervals, or categories (a tuple where several share a bin), then NaN for missing."""
    if axis.groups is not None:
        members: list[list[str]] = [[] for _ in range(axis.n_bins)]
        for category, group in zip(column.categories, axis.groups, strict=True):
            members[group].append(category)
        labels = [names[0] if len(names) == 1 else tuple(names) for names in members]
        return pd.Index([*labels, np.nan], dtype=object, name=column.name, tupleize_cols=False)
    assert axis.edges is not None
    breaks: Any = np.concatenate([[-np.inf], axis.edges, [np.inf]])
    if column.kind == "date":
        ends = np.array(["0001-01-01", "9999-12-31"], dtype="M8[us]")
        breaks = np.concatenate([ends[:1], np.ceil(axis.edges * 1e6).astype("M8[us]"), ends[1:]])
    intervals = pd.IntervalIndex.from_breaks(breaks, closed="left", name=column.name)
    return intervals.insert(len(intervals), np.nan)
