"""Training all bags at once: a round learns the priors, then the leaves by conjugate gradients."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from math import inf
from typing import Any

import torch
from torch import Tensor

from gambench.grid.bags import Bags, lowered
from gambench.grid.line_search import dot, step_length, total, weighted_derivatives
from gambench.grid.monotone import Monotone
from gambench.grid.prior import Prior
from gambench.grid.terms import TermSet

_STEPS_PER_ROUND = 5
_CONSTRAINED_ROUNDS, _PROJECTIONS_PER_ROUND, _ITERATIONS_PER_PROJECTION = 4, 8, 2
# On few rows an iteration costs little beside a round's updates, and collinear columns need many.
_ITERATIONS_ON_FEW_ROWS = 3
_MOST_ITERATIONS, _MOST_ITERATIONS_WITH_PAIRS = 16, 4
# A round has stopped short if its last iteration gained this much log-likelihood per row, and
# the held-out error fell by this share.
_UNSETTLED_GAIN, _UNSETTLED_FALL = 1e-4, 1e-3
_PROGRESS = 3e-4
_PATIENCE_ROUNDS = 2
_TINY = 1e-30


class ConjugateGradients:
    """`error` is the lowest held-out error so far, and `fit` ends at the round that had it."""

    def __init__(self, bags: Bags, report: Callable[[int], Any] = lambda _: None) -> None:
        self.bags, self._report = bags, report
        self.term_sets: list[TermSet] = []
        self.scores = bags.y.new_zeros(len(bags.train), bags.loss.n_outputs, len(bags.y))
        self.steps = 0
        self.error = inf
        self._weight = bags.train
        self._information = self.scores.new_zeros(())
        self._least_iterations = _ITERATIONS_ON_FEW_ROWS if bags.is_small else 1
        self._iterations = self._least_iterations
        self._last_gain = self.scores.new_zeros(())
        self._earlier_leaves: list[Tensor] = []
        self._constraints: Sequence[Monotone] = ()

    def fit(self, term_set: TermSet, max_steps: int, optional: bool = False) -> None:
        """Add `term_set` and train all terms. An optional one is kept only if the error falls."""
        best = self._snapshot()
        self.term_sets.append(term_set)
        if term_set.leaves.any():
            self._add_up()
        if not optional:
            self.error = inf
        self._iterations, self._earlier_leaves = self._least_iterations, []
        stalled, first_step, last_step = 0, self.steps, self.steps + max_steps
        while self.steps < last_step and stalled < _PATIENCE_ROUNDS:
            self.round(min(_STEPS_PER_ROUND, last_step - self.steps))
            error, before = self.bags.error(self.scores).item(), self.error
            if error < before:
                self.error, best = error, self._snapshot()
            stalled = 0 if error < lowered(before, _PROGRESS) else stalled + 1
            if self.steps > first_step + _STEPS_PER_ROUND:
                self._pace(error <= lowered(before, _UNSETTLED_FALL))
        if not best:
            raise FloatingPointError(
                f"{self.bags.loss!r} is not finite on this target. Check its value and derivatives."
            )
        self.term_sets, self._earlier_leaves = self.term_sets[: len(best)], []
        for own, (leaves, prior) in zip(self.term_sets, best, strict=True):
            own.leaves, own.prior, own.is_factorised = leaves, prior, False
        self._add_up()

    def keep_only(self, terms: Collection[tuple[int, ...]]) -> None:
        """Take all other terms out of the newest set, and let the rest make up for them."""
        term_set = self.term_sets[-1]
        if len(terms) < len(term_set.terms):
            kept = [term in terms for term in term_set.terms]
            allowed = term_set.by_leaf(torch.tensor(kept, device=self.scores.device))
            term_set.prior.confine(allowed)
            term_set.leaves *= allowed
            self._add_up()
            self.round(_STEPS_PER_ROUND)

    def constrain(self, constraints: Sequence[Monotone]) -> None:
        """Train on under `constraints`, with the priors held. Cells lie as in `cell_numbers`."""
        self._constraints = constraints
        for _ in range(_CONSTRAINED_ROUNDS):
            self._factorise()
            for _ in range(_PROJECTIONS_PER_ROUND):
                cells = torch.cat([own.cells(own.leaves) for own in self.term_sets], -1)
                for constraint in constraints:
                    constraint.project(cells)
                self._iterate(_ITERATIONS_PER_PROJECTION * self._iterations)
            self._count(_STEPS_PER_ROUND)
        self.error = self.bags.error(self.scores).item()

    def cell_numbers(self) -> dict[tuple[int, ...], Tensor]:
        """Each term's padded table of its cells' positions among those of all terms."""
        numbers = torch.arange(
            sum(own.n_cells for own in self.term_sets), device=self.scores.device
        )
        return {
            term: table[0, 0]
            for term_set, own in zip(self.term_sets, self._split(numbers[None, None]), strict=True)
            for term, table in term_set.by_term(own).items()
        }

    def tables(self) -> dict[tuple[int, ...], Tensor]:
        return {term: table for own in self.term_sets for term, table in own.tables().items()}

    def _snapshot(self) -> list[tuple[Tensor, Prior]]:
        return [(term_set.leaves.clone(), copy(term_set.prior)) for term_set in self.term_sets]

    def _pace(self, error_fell: bool) -> None:
        """Nearly collinear columns with little noise take many iterations, and others few."""
        most = _MOST_ITERATIONS if len(self.term_sets) == 1 else _MOST_ITERATIONS_WITH_PAIRS
        if error_fell and self._last_gain > _UNSETTLED_GAIN:
            self._iterations = min(2 * self._iterations, most)
        else:
            self._iterations = max(self._iterations // 2, self._least_iterations)

    def round(self, n_steps: int) -> None:
        """Nothing in here waits for the device."""
        self._learn_priors()
        self._factorise()
        self._repeat_last_move()
        self._iterate(n_steps * self._iterations)
        self._count(n_steps)

    def _count(self, n_steps: int) -> None:
        self.steps += n_steps
        self._report(self.steps)

    def _factorise(self) -> None:
        self._weight = self.bags.train / self.bags.noise(self.scores)
        curvature, weight = self.derivatives()[1], self.bags.weight
        self._information = curvature.sum((1, 2), keepdim=True)
        scatters: Sequence[Tensor | None] = [None] * len(self.term_sets)
        if weight is not None:
            scatters = self._by_cell(curvature * weight, Monotone.add_curvature)
        curvatures = self._by_cell(curvature, Monotone.add_curvature)
        for term_set, own, scatter in zip(self.term_sets, curvatures, scatters, strict=True):
            term_set.factorise(own, scatter)

    def _learn_priors(self) -> None:
        """From where the last round ended, with its weights and its factorisation."""
        groups, gradients = self.bags.groups, self._gradients(self.derivatives()[0])
        for term_set, gradient in zip(self.term_sets, gradients, strict=True):
            effects: Tensor | float = 1.0
            if groups is not None:
                shares = torch.stack([groups.constancy_of(term) for term in term_set.terms])
                effects = 1 + self.bags.group_excess(self.scores) * term_set.by_leaf(shares)
            if term_set.is_factorised:
                term_set.learn(gradient, effects)

    def _add_up(self) -> None:
        self.scores = total([own.design.look_up(own.cells(own.leaves)) for own in self.term_sets])

    def _split(self, cells: Tensor) -> Sequence[Tensor]:
        return cells.split([term_set.n_cells for term_set in self.term_sets], -1)

    def _by_cell(
        self, by_row: Tensor, add: Callable[[Monotone, Tensor, Tensor], None]
    ) -> Sequence[Tensor]:
        """Each set's sums of a derivative, to which `add` adds that of a constraint."""
        sums = [term_set.design.tally(by_row) for term_set in self.term_sets]
        if not self._constraints:
            return sums
        joined = torch.cat(sums, -1)
        for constraint in self._constraints:
            add(constraint, joined, self._information)
        return self._split(joined)

    def _gradients(self, slope: Tensor) -> list[Tensor]:
        slopes = self._by_cell(slope, Monotone.add_slope)
        return [own.gradient(part) for own, part in zip(self.term_sets, slopes, strict=True)]

    def _repeat_last_move(self) -> None:
        """Each round restarts the conjugate gradients, which would forget a long valley."""
        term_sets, earlier = self.term_sets, self._earlier_leaves
        self._earlier_leaves = [term_set.leaves.clone() for term_set in term_sets]
        if earlier:
            slope, curvature = self.derivatives()
            steps = [now - then for now, then in zip(self._earlier_leaves, earlier, strict=True)]
            self._move(steps, self._gradients(slope), curvature)

    def _iterate(self, n_steps: int) -> None:
        term_sets, previous = self.term_sets, None
        for _ in range(n_steps):
            slope, curvature = self.derivatives()
            gradients = self._gradients(slope)
            steps = [own.precondition(g) for own, g in zip(term_sets, gradients, strict=True)]
            size = dot(gradients, steps)
            if previous is not None:
                # Polak and Ribiere's rule, which restarts itself where the loss is not quadratic.
                old_gradients, old_steps, old_size = previous
                keep = ((size - dot(old_gradients, steps)) / (old_size + _TINY)).clamp(min=0)
                steps = [new.addcmul_(old, keep) for new, old in zip(steps, old_steps, strict=True)]
            previous = gradients, steps, size
            gain = self._move(steps, gradients, curvature)
        self._last_gain = gain.mean() / len(self.bags.y)

    def _move(
        self, steps: Sequence[Tensor], gradients: Sequence[Tensor], curvature: Tensor
    ) -> Tensor:
        """Go to the lowest point along `steps`, and return how far each bag's loss should fall."""
        moving = list(zip(self.term_sets, steps, strict=True))
        cells = [term_set.cells(step) for term_set, step in moving]
        change = total(
            [own.design.look_up(part) for (own, _), part in zip(moving, cells, strict=True)]
        )
        hold = dot(steps, [step / term_set.prior.variance for term_set, step in moving])
        if self._constraints:
            joined = torch.cat(cells, -1)
            hold += self._information * total(
                [own.curvature_along(joined) for own in self._constraints]
            )
        descent, loss = dot(gradients, steps), self.bags.loss
        length = step_length(change, self.scores, curvature, self._weight, descent, hold, loss)
        self.scores.addcmul_(change, length, value=-1)
        for term_set, step in moving:
            term_set.leaves.addcmul_(step, length, value=-1)
        for constraint in self._constraints:
            constraint.move(length)
        return length * descent / 2

    def derivatives(self) -> tuple[Tensor, Tensor]:
        """The weighted slope and curvature of each bag's loss, by row."""
        return weighted_derivatives(self.scores, self.bags.y, self._weight, self.bags.loss)
