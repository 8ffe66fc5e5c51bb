"""QHAdam (Ma and Yarats, 2019) with NODE's constants, and all of its state on the device."""

from collections.abc import Iterable

import torch
from torch import Tensor

_BETAS = (0.95, 0.998)
_MOMENTUM_SHARE = 0.7


class QHAdam:
    """Adam, stepping along a mix of the momentum and the present gradient.

    `rate` is a tensor, to be changed in place, so that a captured CUDA graph sees the change.
    """

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float = 0.0) -> None:
        self.state = [(p, torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]
        self.weight_decay = weight_decay
        self.rate = self.state[0][0].new_zeros(())
        self.betas = self.rate.new_tensor(_BETAS)
        self.totals = self.rate.new_zeros(2)

    @torch.no_grad()
    def step(self) -> None:
        """Use up the gradients. A parameter without one stays exactly where it is."""
        # Running means whose weights sum to one need no bias correction.
        first, second = self.totals.mul_(self.betas).add_(1).reciprocal()
        for parameter, mean, mean_square in self.state:
            if (gradient := parameter.grad) is None:
                continue
            parameter.grad = None
            if self.weight_decay:
                gradient.add_(parameter, alpha=self.weight_decay)
            mean.lerp_(gradient, first)
            scratch = gradient.square()
            mean_square.lerp_(scratch, second)
            size = torch.sqrt(mean_square, out=scratch).add_(1e-8)
            parameter.addcdiv_(
                gradient.lerp_(mean, _MOMENTUM_SHARE).mul_(self.rate), size, value=-1
            )
