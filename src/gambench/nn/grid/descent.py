"""Fitting every bag at once: rounds of learning gates and priors, then the leaves."""

from collections.abc import Callable, Sequence
from math import inf, log
from typing import Any, NamedTuple

from torch import Tensor

from gambench.nn.compiled import Kernel
from gambench.nn.grid.dependence import Groups
from gambench.nn.grid.family import Family
from gambench.nn.losses import derivatives, row_losses
from gambench.task import Task

_STEPS_PER_ROUND = 5
_FEW_ROWS = 3000
# On few rows an iteration costs little beside a round's updates, and collinear columns need many.
_ITERATIONS_ON_FEW_ROWS = 3
_MOST_ITERATIONS, _MOST_ITERATIONS_WITH_PAIRS = 16, 4
# A round has stopped short if its last iteration gained this much log-likelihood per row, and
# the held-out error fell by this share.
_UNSETTLED_GAIN, _UNSETTLED_FALL = 1e-4, 3e-3
# In log-likelihood. Pairs are chosen on the rows that judge them, so useless ones gain up to this.
_LUCKY_GAIN = 10.0
_PROGRESS = 3e-4
_PATIENCE_ROUNDS = 2
_LONGEST_STEP = 4.0
# How much of a row's residual its cells may take, in odds, summed over the terms.
_FIRST_FREEDOM = 0.15
_TINY = 1e-30


class Sample(NamedTuple):
    """The target, and two weights `(n_bags, 1, n_rows)`: in each bag's fit, and in its error.

    `weighted` says that the rows' own weights differ. The last `n_validation` rows only judge.
    """

    task: Task
    n_outputs: int
    y: Tensor
    train: Tensor
    held_out: Tensor
    weighted: bool = False
    groups: Groups | None = None
    n_validation: int = 0

    @property
    def is_small(self) -> bool:
        """Whether more work costs little, and the evidence is a noisy guide."""
        return len(self.y) - self.n_validation <= _FEW_ROWS

    @property
    def left_out(self) -> Tensor:
        """The weights of the training rows that each bag does not see."""
        return self.train.amax(0) - self.train

    def error(self, scores: Tensor) -> Tensor:
        """The mean loss of the bags' `scores` on the rows that judge them."""
        losses = row_losses(scores, self.y, self.task)
        return (losses * self.held_out[:, 0]).sum() / self.held_out.sum()


