"""Monotone constraints as part of the loss, by the alternating direction method of multipliers.

The score never falls with a column exactly if its terms can each be made never to fall, by passing
functions of that column from one to another. So every line of every table along the column has a
monotone copy, and a penalty draws the tables to their copies, apart from what can be passed on.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import isotonic_regression
from torch import Tensor

# Overshooting each update speeds the method up.
_RELAXATION = 1.6


class Monotone:
    """One column's constraint. Lines are `(n_bags, n_lines, n_bins)`.

    `cells` has, for each term that reads the column and its main effect first, the positions
    `(n_lines, n_bins)` of its cells among all tables', with bins in the order in which the score
    must rise. `shares` `(n_bins,)` and `line_shares` give the rows in each bin and in each line.
    The penalty is multiplied by a `scale` for each bag, `(n_bags, 1, 1)`.
    """

    def __init__(
        self, cells: Sequence[Tensor], shares: Tensor, line_shares: Sequence[Tensor]
    ) -> None:
        self._cells = torch.cat(list(cells))
        self._shares = _tempered(shares)
        #: Takes the mean of each term's lines, `(n_terms, n_lines)`.
        self._means = torch.block_diag(*(_tempered(own)[None] for own in line_shares))
        self._weight = self._means.sum(0)[:, None] * self._shares
        self._target: Tensor | None = None

    def _lines(self, tables: Tensor) -> Tensor:
        return tables[:, 0].index_select(1, self._cells.flatten()).unflatten(1, self._cells.shape)

    def _unexplained(self, lines: Tensor) -> Tensor:
        """What is left of `lines` when the terms have passed on all that they can."""
        means = self._means @ lines
        return lines - self._means.sign().T @ (means - means.mean(1, keepdim=True))

    def project(self, tables: Tensor) -> None:
        """Renew the copies and the multipliers for these `tables`, `(n_bags, 1, n_cells)`."""
        lines = self._lines(tables)
        if self._target is None:
            aim = self._unexplained(lines)
        else:
            placed = self._target + self._unexplained(lines - self._target)
            aim = self._multipliers + self._copies.lerp(placed, _RELAXATION)
        self._copies: Tensor = _isotonic(aim, self._shares)
        self._multipliers: Tensor = aim - self._copies
        self._target = self._copies - self._multipliers
        self._gap = self._unexplained(lines - self._target)

    def add_slope(self, by_cell: Tensor, scale: Tensor) -> None:
        by_cell[:, 0].index_add_(
            1, self._cells.flatten(), (self._gap * self._weight).flatten(1).mul_(scale[:, 0])
        )

    def add_curvature(self, by_cell: Tensor, scale: Tensor) -> None:
        weight = self._weight.clone()
        # All the terms share in a move of the main effect.
        weight[0] /= len(self._means)
        by_cell[:, 0].index_add_(1, self._cells.flatten(), weight.flatten() * scale[:, 0])

    def curvature_along(self, change: Tensor) -> Tensor:
        """`(n_bags, 1, 1)`, for a change of the tables that `move` may then make."""
        self._change = self._unexplained(self._lines(change))
        return (self._change.square() * self._weight).sum((1, 2), keepdim=True)

    def move(self, length: Tensor) -> None:
        self._gap.addcmul_(self._change, length, value=-1)


def _tempered(shares: Tensor) -> Tensor:
    """The order must hold in bins with hardly a row, too."""
    return (shares / shares.sum() + 1 / len(shares)) / 2


def _isotonic(lines: Tensor, weights: Tensor) -> Tensor:
    """The nearest lines that never fall."""
    rising = lines.clone()
    falls = (lines.diff(dim=-1) < 0).any(-1)
    if len(values := lines[falls].cpu().double().numpy()):
        # With each line lifted above the one before, a single pass treats them all apart.
        lifts = (np.ptp(values) + 1) * np.arange(len(values))[:, None]
        each = np.tile(weights.cpu().double().numpy(), len(values))
        fitted = isotonic_regression((values + lifts).ravel(), weights=each).x
        rising[falls] = torch.from_numpy(fitted.reshape(values.shape) - lifts).to(lines)
    return rising
