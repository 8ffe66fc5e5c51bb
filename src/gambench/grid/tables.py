"""From every bag's padded tables to one `AdditiveModel`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from gambench.additive import AdditiveModel
from gambench.additive.purify import average_members
from gambench.additive.term import Term, count_rows
from gambench.core.training_data import TrainingData
from gambench.grid.binning import BinnedColumn


def average_bags(
    data: TrainingData,
    by_term: Mapping[tuple[int, ...], Tensor],
    fine: Sequence[BinnedColumn],
    coarse: Sequence[BinnedColumn],
    signs: np.ndarray,
) -> AdditiveModel:
    """The purified mean of the bags. Main effects lie on `fine` bins, and pairs on `coarse`."""
    terms, all_counts, weight = [], [], data.rows.weight
    for positions in sorted(by_term, key=lambda term: (len(term), sorted(term))):
        tables = by_term[positions].flatten(0, 1).movedim(0, -1)
        if positions[0] > positions[-1]:
            positions, tables = positions[::-1], tables.transpose(0, 1)
        own = [(fine if len(positions) == 1 else coarse)[position] for position in positions]
        axes = tuple(column.axis for column in own)
        scores = tables[tuple(slice(axis.n_slots) for axis in axes)].cpu().double().numpy()
        counts = count_rows(axes, [column.slots[: len(weight)] for column in own], weight)
        all_counts.append(counts)
        if len(axes) == 2 and signs[list(positions)].any():
            # Purifying by the cells' own counts would leave ripples that break the order.
            counts = np.outer(counts.sum(1), counts.sum(0) / counts.sum())
        terms.append(Term(axes, data.scale * scores, counts))
    n_bags = len(by_term[0,])
    intercepts = np.full((n_bags, data.loss.n_outputs), data.centre)
    # Bags share most of their rows: the jackknife's factor turns their spread into an error.
    inflation = (n_bags - 1) / np.sqrt(n_bags)
    model = average_members(data.schema, data.loss.link, data.classes, intercepts, terms, inflation)
    counted = zip(model.terms, all_counts, strict=True)
    return replace(model, terms=[replace(term, counts=counts) for term, counts in counted])