class Descent:
    """`best` holds every term's tables from the round with the lowest held-out error."""

    def __init__(self, sample: Sample, report: Callable[[int], Any] = lambda _: None) -> None:
        self.sample, self._report = sample, report
        self.families: list[Family] = []
        self.scores = sample.y.new_zeros(len(sample.train), sample.n_outputs, len(sample.y))
        self.steps = 0
        self.best: dict[tuple[int, ...], Tensor] = {}
        self.best_scores = self.scores
        self._weight = sample.train
        self._lowest_error = inf
        self._without_newest = self._lowest_error, self.best, self.best_scores
        self._least_iterations = _ITERATIONS_ON_FEW_ROWS if sample.is_small else 1
        self._iterations = self._least_iterations
        self._last_gain = self.scores.new_zeros(())
        self._earlier_leaves: list[Tensor] = []

    def fit(self, family: Family, max_steps: int, optional: bool = False) -> None:
        """Add `family` and train all terms. An optional one is kept only if the error falls."""
        self.families.append(family)
        self._without_newest = self._lowest_error, self.best, self.best_scores
        if not optional:
            self._lowest_error = inf
        self._iterations, self._earlier_leaves = self._least_iterations, []
        stalled, first_step, last_step = 0, self.steps, self.steps + max_steps
        while self.steps < last_step and stalled < _PATIENCE_ROUNDS:
            self.round(min(_STEPS_PER_ROUND, last_step - self.steps))
            before = self._lowest_error
            stalled = 0 if self._keep_if_best() else stalled + 1
            if self.steps > first_step + _STEPS_PER_ROUND:
                self._pace(self._lowest_error <= before * (1 - _UNSETTLED_FALL))

    def _pace(self, error_fell: bool) -> None:
        """Nearly collinear columns with little noise take many iterations, and others few."""
        most = _MOST_ITERATIONS if len(self.families) == 1 else _MOST_ITERATIONS_WITH_PAIRS
        if error_fell and self._last_gain > _UNSETTLED_GAIN:
            self._iterations = min(2 * self._iterations, most)
        else:
            self._iterations = max(self._iterations // 2, self._least_iterations)

    def roughen(self, max_steps: int) -> None:
        """Give each cell of the newest family more freedom, for as long as the error falls.

        The evidence is judged leaf by leaf, and misses detail that only many terms together can
        hold, such as rows that repeat.
        """
        family, last_step = self.families[-1], self.steps + max_steps
        n_terms = sum(len(group.terms) for group in family.groups)
        floor = _FIRST_FREEDOM / (n_terms * self.mean_derivatives()[1].sum(1).mean())
        while self.steps < last_step:
            family.prior.raise_floor(floor)
            self.round(min(_STEPS_PER_ROUND, last_step - self.steps), n_updates=0)
            if not self._keep_if_best():
                break
            floor = floor * 3

    def drop_if_lucky(self) -> None:
        """Go back to before the newest family, if it gained no more than choosing it explains."""
        if self.sample.n_validation:
            return  # Those rows had no say in the choice.
        before, now = self._without_newest[0], self._lowest_error
        per_row = before - now
        if self.sample.task == "regression":
            per_row = log((before + _TINY) / (now + _TINY)) / 2
        if per_row * self.sample.train.mean(0).sum() < _LUCKY_GAIN:
            self._lowest_error, self.best, self.best_scores = self._without_newest

    def _keep_if_best(self) -> bool:
        """Whether the held-out error has fallen by enough to go on."""
        error, lowest = self.sample.error(self.scores).item(), self._lowest_error
        if error < lowest:
            self._lowest_error, self.best_scores = error, self.scores
            self.best = {t: table for own in self.families for t, table in own.tables().items()}
        self._report(self.steps)
        return error < lowest * (1 - _PROGRESS)

    def mean_derivatives(self) -> tuple[Tensor, Tensor]:
        """The bags' mean weighted slope and curvature, each `(n_outputs, n_rows)`."""
        slope, curvature = self._derivatives()
        return slope.mean(0), curvature.mean(0)

    def round(self, n_steps: int, n_updates: int = 2) -> None:
        """Nothing in here waits for the device."""
        self._weight = self.sample.train / self._noise()
        slope, curvature = self.mean_derivatives()
        groups, excess = self.sample.groups, self.group_excess()
        for family in self.families:
            effects = 1 + excess if self.sample.weighted else None
            if groups is not None:
                effects = 1 + excess * family.over_columns(groups.constancy)
            family.learn(slope, curvature, n_updates, effects)
        self.scores = _total([family.scores(family.leaves) for family in self.families])
        self._repeat_last_move()
        self._conjugate_gradients(n_steps * self._iterations)
        self.steps += n_steps

    def group_excess(self) -> Tensor:
        """`Groups.excess` of the residuals of the rows that each bag left out; 0 without groups."""
        sample = self.sample
        if sample.groups is None:
            return self.scores.new_zeros(())
        slope = derivatives(self.scores, sample.y, sample.task)[0]
        return sample.groups.excess((slope * sample.left_out).sum(0))

    def _noise(self) -> Tensor | float:
        """For regression, the variance of the rows that each bag left out."""
        sample = self.sample
        if sample.task != "regression":
            return 1.0
        left_out = sample.left_out
        return (((self.scores - sample.y).square() * left_out).sum() / left_out.sum()).clamp(
            min=1e-6
        )

    def _repeat_last_move(self) -> None:
        """Each round restarts the conjugate gradients, which would forget a long valley."""
        families, earlier = self.families, self._earlier_leaves
        self._earlier_leaves = [family.leaves.clone() for family in families]
        if earlier:
            slope, curvature = self._derivatives()
            steps = [now - then for now, then in zip(self._earlier_leaves, earlier, strict=True)]
            self._move(steps, [family.gradient(slope) for family in families], curvature)

    def _conjugate_gradients(self, n_steps: int) -> None:
        families, previous = self.families, None
        for _ in range(n_steps):
            slope, curvature = self._derivatives()
            gradients = [family.gradient(slope) for family in families]
            steps = [family.precondition(g) for family, g in zip(families, gradients, strict=True)]
            size = _dot(gradients, steps)
            if previous is not None:
                # Polak and Ribiere's rule, which restarts itself where the loss is not quadratic.
                old_gradients, old_steps, old_size = previous
                keep = ((size - _dot(old_gradients, steps)) / (old_size + _TINY)).clamp(min=0)
                steps = [new.addcmul_(old, keep) for new, old in zip(steps, old_steps, strict=True)]
            previous = gradients, steps, size
            gain = self._move(steps, gradients, curvature)
        self._last_gain = gain.mean() / len(self.sample.y)

    def _move(
        self, steps: Sequence[Tensor], gradients: Sequence[Tensor], curvature: Tensor
    ) -> Tensor:
        """Go to the lowest point along `steps`, and return how far each bag's loss should fall."""
        moving = list(zip(self.families, steps, strict=True))
        change = _total([family.scores(step) for family, step in moving])
        hold = _dot(steps, [step / family.prior.variance for family, step in moving])
        descent, task = _dot(gradients, steps), self.sample.task
        length = step_length(change, self.scores, curvature, self._weight, descent, hold, task)
        self.scores.addcmul_(change, length, value=-1)
        for family, step in moving:
            family.leaves.addcmul_(step, length, value=-1)
        return length * descent / 2

    def _derivatives(self) -> tuple[Tensor, Tensor]:
        return weighted_derivatives(self.scores, self.sample.y, self._weight, self.sample.task)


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
    length = descent / (_dot([varying.square()], [curvature]) + hold + _TINY)
    if task == "regression":
        return length
    # Far from where it was measured, the curvature of a log-loss says little.
    limit = _LONGEST_STEP / (change.abs().amax((1, 2), keepdim=True) + _TINY)
    return length.clamp(-limit, limit)


def _total(parts: Sequence[Tensor]) -> Tensor:
    return sum(parts[1:], parts[0])


def _dot(first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
    """One product for each bag, `(n_bags, 1, 1)`."""
    return _total([(a * b).sum((1, 2), keepdim=True) for a, b in zip(first, second, strict=True)])
