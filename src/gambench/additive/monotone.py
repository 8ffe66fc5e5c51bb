"""Making the whole score monotone in a column, pairs included."""

from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression

from gambench.additive.model import AdditiveModel
from gambench.additive.term import Term


def _isotonic(main: Term, sign: int) -> np.ndarray:
    """The nearest rising sequence to `sign` times the bins' scores."""
    return isotonic_regression(sign * main.scores[:-1, 0], weights=main.counts[:-1].clip(1e-300)).x


def make_monotone(model: AdditiveModel, signs: np.ndarray) -> AdditiveModel:
    """A nearby model whose score never falls (+1) or never rises (-1) with each signed column.

    The model has one output, and a signed column has the same axis in all of its terms. Its main
    effect becomes isotonic. Each rise of that is then shared out among the column's pairs, and a
    pair may fall by no more than its share, whatever the other column holds.
    """
    tables = [term.scores[..., 0].copy() for term in model.terms]
    # On a binary grid every sum is exact, so rounding cannot undo the order either.
    largest = abs(model.intercept) + sum(np.abs(table).max() for table in tables)
    grain = 2.0 ** (np.frexp(largest)[1] - 44)

    def snapped(values: np.ndarray) -> np.ndarray:
        return np.floor(values / grain) * grain

    tables = [snapped(table) for table in tables]
    allowances = [[np.zeros(size) for size in table.shape] for table in tables]
    for column in np.flatnonzero(signs).tolist():
        sign = signs[column]
        places = [
            (i, t.columns.index(column)) for i, t in enumerate(model.terms) if column in t.columns
        ]
        (main, _), *pairs = sorted(places, key=lambda place: tables[place[0]].ndim)
        rising = snapped(_isotonic(model.terms[main], sign))
        tables[main][:-1] = sign * rising
        steps = [np.diff(sign * tables[i].swapaxes(0, side)[:-1], axis=0) for i, side in pairs]
        falls = [(-step.min(axis=1)).clip(min=grain) for step in steps]
        for (index, side), fall in zip(pairs, falls, strict=True):
            share = snapped(np.diff(rising) * (fall / sum(falls)) * (1 - 1e-12))
            allowances[index][side][1:-1] = sign * share.cumsum()

    for index, term in enumerate(model.terms):
        if len(term.axes) == 2 and signs[list(term.columns)].any():
            allowance = allowances[index][0][:, None] + allowances[index][1]
            table = tables[index] + allowance
            # Running extremes along one axis keep any order that the other axis has.
            for side, column in enumerate(term.columns):
                if sign := signs[column]:
                    bins = table.swapaxes(0, side)[:-1]
                    above = np.maximum.accumulate(sign * bins)
                    below = np.minimum.accumulate(sign * bins[::-1])[::-1]
                    bins[...] = sign * (above + below) / 2
            tables[index] = table - allowance
    terms = [
        replace(t, scores=table[..., None]) for t, table in zip(model.terms, tables, strict=True)
    ]
    return replace(model, intercept=snapped(model.intercept), terms=terms)
