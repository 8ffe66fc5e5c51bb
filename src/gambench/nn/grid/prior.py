"""How far each leaf may move from zero, learnt from the data by maximising the evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

_MOST_CHANGE = 8.0
_BOUNDS = (1e-12, 1e6)


class Grouping(NamedTuple):
    """Each leaf's group, out of `n_groups`: its term, say, or the width of its tree.

    A group has a factor with a log-logistic prior around 1. `strength` 1 makes that the horseshoe,
    and more holds the factors closer together.
    """

    groups: Tensor
    n_groups: int
    strength: float


class Prior:
    """Independent normal leaves, whose variance is `base` times one factor from each grouping.

    Every leaf also has a factor of its own, which lets a jump or a spike stand out.
    """

    def __init__(
        self, base: Tensor, groupings: Sequence[Grouping], floor: Tensor | float = 1.0
    ) -> None:
        own = Grouping(torch.arange(len(base), device=base.device), len(base), 10.0)
        self._factors = [
            (grouping, base.new_ones(grouping.n_groups)) for grouping in (*groupings, own)
        ]
        self._product, self._floor = base, floor
        self.variance = base.clamp(*_BOUNDS)

    def update(self, energy: Tensor, determined: Tensor) -> None:
        """One of MacKay's fixed-point steps.

        `energy` is each leaf's squared posterior mean, and `determined` the share of its prior
        variance that the data removed. Both are summed over the outputs.
        """
        for (groups, _, strength), factors in self._factors:
            seen = torch.zeros_like(factors).index_add_(0, groups, energy / self.variance)
            expected = torch.zeros_like(factors).index_add_(0, groups, determined)
            pull = strength / (1 + factors)
            change = (seen + pull) / (expected + pull * factors)
            factors *= change.clamp_(1 / _MOST_CHANGE, _MOST_CHANGE)
            self._product = self._product * change.index_select(0, groups)
            self.variance = self._product.clamp(*_BOUNDS)

    def raise_floor(self, height: Tensor) -> None:
        """Add `height` times `floor` to the learnt variances, until the next update."""
        self.variance = (self._product + height * self._floor).clamp(*_BOUNDS)


def term_numbers(per_group: Sequence[Tensor]) -> Tensor:
    """The number of each leaf's term, given for each group any tensor `(n_terms, ...leaves)`."""
    numbers, first = [], 0
    for like in per_group:
        own = torch.arange(first, first + len(like), device=like.device)
        numbers.append(own[:, None].expand(-1, like[0].numel()).flatten())
        first += len(like)
    return torch.cat(numbers)
