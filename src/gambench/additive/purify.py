"""Giving each effect one home: pairs keep only what main effects cannot say.

A pair's weighted row and column means move into the main effects, and each main effect's mean
moves into the intercept (Lengerich et al., 2020). Scores do not change, except that what
training never met, an unseen category or a first missing value, now counts as the average.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gambench.additive.model import AdditiveModel
from gambench.additive.term import Term
from gambench.core.links import Link
from gambench.core.schema import Schema

# Shifting all rows up and all columns down changes nothing, so the equations are singular.
# A ridge this small picks the least such shift and leaves means of its own relative size.
_RIDGE = 1e-10


def purify(model: AdditiveModel) -> AdditiveModel:
    """The same model with pure pairs and centred main effects; `spread` is kept as it is."""
    shift, terms = _purify_terms(model.terms, model.n_outputs)
    return replace(model, intercept=model.intercept + shift, terms=terms)


def average_members(
    schema: Schema,
    link: Link,
    classes: np.ndarray | None,
    intercepts: np.ndarray,
    terms: Sequence[Term],
    inflation: float,
) -> AdditiveModel:
    """The purified mean of an ensemble whose members share their axes.

    `intercepts` is `(n_members, n_outputs)`, and the last dimension of each term's scores is
    those two flattened. `spread` is `inflation` times the purified members' standard deviation.
    """
    shift, pure = _purify_terms(terms, intercepts.size)
    means = []
    for term in pure:
        members = term.scores.reshape(*term.counts.shape, *intercepts.shape)
        spread = inflation * members.std(axis=-2, ddof=1) if len(intercepts) > 1 else None
        means.append(Term(term.axes, members.mean(axis=-2), term.counts, spread))
    intercept = (intercepts + shift.reshape(intercepts.shape)).mean(axis=0)
    return AdditiveModel(schema, link, classes, intercept, means)


def _purify_terms(terms: Sequence[Term], n_outputs: int) -> tuple[np.ndarray, list[Term]]:
    """What the intercept gains, and the new terms with main effects first."""
    mains = [replace(term, scores=term.scores.copy()) for term in terms if len(term.axes) == 1]
    main_of = {term.columns[0]: term for term in mains}
    pairs = []
    for pair in (term for term in terms if len(term.axes) == 2):
        effects = _best_additive_fit(pair)
        pairs.append(replace(pair, scores=pair.scores - effects[0][:, None] - effects[1]))
        for side, (axis, effect) in enumerate(zip(pair.axes, effects, strict=True)):
            if axis.column not in main_of:
                mains.append(Term((axis,), np.zeros_like(effect), pair.counts.sum(axis=1 - side)))
                main_of[axis.column] = mains[-1]
            main = main_of[axis.column]
            main.scores[...] += effect[main.axes[0].slots_in(axis)]

    shift = np.zeros(n_outputs)
    for main in mains:
        mean = main.counts @ main.scores / (main.counts.sum() or 1.0)
        main.scores[...] -= mean
        shift += mean
    for term in (*mains, *pairs):
        for side in range(len(term.axes)):
            if not term.counts.swapaxes(0, side)[-1].any():
                term.scores.swapaxes(0, side)[-1] = 0.0
    return shift, [*mains, *pairs]


def _best_additive_fit(pair: Term) -> list[np.ndarray]:
    """Row and column effects by weighted least squares.

    Moving the means back and forth converges to these, but slowly for correlated columns.
    """
    counts, n_rows = pair.counts, len(pair.counts)
    margins = np.concatenate([counts.sum(axis=1), counts.sum(axis=0)])
    equations = np.diag(np.where(margins > 0, margins * (1 + _RIDGE), 1.0))
    equations[:n_rows, n_rows:] = counts
    equations[n_rows:, :n_rows] = counts.T
    weighted = counts[..., None] * pair.scores
    sums = np.concatenate([weighted.sum(axis=1), weighted.sum(axis=0)])
    return np.split(np.linalg.solve(equations, sums), [n_rows])
