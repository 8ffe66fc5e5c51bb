"""The rows of a fit, and what each bag sees of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import copysign

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gambench.additive.term import Axis
from gambench.core.folds import assign_folds
from gambench.core.losses import Loss
from gambench.core.training_data import TrainingData
from gambench.grid.design_effects import Groups, constancy, design_effect
from gambench.nn.runtime import Runtime

N_BAGS = 8
_FEW_ROWS = 3000
_LEAST_NOISE = 1e-6
# The mean of the bags has seen more rows and varies less than each, so each may shrink less.
NOISE_DISCOUNT = 1.15


@dataclass(frozen=True)
class Bags:
    """The target, and two weights `(n_bags, 1, n_rows)`: in each bag's fit, and in its error.

    `weight` is the rows' own, or None if all are 1. `cases` numbers the rows, where some describe
    one case together. The last `n_validation` rows only judge.
    """

    loss: Loss
    y: Tensor
    train: Tensor
    held_out: Tensor
    weight: Tensor | None = None
    cases: Tensor | None = None
    groups: Groups | None = None
    n_validation: int = 0

    @property
    def is_small(self) -> bool:
        """Whether more work costs little, and the evidence is a noisy guide."""
        return len(self.y) - self.n_validation <= _FEW_ROWS

    @cached_property
    def _left_out(self) -> Tensor:
        """The weights of the training rows that each bag does not see."""
        return self.train.amax(0) - self.train

    def error(self, scores: Tensor) -> Tensor:
        """The mean loss of the bags' `scores` on the rows that judge them."""
        losses = self.loss.value(scores, self.y).reshape_as(self.held_out)
        return self.loss.error_factor * (losses * self.held_out).sum() / self.held_out.sum()

    def noise(self, scores: Tensor) -> Tensor:
        """The dispersion that scales the likelihood, from the rows that each bag left out."""
        noise = scores.new_ones(())
        if (by_row := self.loss.dispersion(scores, self.y)) is not None:
            noise = (by_row * self._left_out).sum() / self._left_out.sum()
        if self.cases is not None:
            # The residuals of a table of counts cancel within a case, the more the larger it is.
            noise = noise * design_effect(self._residuals(scores), self.cases)
        return noise.clamp(min=_LEAST_NOISE) / NOISE_DISCOUNT

    def group_excess(self, scores: Tensor) -> Tensor:
        """The groups' design effect less one.

        A term's design effect is one plus this times the constancy of each of its columns.
        """
        assert self.groups is not None
        return (design_effect(self._residuals(scores), self.groups.numbers) - 1).clamp(min=0)

    def _residuals(self, scores: Tensor) -> Tensor:
        return (self.loss.derivatives(scores, self.y)[0] * self._left_out).sum(0)


def draw_bags(data: TrainingData, axes: Sequence[Axis], runtime: Runtime) -> Bags:
    """Each bag leaves out one fold of the rows, and is judged on it or on the validation rows."""
    rows, n_validation = data.rows, len(data.validation or ())

    def padded(numbers: np.ndarray) -> Tensor:
        return torch.from_numpy(np.pad(numbers, (0, n_validation))).to(runtime.device)

    folds = assign_folds(rows, N_BAGS, runtime.rng)
    weight = runtime.tensor(rows.weight / rows.weight.mean())
    left_out = runtime.tensor(folds == np.arange(folds.max() + 1)[:, None, None])
    train, held_out = (pad(weight * share, (0, n_validation)) for share in (1 - left_out, left_out))
    y = rows.y
    if data.validation:
        y = np.concatenate([y, data.validation.y])
        held_out = torch.zeros_like(held_out)
        held_out[..., len(rows) :] = 1
    groups = None
    if rows.groups is not None:
        numbers = padded(rows.groups)
        slots = np.array([axis.slots(rows.X[:, axis.column]) for axis in axes], dtype=np.int32)
        shares = constancy(torch.from_numpy(slots).to(runtime.device), numbers[: len(rows)])
        groups = Groups(numbers, shares)
    return Bags(
        data.loss,
        runtime.tensor(data.standard(y)),
        train,
        held_out,
        weight=pad(weight, (0, n_validation)) if np.ptp(rows.weight) else None,
        cases=padded(rows.cases) if rows.shares_cases else None,
        groups=groups,
        n_validation=n_validation,
    )


def lowered(error: float, share: float) -> float:
    """`error` less a share of its size. A loss that leaves out a constant may be negative."""
    return error * (1 - copysign(share, error))
