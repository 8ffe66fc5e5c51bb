"""How far each leaf may move from zero, learnt from the data by maximising the evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

_MOST_CHANGE = 8.0
_OWN_STRENGTH = 10.0
# A round has one update, and the plain one stops short.
_RELAXATION = 1.3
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

    Every leaf also has a factor of its own, which lets a jump or a spike stand out. `base` and
    `variance` are `(n_bags, 1, n_leaves)`, and no bag's factors depend on another's. No tensor is
    changed in place, so a shallow copy is a snapshot.
    """

    def __init__(self, base: Tensor, groupings: Sequence[Grouping]) -> None:
        self._groupings = groupings
        self._factors = [base.new_ones(len(base), 1, own.n_groups) for own in groupings]
        self._own = torch.ones_like(base)
        self._product = base
        self.variance = base.clamp(*_BOUNDS)

    def update(self, energy: Tensor, determined: Tensor) -> None:
        """One of MacKay's fixed-point steps.

        `energy` is each leaf's squared posterior mean, and `determined` the share of its prior
        variance that the data removed. Both are summed over the outputs.
        """
        seen, product = energy / self.variance, torch.ones_like(energy)
        updated = []
        for (groups, _, strength), factors in zip(self._groupings, self._factors, strict=True):
            index = groups.expand_as(seen)
            zeros = torch.zeros_like(factors)
            found, expected = (zeros.scatter_add(2, index, own) for own in (seen, determined))
            change = _change(factors, found, expected, strength)
            updated.append(factors * change)
            change = change.gather(2, index)
            seen /= change
            product *= change
        change = _change(self._own, seen, determined, _OWN_STRENGTH)
        self._factors, self._own = updated, self._own * change
        self._product = product.mul_(change).mul_(self._product)
        self.variance = self._product.clamp(*_BOUNDS)

    def confine(self, allowed: Tensor) -> None:
        """Hold at zero, from now on, each leaf that is not `allowed`."""
        self._product = self._product * allowed
        self.variance = self._product.clamp(*_BOUNDS)


def _change(factors: Tensor, seen: Tensor, expected: Tensor, strength: float) -> Tensor:
    pull = strength / (1 + factors)
    change = (seen + pull).div_(pull.mul_(factors).add_(expected))
    return change.pow_(_RELAXATION).clamp_(1 / _MOST_CHANGE, _MOST_CHANGE)


def term_numbers(per_batch: Sequence[Tensor]) -> Tensor:
    """The number of each leaf's term, given for each batch any tensor `(n_terms, ...leaves)`."""
    numbers, first = [], 0
    for like in per_batch:
        own = torch.arange(first, first + len(like), device=like.device)
        numbers.append(own[:, None].expand(-1, like[0].numel()).flatten())
        first += len(like)
    return torch.cat(numbers)
