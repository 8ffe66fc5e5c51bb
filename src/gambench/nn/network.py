"""What the training loop asks of a network."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

Share = Callable[[Tensor], Tensor]
Scorer = Callable[[Tensor], tuple[Tensor, Tensor | float]]


def unchanged(tensor: Tensor) -> Tensor:
    return tensor


class Network(nn.Module):
    """A model whose step has two parts: work on the weights alone, then work on rows.

    The training loop does the first part once, and the second on as many slices of the batch as
    keep it in cache. Called like any module, it does both.
    """

    #: Draws the dropout masks; None is torch's global generator.
    generator: torch.Generator | None = None
    #: How many intermediate values one row needs.
    values_per_row: int
    #: Whether the prediction is the mean along the first axis of the scores.
    is_ensemble = False
    bias: Tensor

    def scorer(self, share: Share = unchanged) -> Scorer:
        """A function from `(n_features, n_rows)` to scores and a penalty, a mean over rows.

        Scores are `(n_members, n_outputs, n_rows)`. Every tensor that the function keeps and that
        needs a gradient goes through `share`.
        """
        raise NotImplementedError

    def start(self, rows: Tensor) -> None:
        """Set any weights that start from the data, `(n_rows, n_features)`."""

    def repays_compiling(self, n_rows_seen: int) -> bool:
        """Whether compiling saves time on a CPU, if all steps together see this many rows."""
        return False

    def anneal(self, progress: float) -> None:
        """Move from soft choices, at 0, to final ones, at 1."""

    def forward(self, rows: Tensor) -> Tensor:
        """The scores, `(n_rows, n_outputs)`.

        Parameters
        ----------
        rows : Tensor of shape (n_rows, n_features)
            The inputs.
        """
        return self.scorer()(rows.T)[0].mean(0).T
