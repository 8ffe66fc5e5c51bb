"""A concatenation that grows in place, where `torch.cat` would copy every earlier part again."""

from typing import Any

import torch
from torch import Tensor


class Concatenation:
    """Joins tensors `(n_lines, n_rows)` along their first axis, up to `most_lines` in all."""

    def __init__(self, most_lines: int) -> None:
        self.most_lines = most_lines

    def start(self, first: Tensor) -> Tensor:
        self._room = first.new_empty(self.most_lines, first.shape[1])
        self._so_far = self._room[:0]
        return self.add(first)

    def add(self, part: Tensor) -> Tensor:
        self._so_far = _Add.apply(self._so_far, part, self._room)
        return self._so_far


class _Add(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, so_far: Tensor, part: Tensor, room: Tensor) -> Tensor:
        ctx.sizes = len(so_far), len(part)
        # Lines are written once, so `.data` may hide the write from autograd's check for changes.
        joined = room.data[: sum(ctx.sizes)].data
        joined[len(so_far) :] = part
        return joined

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return *upstream.split(ctx.sizes), None
