"""What figures and comparisons read of an additive model, at a small part of its size."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gambench.additive.binning import coarsen
from gambench.additive.model import AdditiveModel
from gambench.additive.plots.scale import Scale, table_at
from gambench.additive.purify import purify
from gambench.additive.rebinning import merge_cells
from gambench.additive.term import Axis, Term
from gambench.core.links import Softmax
from gambench.core.schema import Column, category_label

Key = tuple[str, ...]

LEADING_PAIRS = 6
# By a term's number of axes. Scores are rounded to so many steps of the term's importance.
_MOST_BINS = {1: 1024, 2: 64}
_STEPS = {1: 256, 2: 32}


@dataclass(frozen=True, eq=False)
class Explanation:
    """A purified model's terms, each under the sorted names of its columns.

    `importances` are exact and list every term. The tables in `terms` are rounded, and may be
    coarser or left out. So this is no `AdditiveModel`: it has no intercept and cannot predict.
    """

    columns: tuple[Column, ...]
    n_outputs: int
    importances: dict[Key, float]
    terms: dict[Key, Term]

    def knows(self, key: Key) -> bool:
        """Whether `scores` is right for this term, rather than 0 for want of its table."""
        return key in self.terms or (key not in self.importances and bool(self.columns))

    def scores(self, key: Key, scales: Sequence[Scale]) -> np.ndarray:
        """`(*n_cells, n_outputs)`. A term without a table is 0 everywhere."""
        if (term := self.terms.get(key)) is None:
            return np.zeros((*map(len, scales), self.n_outputs))
        return table_at(term.scores, term, self.columns, scales)

    def at(self, key: Key, *values: Any) -> np.ndarray:
        """A term at raw values, given for each column of `key`: `(n_values, n_outputs)`."""
        if (term := self.terms.get(key)) is None:
            return np.zeros((len(values[0]), self.n_outputs))
        slots = tuple(
            axis.slots(self.columns[axis.column].encode(pd.Series(own)))
            for axis, own in zip(term.axes, values, strict=True)
        )
        # An unseen category's slot lies one past the table.
        return np.pad(term.scores, [*[(0, 1)] * len(slots), (0, 0)])[slots]

    def ranked_pairs(self) -> list[Key]:
        """The most important first."""
        pairs = [key for key in self.importances if len(key) == 2]
        return sorted(pairs, key=lambda key: -self.importances[key])

    def leading(self, others: Collection[Key] = ()) -> "Explanation":
        """With the tables of only the main effects, the leading pairs and `others`."""
        dropped = set(self.ranked_pairs()[LEADING_PAIRS:]) - set(others)
        return replace(self, terms={k: t for k, t in self.terms.items() if k not in dropped})

    def without_tables(self) -> "Explanation":
        """Only the columns' names remain: no value, category or count of the data."""
        return replace(self, columns=(), terms={})

    def to_plain(self) -> dict[str, Any]:
        """For JSON. `from_plain` gives the same explanation back, bit for bit."""
        terms = [
            {"key": key, "importance": importance}
            | (_plain_term(self.terms[key], importance) if key in self.terms else {})
            for key, importance in self.importances.items()
        ]
        columns = [column.to_plain() for column in self.columns]
        return {"columns": columns, "n_outputs": self.n_outputs, "terms": terms}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Explanation":
        return cls(
            tuple(map(Column.from_plain, plain["columns"])),
            plain["n_outputs"],
            {tuple(term["key"]): term["importance"] for term in plain["terms"]},
            {tuple(term["key"]): _term(term) for term in plain["terms"] if "axes" in term},
        )


def explain(model: AdditiveModel, classes: Sequence[str] = ()) -> Explanation:
    """`classes` are all those of the data set, of which the model may have met only some."""
    model = _with_classes(purify(model), list(classes))
    columns, by_name = model.schema.columns, model.importances().to_dict()
    importances, terms = {}, {}
    coarse: dict[tuple, Axis] = {}
    for term, name in zip(model.terms, model.term_names, strict=True):
        key = tuple(columns[column].name for column in term.columns)
        if key[0] > key[-1]:
            key, term = key[::-1], Term(term.axes[::-1], term.scores.swapaxes(0, 1), term.counts.T)
        importances[key] = by_name[name]
        term = _coarsened(term, coarse)
        step = _step(term, importances[key])
        terms[key] = Term(term.axes, np.round(term.scores / step) * step + 0.0, term.counts)
    return Explanation(columns, model.n_outputs, importances, terms)


def _with_classes(model: AdditiveModel, classes: list[str]) -> AdditiveModel:
    """Class scores that sum to 0, since a softmax ignores what is added to all of them.

    A class so rare that this fold never met it scores 0.
    """
    if len(classes) <= 2 or model.classes is None:
        return model
    own = [classes.index(category_label(label)) for label in model.classes]
    spread_out = np.zeros((len(own), len(classes)))
    spread_out[:, own] = np.eye(len(own)) - 1 / len(own)
    spread_out = spread_out[-model.n_outputs :]
    terms = [Term(term.axes, term.scores @ spread_out, term.counts) for term in model.terms]
    return AdditiveModel(model.schema, Softmax(), np.array(classes), [0] * len(classes), terms)


def _coarsened(term: Term, known: dict[tuple, Axis]) -> Term:
    """`known` spares cutting one axis for each pair."""
    most = _MOST_BINS[len(term.axes)]
    if all(axis.n_bins <= most for axis in term.axes):
        return term
    axes = []
    for side, axis in enumerate(term.axes):
        edges = None if axis.edges is None else axis.edges.tobytes()
        name = axis.column, most, axis.n_bins, edges
        if name not in known or axis.edges is None:
            margin = term.counts.swapaxes(0, side).reshape(axis.n_slots, -1).sum(axis=1)
            known[name] = coarsen(axis, margin, most)
        axes.append(known[name])
    return merge_cells(term, axes)


def _step(term: Term, importance: float) -> float:
    """A power of two, whose multiples are exact. A term that moves no score counts as tiny."""
    return float(2.0 ** np.floor(np.log2(max(importance, 1e-12) / _STEPS[len(term.axes)])))


def _plain_term(term: Term, importance: float) -> dict[str, Any]:
    step = _step(term, importance)
    # Neighbours differ little, so their differences compress far better than the scores.
    rises = np.diff(term.scores / step, axis=0, prepend=0)
    return {
        "axes": [axis.to_plain() for axis in term.axes],
        "step": step,
        "rises": [int(rise) for rise in rises.ravel().tolist()],
        "counts": [int(n) if n.is_integer() else n for n in term.counts.ravel().tolist()],
    }


def _term(plain: dict[str, Any]) -> Term:
    axes = tuple(Axis(**axis) for axis in plain["axes"])
    shape = [axis.n_slots for axis in axes]
    rises = np.array(plain["rises"], dtype=np.float64).reshape(*shape, -1)
    return Term(axes, rises.cumsum(axis=0) * plain["step"], np.reshape(plain["counts"], shape))
