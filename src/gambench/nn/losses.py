"""Each task's loss and its derivatives, on scores `(n_members, n_outputs, n_rows)`."""

import torch
from torch import Tensor
from torch.nn import functional

from gambench.core.task import Task


def row_losses(scores: Tensor, y: Tensor, task: Task) -> Tensor:
    """Squared error or log-loss, `(n_members, n_rows)`."""
    if task == "regression":
        return (scores[:, 0] - y).square()
    y = y.expand(len(scores), -1)
    if task == "binary":
        return functional.binary_cross_entropy_with_logits(scores[:, 0], y, reduction="none")
    return functional.cross_entropy(scores, y.long(), reduction="none")


def derivatives(scores: Tensor, y: Tensor, task: Task) -> tuple[Tensor, Tensor]:
    """Slope and curvature, score by score, of the log-loss or of half the squared error."""
    if task == "regression":
        return scores - y, scores.new_ones(1, 1, 1)
    if task == "binary":
        chance = scores.sigmoid()
        return chance - y, chance * (1 - chance)
    chance = scores.softmax(1)
    chosen = y == torch.arange(scores.shape[1], device=y.device)[:, None]
    return chance - chosen.to(chance.dtype), chance * (1 - chance)
