"""The grid solver's building block: a tree of depth one, evaluated on a feature's bins."""

from typing import NamedTuple

import torch
from torch import Tensor

from gambench.nn.trees import Trees

# A gate is open over four widths, so neighbouring steps overlap and their sum can be smooth.
_WIDTH_PER_SPACING = 0.4


class Feature(NamedTuple):
    """A binned column. Each tensor has one entry per slot, and the last slot is for missing values.

    `ranks`, in [0, 1], is where the steps see a bin, and `values` is its standardised mean.
    """

    ordered: bool
    ranks: Tensor
    values: Tensor
    #: 1 where a bin is far fuller than most, as when 0 stands for "not measured".
    crowded: Tensor


def soft_steps(inputs: Tensor, thresholds: Tensor, log_widths: Tensor) -> Tensor:
    """Trees that rise from -1/2 to 1/2, on `inputs` `(..., n_points)` with gates `(...)`."""
    leaves = torch.arange(2.0, device=inputs.device).sub_(0.5)[None, :, None]
    trees = Trees.of(
        thresholds.reshape(1, -1),
        log_widths.reshape(1, -1),
        leaves.expand(1, 2, thresholds.numel()),
    )
    return trees(inputs.flatten(0, -2)[None]).view_as(inputs)


def halving_gates(n_trees: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Halvings, thresholds and log widths of 1, then 2, then 4, ... steps spread over [0, 1]."""
    numbers = torch.arange(n_trees, device=device) + 1.5
    halvings = numbers.log2().floor()
    return halvings, numbers / 2**halvings - 1, (_WIDTH_PER_SPACING / 2**halvings).log()
