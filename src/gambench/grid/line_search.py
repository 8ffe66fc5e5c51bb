"""The arithmetic of a Newton step in every bag at once."""

from collections.abc import Sequence

from torch import Tensor

from gambench.core.losses import Loss
from gambench.nn.compiled import Kernel

_LONGEST_STEP = 4.0
_TINY = 1e-30


@Kernel
def weighted_derivatives(
    scores: Tensor, y: Tensor, weight: Tensor, loss: Loss
) -> tuple[Tensor, Tensor]:
    slope, curvature = loss.derivatives(scores, y)
    return slope.mul_(weight), curvature * weight


@Kernel
def step_length(
    change: Tensor,
    scores: Tensor,
    curvature: Tensor,
    weight: Tensor,
    descent: Tensor,
    hold: Tensor | float,
    loss: Loss,
) -> Tensor:
    """Newton's step along `change` in each bag, given the slope and the prior's curvature."""
    along = loss.curvature_along(change, scores, curvature, weight).sum((1, 2), keepdim=True)
    length = descent / (along + hold + _TINY)
    if loss.is_quadratic:
        return length
    # Far from where it was measured, the curvature says little.
    limit = _LONGEST_STEP / (change.abs().amax((1, 2), keepdim=True) + _TINY)
    return length.clamp(-limit, limit)


def total(parts: Sequence[Tensor]) -> Tensor:
    return sum(parts[1:], parts[0])


def dot(first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
    """One product for each bag, `(n_bags, 1, 1)`."""
    return total([(a * b).sum((1, 2), keepdim=True) for a, b in zip(first, second, strict=True)])
