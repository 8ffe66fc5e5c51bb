"""1.5-entmax: like softmax, but small logits get exactly zero."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gambench.nn.compiled import Kernel

# A fixed count needs no word from the device; this many reach float32 precision on 10^5 logits.
_NEWTON_STEPS = 10


def entmax15(logits: Tensor) -> Tensor:
    """`relu(logits / 2 - shift) ** 2`, with the shift that makes the last axis sum to one."""
    return _Entmax.apply(logits)


def _roots(logits: Tensor) -> Tensor:
    """The square roots of the weights, without sorting.

    Their norm is convex in the shift, so Newton's method rises to the root and never passes it.
    """
    roots = ((logits - logits.amax(-1, keepdim=True)) / 2 + 1).relu_()
    for _ in range(_NEWTON_STEPS):
        norm = torch.linalg.vector_norm(roots, dim=-1, keepdim=True)
        roots.sub_(norm * (norm - 1).relu_() / roots.sum(-1, keepdim=True)).relu_()
    return roots.div_(torch.linalg.vector_norm(roots, dim=-1, keepdim=True))


# Each layer's logits have another shape, and this is the slowest kernel to compile.
_kernel = Kernel(_roots, any_shape=True)


class _Entmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor) -> Tensor:
        roots = _kernel(logits.detach())
        ctx.save_for_backward(roots)
        return roots.square()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Tensor:
        (roots,) = ctx.saved_tensors
        scaled = upstream * roots
        mean = scaled.sum(-1, keepdim=True) / roots.sum(-1, keepdim=True)
        return scaled.addcmul_(roots, mean, value=-1)
