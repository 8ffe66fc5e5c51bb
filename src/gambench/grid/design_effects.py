"""Design effects: how far rows that belong together overstate what they tell."""

from typing import NamedTuple

import torch
from torch import Tensor

_TINY = 1e-30


class Groups(NamedTuple):
    """Each row's group, and for each column how far it is constant within groups, from 0 to 1."""

    numbers: Tensor
    constancy: Tensor

    def constancy_of(self, columns: tuple[int, ...]) -> Tensor:
        return torch.stack([self.constancy[column] for column in columns]).prod()


def design_effect(residuals: Tensor, numbers: Tensor) -> Tensor:
    """Kish's factor for rows that share `numbers`, from weighted slopes `(n_outputs, n_rows)`."""
    totals = torch.zeros_like(residuals).index_add_(1, numbers, residuals)
    return (totals.square().sum() + _TINY) / (residuals.square().sum() + _TINY)


def constancy(slots: Tensor, numbers: Tensor) -> Tensor:
    """For each column, how often beyond chance a row shares its bin with another of its group."""
    order = numbers.argsort()
    follows = numbers[order].diff() == 0
    rows, others = order[1:][follows], order[:-1][follows]
    same = (slots[:, rows] == slots[:, others]).sum(1) / max(1, len(rows))
    chance = torch.stack([(own.bincount() / len(own)).square().sum() for own in slots.int()])
    return ((same - chance) / (1 - chance + _TINY)).clamp(0, 1)
