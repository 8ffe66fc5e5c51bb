"""The rows of a fit, and what each bag sees of them."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from gambench.core.task import Task
from gambench.nn.grid.dependence import Groups, design_effect
from gambench.nn.losses import derivatives, row_losses

_FEW_ROWS = 3000
_LEAST_NOISE = 1e-6
# The mean of the bags has seen more rows and varies less than each, so each may shrink less.
BOLDNESS = 1.15


@dataclass(frozen=True)
class Sample:
    """The target, and two weights `(n_bags, 1, n_rows)`: in each bag's fit, and in its error.

    `weight` is the rows' own, or None if all are 1. `cases` numbers the rows, where some describe
    one case together. The last `n_validation` rows only judge.
    """

    task: Task
    n_outputs: int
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
        losses = row_losses(scores, self.y, self.task)
        return (losses * self.held_out[:, 0]).sum() / self.held_out.sum()

    def noise(self, scores: Tensor) -> Tensor:
        """The dispersion that scales the likelihood, from the rows that each bag left out."""
        noise = scores.new_ones(())
        if self.task == "regression":
            noise = ((scores - self.y).square() * self._left_out).sum() / self._left_out.sum()
        if self.cases is not None:
            # The residuals of a table of counts cancel within a case, the more the larger it is.
            noise = noise * design_effect(self._residuals(scores), self.cases)
        return noise.clamp(min=_LEAST_NOISE) / BOLDNESS

    def group_excess(self, scores: Tensor) -> Tensor:
        """The groups' design effect less one.

        A term's design effect is one plus this times the constancy of each of its columns.
        """
        assert self.groups is not None
        return (design_effect(self._residuals(scores), self.groups.numbers) - 1).clamp(min=0)

    def _residuals(self, scores: Tensor) -> Tensor:
        return (derivatives(scores, self.y, self.task)[0] * self._left_out).sum(0)
