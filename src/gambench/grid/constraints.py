"""Monotone columns in the grid solver: the constraints that it trains under, and the last touch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from gambench.additive import AdditiveModel
from gambench.additive.monotone import make_monotone
from gambench.core.training_data import TrainingData
from gambench.grid.binning import BinnedColumn
from gambench.grid.conjugate_gradients import ConjugateGradients
from gambench.grid.monotone import Monotone
from gambench.nn.runtime import as_tensor


def constraints_of(
    optimiser: ConjugateGradients,
    columns: Sequence[BinnedColumn],
    pairs: Sequence[tuple[int, ...]],
    signs: np.ndarray,
) -> list[Monotone]:
    """A signed column has the same bins in all of its terms. Missing values are in no order."""
    numbers, device, constraints = optimiser.cell_numbers(), optimiser.scores.device, []
    for position in np.flatnonzero(signs).tolist():
        column = columns[position]
        order = np.arange(column.axis.n_bins)[:: signs[position]].tolist()
        cells, counts = [numbers[position,][None, order]], [column.counts[order], np.ones(1)]
        for pair in (pair for pair in pairs if position in pair):
            side = pair.index(position)
            across = columns[pair[1 - side]].counts
            # Purifying gives a slot without rows no effect.
            lines = np.flatnonzero(across).tolist()
            cells.append(numbers[pair].movedim(side, 1)[lines][:, order])
            counts.append(across[lines])
        shares, *line_shares = (as_tensor(own / (own.sum() or 1), device) for own in counts)
        constraints.append(Monotone(cells, shares, line_shares))
    return constraints


def exactly_monotone(model: AdditiveModel, signs: np.ndarray, data: TrainingData) -> AdditiveModel:
    """Remove the slight violations that training leaves, without moving the mean prediction."""
    rows, loss = data.rows, data.loss
    scores = torch.from_numpy(make_monotone(model, signs).scores(rows.X, threads=1).T[None])
    y, weight = torch.tensor(rows.y), torch.tensor(rows.weight)
    # The Newton step of a quadratic is the same in any units.
    scale = 1.0 if loss.is_quadratic else data.scale
    slope, curvature = loss.derivatives(scores / scale, y / scale)
    # One row's worth of curvature bounds the step where the classes are fully apart.
    shift = scale * (slope * weight).sum() / ((curvature * weight).sum() + weight.mean())
    return make_monotone(replace(model, intercept=model.intercept - shift.item()), signs)
