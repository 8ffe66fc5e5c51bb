"""From a layer's tree outputs to its share of the scores: dropout, head and penalty in one pass."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gambench.nn.compiled import Kernel, compiling, is_compiling
from gambench.nn.dropout import Mask


def read_out(
    outputs: Tensor, head: Tensor, mask: Mask | None, n_penalised: int, pooled: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """For `outputs` `(n_tree_outputs, n_trees, n_rows)` and `head` `(n_scores, ..., n_trees)`:

    - what later layers read: a row for each output, or with `pooled` each tree's sum;
    - the scores, `(n_scores, n_rows)`;
    - the sum of squares of every tree's first `n_penalised` outputs.
    """
    return _ReadOut.apply(outputs, head, mask, n_penalised, pooled)


@Kernel
def _forward(
    outputs: Tensor, mask: Mask | None, n_penalised: int, pooled: bool
) -> tuple[Tensor, Tensor | None, Tensor]:
    kept = outputs if mask is None else mask.dense().mul_(outputs)
    squares = kept[:n_penalised].square().sum(-1).sum()
    return kept, kept.sum(0) if pooled and len(kept) > 1 else None, squares


@Kernel
def _backward(
    kept: Tensor,
    head: Tensor,
    mask: Mask | None,
    n_penalised: int,
    by_passed: Tensor | None,
    by_score: Tensor | None,
    by_squares: Tensor | None,
) -> tuple[Tensor, Tensor]:
    if by_score is None:
        by_score = kept.new_zeros(len(head), kept.shape[-1])
    by_kept = head[0, ..., None] * by_score[0]
    for score in range(1, len(head)):
        by_kept.addcmul_(head[score, ..., None], by_score[score])
    if by_passed is not None:
        by_kept += by_passed.view(-1, *kept.shape[1:])
    if by_squares is not None:
        penalised = torch.arange(len(kept), device=kept.device) < n_penalised
        by_kept.addcmul_(kept, (2 * by_squares * penalised)[:, None, None])
    if torch.compiler.is_compiling() and len(head) == 1:
        by_head = (kept * by_score[0]).sum(-1)  # Unlike a matrix product, this joins the loop.
    else:
        by_head = by_score @ kept.flatten(0, 1).T
    return by_kept if mask is None else by_kept.mul_(mask.dense()), by_head.view_as(head)


class _ReadOut(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, outputs: Tensor, head: Tensor, mask: Mask | None, n_penalised: int, pooled: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        head = head.detach()
        kept, sums, squares = _forward(outputs.detach(), mask, n_penalised, pooled)
        scores = head.flatten(1) @ kept.flatten(0, 1)
        ctx.save_for_backward(kept, head)
        ctx.settings, ctx.compiled = (mask, n_penalised), is_compiling()
        ctx.set_materialize_grads(False)
        return kept.flatten(0, 1) if sums is None else sums, scores, squares

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *upstream: Any) -> tuple[Tensor | None, ...]:
        upstream = tuple(g if g is None else g.detach().contiguous() for g in upstream)
        with compiling(ctx.compiled):
            return *_backward(*ctx.saved_tensors, *ctx.settings, *upstream), None, None, None
