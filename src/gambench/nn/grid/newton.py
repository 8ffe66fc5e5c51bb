"""The arithmetic of a Newton step in every bag at once."""

from collections.abc import Sequence

from torch import Tensor

from gambench.core.task import Task
from gambench.nn.compiled import Kernel
from gambench.nn.losses import derivatives

_LONGEST_STEP = 4.0
_TINY = 1e-30


@Kernel
def weighted_derivatives(
    scores: Tensor, y: Tensor, weight: Tensor, task: Task
) -> tuple[Tensor, Tensor]:
    slope, curvature = derivatives(scores, y, task)
    return slope.mul_(weight), curvature * weight


@Kernel
def step_length(
    change: Tensor,
    scores: Tensor,
    curvature: Tensor,
    weight: Tensor,
    descent: Tensor,
    hold: Tensor | float,
    task: Task,
) -> Tensor:
    """Newton's step along `change` in each bag, given the slope and the prior's curvature."""
    varying = change
    if task == "multiclass":
        chance = scores.softmax(1)
        varying, curvature = change - (chance * change).sum(1, keepdim=True), chance * weight
    length = descent / (dot([varying.square()], [curvature]) + hold + _TINY)
    if task == "regression":
        return length
    # Far from where it was measured, the curvature of a log-loss says little.
    limit = _LONGEST_STEP / (change.abs().amax((1, 2), keepdim=True) + _TINY)
    return length.clamp(-limit, limit)


def total(parts: Sequence[Tensor]) -> Tensor:
    return sum(parts[1:], parts[0])


def dot(first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
    """One product for each bag, `(n_bags, 1, 1)`."""
    return total([(a * b).sum((1, 2), keepdim=True) for a, b in zip(first, second, strict=True)])
