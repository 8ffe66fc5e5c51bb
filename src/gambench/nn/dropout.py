"""Dropout that draws per unit and per row, not per value: drawing is most of what it costs.

A value's noise is `a * key + b` modulo 2^32, with `a` and `b` drawn for its unit and `key` for its
row. Within a row the units are fully independent, and so are any two rows. A batch's gradient
therefore has the mean and the variance that ordinary dropout gives it.
"""

from typing import NamedTuple

import torch
from torch import Tensor

_LOWEST = -(2**31)


class Mask(NamedTuple):
    """A mask too cheap to store: `dense` makes it where it is used."""

    by_unit: Tensor
    by_row: Tensor
    cutoff: Tensor
    scale: Tensor

    @classmethod
    def draw(cls, like: Tensor, rate: float, generator: torch.Generator | None) -> "Mask":
        """For a tensor whose last axis is rows."""

        def integers(*shape: int) -> Tensor:
            empty = like.new_empty(shape, dtype=torch.int32)
            return empty.random_(_LOWEST, -_LOWEST, generator=generator)

        return cls(
            integers(2, *like.shape[:-1], 1),
            integers(like.shape[-1]),
            like.new_full((), _LOWEST + rate * 2**32),
            like.new_full((), 1 / (1 - rate)),
        )

    def dense(self) -> Tensor:
        """Zero where a value is dropped, and elsewhere the factor that keeps the mean."""
        noise = (self.by_unit[0] * self.by_row).add_(self.by_unit[1])
        return noise.to(self.scale.dtype).ge_(self.cutoff).mul_(self.scale)


def dropout(values: Tensor, rate: float, generator: torch.Generator | None) -> Tensor:
    """Zero each value with probability `rate`, and keep the mean. The last axis is rows."""
    return values * Mask.draw(values, rate, generator).dense() if rate else values
