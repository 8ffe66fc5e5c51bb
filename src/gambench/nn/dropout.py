"""Dropout that spends 16 random bits a value: drawing is most of what torch's own costs."""

import torch
from torch import Tensor

_LEVELS = 2**16


def dropout(values: Tensor, rate: float, generator: torch.Generator | None) -> Tensor:
    """Zero each value with probability `rate`, to within 2^-17, and keep the mean."""
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    if not dropped:
        return values
    words = torch.empty((values.numel() + 3) // 4, dtype=torch.int64, device=values.device)
    noise = words.random_(-(2**63), None, generator=generator).view(torch.int16)
    noise = noise[: values.numel()].view(values.shape).to(values.dtype)
    kept = noise.ge_(dropped - _LEVELS // 2)
    return values * kept.mul_(_LEVELS / (_LEVELS - dropped))
