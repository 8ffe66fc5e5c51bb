"""Random additive models, rows that probe their every bin, and a slow oracle for their scores."""

from itertools import combinations

import numpy as np
import pandas as pd

from gambench.additive import AdditiveModel, Axis, Term
from gambench.core.links import Identity, Logit, Softmax
from gambench.core.schema import Column, Schema

COLUMNS = (
    Column('dose "mg"', "number"),
    Column("=lab; --", "number"),
    Column("o'ward $x^$", "category", ("it's", "$a^$", "<b>", "100%_", "007", "Zürich")),
    Column("flag", "category", ("False", "True")),
    Column("code", "category", ("-1", "2", "30")),
    Column("day", "date"),
)
SCHEMA = Schema(tuple(column.name for column in COLUMNS), COLUMNS, {})
CLASSES = {"regression": None, "binary": ["no", "yes"], "multiclass": ["=a", "b$", "c'"]}
LINKS = {"regression": Identity(), "binary": Logit(), "multiclass": Softmax()}


def random_model(task="regression", seed=0, n_edges=40):
    """Every main effect and pair. Pairs have coarser axes, and many cells have no rows."""
    rng = np.random.default_rng(seed)
    n_outputs = 3 if task == "multiclass" else 1
    fine, coarse = [], []
    for i, column in enumerate(COLUMNS):
        if column.categories:
            codes = np.arange(len(column.categories))
            fine.append(Axis(i, groups=codes))
            coarse.append(Axis(i, groups=codes % 3))
        else:
            edges = rng.normal(size=n_edges) * 10.0 ** rng.integers(-4, 5, n_edges)
            if column.kind == "date":
                edges = 1.7e9 // 86_400 * 86_400 + 21_600 * rng.integers(-900, 900, n_edges)
                edges[::5] += 61.25
            fine.append(Axis(i, edges=np.unique(edges)))
            coarse.append(Axis(i, edges=fine[-1].edges[::4]))
    terms = []
    for axes in [*((axis,) for axis in fine), *combinations(coarse, 2)]:
        shape = [axis.n_slots for axis in axes]
        counts = rng.poisson(0.7, shape)
        counts[(-1,) * len(axes)] += 1
        scores = rng.normal(size=(*shape, n_outputs))
        terms.append(Term(axes, scores, counts, rng.random(scores.shape) / 9))
    return AdditiveModel(SCHEMA, LINKS[task], CLASSES[task], rng.normal(size=n_outputs), terms)


def probing_rows(model, n=300, seed=0, unseen=True):
    rng = np.random.default_rng(seed)
    X = {}
    for column, term in zip(COLUMNS, model.terms, strict=False):
        edges = term.axes[0].edges
        if column.kind == "number":
            extremes = [np.inf, -np.inf, np.nan, np.nan, 1e300, 0.0]
            X[column.name] = rng.choice([*edges, *np.nextafter(edges, -np.inf), *extremes], n)
        elif column.kind == "date":
            micros = rng.choice([*edges * 1e6, *edges * 1e6 - 1, np.nan, np.nan], n)
            X[column.name] = micros.astype("M8[us]")
    X[COLUMNS[2].name] = rng.choice([*COLUMNS[2].categories, None, *["7"] * unseen], n)
    X["flag"] = pd.array(rng.choice([True, False, None], n), "boolean")
    X["code"] = rng.choice([-1, 2, 30, np.nan, *[5] * unseen], n)
    return pd.DataFrame(X)[list(SCHEMA.names)]


def slow_scores(model, X):
    """One row and one term at a time."""
    total = np.tile(model.intercept, (len(X), 1))
    for scores, row in zip(total, model.schema.encode(X), strict=True):
        for term in model.terms:
            cell = tuple(_slot(axis, row[axis.column]) for axis in term.axes)
            scores += 0 if None in cell else term.scores[cell]
    return total if model.n_outputs > 1 else total[:, 0]


def _slot(axis, value):
    if np.isnan(value):
        return -1
    if axis.groups is None:
        return int((axis.edges <= value).sum())
    return None if value < 0 else axis.groups[int(value)]
