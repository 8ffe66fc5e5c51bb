"""All main effects, or all pairs, as one linear map from leaves to rows."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Protocol

import torch
from torch import Tensor

from gambench.nn.grid.dependence import between_bags
from gambench.nn.grid.design import Design
from gambench.nn.grid.prior import Prior


class Group(Protocol):
    """Terms whose tables have one size. Leaves and cells lie flat on the last axis."""

    n_leaves: int

    @property
    def terms(self) -> Sequence[tuple[int, ...]]: ...

    @property
    def cell_shape(self) -> tuple[int, ...]: ...

    def cells(self, slots: Tensor) -> Tensor:
        """`(n_features, n_rows) -> (n_terms, n_rows)`: each row's cell in each table."""

    def tables(self, leaves: Tensor) -> Tensor: ...

    def pull(self, by_cell: Tensor) -> Tensor:
        """The transpose of `tables`."""

    def aim(self, slope: Tensor, curvature: Tensor, leaves: Tensor) -> None:
        """Take the loss to be quadratic around `leaves`, with these derivatives by cell."""

    def factorise(self, variance: Tensor) -> None:
        """Prepare `precondition` and `learn` for this prior."""

    def precondition(self, gradient: Tensor) -> Tensor: ...

    def learn(self) -> tuple[Tensor, Tensor]:
        """Move any gates, and give the arguments of `Prior.update`."""


class Family:
    """`slots` is `(n_features, n_rows)`, and `leading` the numbers of bags and of outputs."""

    def __init__(
        self, groups: Sequence[Group], prior: Prior, slots: Tensor, leading: Sequence[int]
    ) -> None:
        self.groups, self.prior = groups, prior
        sizes = [prod(group.cell_shape[1:]) for group in groups for _ in group.terms]
        firsts = torch.tensor([0, *sizes[:-1]], device=slots.device).cumsum(0).int()[:, None]
        self._design = Design(
            lambda rows: torch.cat([group.cells(slots[:, rows]) for group in groups]) + firsts,
            slots.shape[1],
            sum(sizes),
        )
        self.leaves = prior.variance.new_zeros(*leading, len(prior.variance))
        self._fresh = True

    def _by_leaf(self, tensor: Tensor) -> Iterator[tuple[Group, Tensor]]:
        counts = [group.n_leaves for group in self.groups]
        return zip(self.groups, tensor.split(counts, -1), strict=True)

    def _by_cell(self, tensor: Tensor) -> Iterator[tuple[Group, Tensor]]:
        counts = [prod(group.cell_shape) for group in self.groups]
        return zip(self.groups, tensor.split(counts, -1), strict=True)

    def scores(self, leaves: Tensor) -> Tensor:
        tables = [group.tables(own) for group, own in self._by_leaf(leaves)]
        return self._design.look_up(torch.cat(tables, -1))

    def gradient(self, slope: Tensor) -> Tensor:
        """Of the loss and the prior, given the loss's slope in each row's score."""
        parts = [group.pull(own) for group, own in self._by_cell(self._design.tally(slope))]
        return torch.cat(parts, -1).addcdiv_(self.leaves, self.prior.variance)

    def precondition(self, gradient: Tensor) -> Tensor:
        return torch.cat([group.precondition(own) for group, own in self._by_leaf(gradient)], -1)

    def learn(
        self, slope: Tensor, curvature: Tensor, n_updates: int, effects: Tensor | None
    ) -> None:
        """Update gates and prior on the grid alone, from the bags' mean derivatives by row.

        `effects` are the leaves' least design effects, or None for independent and equal rows.
        """
        by_cell = self._by_cell(self._design.tally(torch.stack([slope, curvature])))
        by_leaf = self._by_leaf(self.leaves.mean(0, keepdim=True))
        for (group, both), (_, leaves) in zip(by_cell, by_leaf, strict=True):
            group.aim(both[:1], both[1], leaves)
        self._factorise()
        # Before any leaf has moved, each term would claim all that it shares with the others.
        discount: Tensor | float = 1.0
        for update in range(0 if self._fresh else n_updates):
            learnt = zip(*(group.learn() for group in self.groups), strict=True)
            energy, determined = (torch.cat(parts) for parts in learnt)
            if effects is not None and not update:
                discount = between_bags(self.leaves, self.prior.variance, determined).maximum(
                    effects
                )
            self.prior.update(energy / discount, determined)
            self._factorise()
        self._fresh = False

    def over_columns(self, by_column: Tensor) -> Tensor:
        """For each leaf, the product of `by_column` over the columns of its term."""
        parts = []
        for group in self.groups:
            by_term = torch.stack(
                [torch.stack([by_column[c] for c in term]).prod() for term in group.terms]
            )
            parts.append(by_term.repeat_interleave(group.n_leaves // len(by_term)))
        return torch.cat(parts)

    def _factorise(self) -> None:
        for group, variance in self._by_leaf(self.prior.variance):
            group.factorise(variance)

    def tables(self) -> dict[tuple[int, ...], Tensor]:
        """Each term's columns -> its padded table, `(n_bags, n_outputs, *n_slots)`."""
        found: dict[tuple[int, ...], Tensor] = {}
        for group, leaves in self._by_leaf(self.leaves):
            tables = group.tables(leaves).unflatten(-1, group.cell_shape)
            found.update(zip(group.terms, tables.unbind(2), strict=True))
        return found
