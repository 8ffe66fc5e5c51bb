"""Products with a matrix of entmax weights, most of which are usually zero."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import embedding_bag

from gambench.nn.network import Share

_SPARSE_BELOW = 0.25

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


def spread(weights: Tensor, columns: Tensor, width: int) -> Tensor:
    """A last axis of `width`, with each weight at its (increasing) column and zero elsewhere."""
    if weights.shape[-1] == width:
        return weights
    return weights.new_zeros(*weights.shape[:-1], width).scatter_(-1, columns, weights)


def mixer(
    weights: Tensor, share: Share, columns: Tensor | None = None, width: int | None = None
) -> Callable[[Tensor], Tensor]:
    """`weights @ sources`, after `spread` if `columns` are given; a CPU skips zeros if that pays.

    Entmax passes no gradient through a zero, so this is exact. A GPU would have to report how
    many zeros there are, and always takes the dense product.
    """
    width = width or weights.shape[1]
    if weights.is_cpu and weights.count_nonzero() < _SPARSE_BELOW * len(weights) * width:
        (places,) = weights.flatten().nonzero(as_tuple=True)
        starts = torch.searchsorted(places, torch.arange(len(weights) + 1) * weights.shape[1])
        at = places % width if columns is None else columns.flatten().index_select(0, places)
        pattern = _Pattern(starts, at, width)
        values = share(weights.flatten().index_select(0, places))
        return lambda sources: _SparseProduct.apply(values, sources, pattern)
    dense = share(weights if columns is None else spread(weights, columns, width))
    return lambda sources: dense @ sources


class _Pattern:
    """Where a matrix is not zero: each entry's column, and the entry at which each row starts."""

    def __init__(self, starts: Tensor, columns: Tensor, width: int) -> None:
        self.starts, self.columns, self.shape = starts, columns, (len(starts) - 1, width)

    @cached_property
    def by_column(self) -> tuple[Tensor, Tensor, Tensor]:
        """The entries' order by column, their rows in that order, and each column's start."""
        # SciPy transposes by counting, in a fifth of the time that a sort takes.
        numbers = np.arange(len(self.columns))
        turned = csr_array((numbers, self.columns.numpy(), self.starts.numpy()), self.shape).tocsc()
        parts = turned.data, turned.indices, turned.indptr[:-1]
        order, rows, starts = (torch.from_numpy(part) for part in parts)
        return order, rows, starts


class _SparseProduct(torch.autograd.Function):
    # `embedding_bag` is three times as fast as the product of a sparse tensor.
    @staticmethod
    def forward(ctx: Any, values: Tensor, sources: Tensor, pattern: _Pattern) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(values, sources)
        return _sum_rows(pattern.columns, sources, pattern.starts[:-1], values)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        pattern, (values, sources) = ctx.pattern, ctx.saved_tensors
        upstream, by_value, by_source = upstream.contiguous(), None, None
        if ctx.needs_input_grad[0]:
            matrix = torch.sparse_csr_tensor(
                pattern.starts, pattern.columns, values, pattern.shape, check_invariants=False
            )
            by_value = torch.sparse.sampled_addmm(matrix, upstream, sources.T, beta=0).values()
        if ctx.needs_input_grad[1]:
            order, rows, starts = pattern.by_column
            by_source = _sum_rows(rows, upstream, starts, values.index_select(0, order))
        return by_value, by_source, None


def _sum_rows(chosen: Tensor, matrix: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    return embedding_bag(
        chosen, matrix.detach(), starts, mode="sum", per_sample_weights=weights.detach()
    )
