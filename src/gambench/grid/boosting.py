"""A second fit of a small table's main effects: soft steps again, but by boosting.

On few rows the evidence is a noisy guide to the prior. Short moves that stop early err in other
ways, so the mean of the two fits is usually better than either.
"""

from collections.abc import Sequence
from math import inf

import torch
from torch import Tensor
from torch.nn.functional import pad

from gambench.grid.bags import Bags, lowered
from gambench.grid.conjugate_gradients import ConjugateGradients
from gambench.grid.design_matrix import DesignMatrix
from gambench.grid.line_search import step_length, weighted_derivatives
from gambench.grid.soft_steps import Feature, soft_steps

_N_TREES = 64
_WIDTH_PER_SPACING = 0.25
_RATE = 0.2
_SMOOTH_ROUNDS = 24
_MOST_ROUNDS = 1000
_ROUNDS_PER_CHECK = 4
_PATIENCE_ROUNDS = 16
_PROGRESS = 1e-4
_RIDGE = 0.1
# A category, or the missing value, moves at half speed if it has this many rows.
_HALF_SPEED_ROWS = 20.0
_SHARES = (0.5, 0.25, 0.125)


class Booster:
    """Tables are `(n_bags, n_outputs, n_features, n_slots)`, padded to the most slots."""

    def __init__(self, features: Sequence[Feature], slots: Tensor, bags: Bags) -> None:
        self.bags, device = bags, slots.device
        self.n_slots = max(len(feature.ranks) for feature in features)
        firsts = self.n_slots * torch.arange(len(features), device=device)[:, None]
        self._design = DesignMatrix(
            lambda rows: slots[:, rows] + firsts, slots.shape[1], self.n_slots * len(features)
        )
        bins = [torch.linspace(0, 1, len(f.ranks) - 1, device=device) for f in features]
        places = self.stacked(bins)
        stepped = self.stacked(
            [torch.full_like(own, f.ordered) for own, f in zip(bins, features, strict=True)]
        )
        thresholds = (torch.arange(_N_TREES, device=device) + 0.5).expand(len(bins), -1) / _N_TREES
        log_widths = torch.full_like(thresholds, _WIDTH_PER_SPACING / _N_TREES).log()
        steps = soft_steps(places[:, None].expand(-1, _N_TREES, -1), thresholds, log_widths)
        #: Each slot's share in each tree's two leaves, `(n_features, 2 * _N_TREES, n_slots)`.
        self._leaves = torch.cat([0.5 - steps, 0.5 + steps], 1) * stepped[:, None]
        self._alone = 1 - stepped[:, None]

    def stacked(self, by_feature: Sequence[Tensor]) -> Tensor:
        return torch.stack([pad(own, (0, self.n_slots - own.shape[-1])) for own in by_feature], -2)

    def scores(self, tables: Tensor) -> Tensor:
        return self._design.look_up(tables.flatten(2))

    def fit(self, tables: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Boost from `tables`, with which the rows have `scores`, to the lowest held-out error."""
        best, lowest, improved = (tables, scores), inf, 0
        for number in range(_MOST_ROUNDS):
            if not number % _ROUNDS_PER_CHECK:
                if (error := self.bags.error(scores).item()) < lowered(lowest, _PROGRESS):
                    best, lowest, improved = (tables, scores), error, number
                elif number > max(improved, _SMOOTH_ROUNDS) + _PATIENCE_ROUNDS:
                    break
            tables, scores = self.round(tables, scores, smooth=number < _SMOOTH_ROUNDS)
        return best

    def round(self, tables: Tensor, scores: Tensor, smooth: bool) -> tuple[Tensor, Tensor]:
        """All features move at once, and by less where correlation would make them overshoot."""
        bags = self.bags
        slope, curvature = weighted_derivatives(scores, bags.y, bags.train, bags.loss)
        move = self._move(torch.cat([slope, curvature]), smooth).view(tables.shape)
        change = self.scores(move)
        descent = (slope * change).sum((1, 2), keepdim=True)
        length = step_length(change, scores, curvature, bags.train, descent, 0.0, bags.loss)
        length = length.clamp(0, _RATE)
        return tables - length[..., None] * move, scores - length * change

    def _move(self, derivatives: Tensor, smooth: bool) -> Tensor:
        """Newton's step for the mean of each feature's trees or, unless `smooth`, for its best."""
        by_slot = self._design.tally(derivatives).view(-1, len(self._leaves), self.n_slots)
        by_slot = by_slot.transpose(0, 1)
        slope, curvature = by_slot.chunk(2, dim=1)
        total = curvature.sum(-1, keepdim=True)
        # The features share the constant's step, or each would take all of it.
        constant = slope.sum(-1, keepdim=True) / (total + _RIDGE)
        slope.addcmul_(curvature, constant, value=-1)
        ridge = _HALF_SPEED_ROWS * total / derivatives.shape[-1] + _RIDGE
        move = self._alone * slope / (curvature + ridge) + constant / len(by_slot)

        slope, curvature = (by_slot @ self._leaves.mT).chunk(2, dim=1)
        leaves = slope / (curvature + _RIDGE)
        if smooth:
            leaves = leaves / _N_TREES
        else:
            gains = (leaves * slope).unflatten(-1, (2, -1)).sum(2)
            gain, tree = gains.max(-1, keepdim=True)
            pace = (gain / (gain.amax(0) + 1e-30)).sqrt()
            leaves = leaves * torch.zeros_like(gains).scatter_(-1, tree, pace).repeat(1, 1, 2)
        return move.baddbmm_(leaves, self._leaves).transpose(0, 1).contiguous()


def blend_with_boosting(
    optimiser: ConjugateGradients, features: Sequence[Feature], slots: Tensor, base: Tensor
) -> tuple[dict[tuple[int, ...], Tensor], float]:
    """The main effects moved up to half-way to boosted ones, with pairs held, and their error.

    `base` is the best constant score. Boosting gets the largest share that does no harm.
    """
    booster, scores = Booster(features, slots, optimiser.bags), optimiser.scores
    mains = optimiser.term_sets[0].tables()
    first = booster.stacked([mains[column,] for column in range(len(features))])
    start = (base[:, None, None] / len(features)).expand_as(first)
    second, other_scores = booster.fit(start, scores + booster.scores(start - first))
    unblended = optimiser.bags.error(scores).item()
    for share in _SHARES:
        if (error := optimiser.bags.error(scores.lerp(other_scores, share)).item()) <= unblended:
            blended = first.lerp(second, share).unbind(2)
            return {(column,): table for column, table in enumerate(blended)}, error
    return mains, unblended
