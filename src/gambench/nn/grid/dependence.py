"""Design effects: how far rows in groups, or of unequal weight, overstate what they tell."""

from typing import NamedTuple

import torch
from torch import Tensor

_TINY = 1e-30


class Groups(NamedTuple):
    """Each row's group, and for each column how far it is constant within groups, from 0 to 1."""

    numbers: Tensor
    constancy: Tensor

    def excess(self, residuals: Tensor) -> Tensor:
        """Kish's design effect less one, from `(n_outputs, n_rows)`.

        A term's design effect is one plus this times the constancy of each of its columns.
        """
        totals = torch.zeros_like(residuals).index_add_(1, self.numbers, residuals)
        return (totals.square().sum() / (residuals.square().sum() + _TINY) - 1).clamp(min=0)


def constancy(slots: Tensor, numbers: Tensor) -> Tensor:
    """For each column, how often beyond chance a row shares its bin with another of its group."""
    order = numbers.argsort()
    follows = numbers[order].diff() == 0
    rows, others = order[1:][follows], order[:-1][follows]
    same = (slots[:, rows] == slots[:, others]).sum(1) / max(1, len(rows))
    chance = torch.stack([(own.bincount() / len(own)).square().sum() for own in slots.int()])
    return ((same - chance) / (1 - chance + _TINY)).clamp(0, 1)


def between_bags(leaves: Tensor, variance: Tensor, determined: Tensor) -> Tensor:
    """Each leaf's jackknife variance over the one that independent rows would give it."""
    n_bags, n_outputs = leaves.shape[:2]
    found = (leaves - leaves.mean(0)).square().sum((0, 1)) * (1 - 1 / n_bags)
    expected = variance * determined * (1 - determined / n_outputs).clamp(min=0.01)
    return found / (expected + _TINY)
