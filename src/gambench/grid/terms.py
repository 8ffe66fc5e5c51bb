"""All main effects, or all pairs, as one linear map from leaves to rows."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Protocol

import torch
from torch import Tensor

from gambench.grid.design_matrix import DesignMatrix
from gambench.grid.prior import Prior


class TermBatch(Protocol):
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

    def factorise(self, curvature: Tensor, scatter: Tensor | None, variance: Tensor) -> None:
        """Prepare `precondition` and `evidence` for this curvature by cell and this prior.

        `scatter` is the slope's variance where that is not the curvature, as with uneven weights.
        """

    def precondition(self, gradient: Tensor) -> Tensor: ...

    def evidence(self, leaves: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        """The arguments of `Prior.update`, at one Newton step from `leaves`."""


class TermSet:
    """`slots` is `(n_features, n_rows)`, and leaves are `(n_bags, n_outputs, n_leaves)`."""

    def __init__(
        self, batches: Sequence[TermBatch], prior: Prior, slots: Tensor, n_outputs: int
    ) -> None:
        self.batches, self.prior = batches, prior
        sizes = [prod(batch.cell_shape[1:]) for batch in batches for _ in batch.terms]
        firsts = torch.tensor([0, *sizes[:-1]], device=slots.device).cumsum(0).int()[:, None]
        self.n_cells = sum(sizes)
        self.design = DesignMatrix(
            lambda rows: torch.cat([batch.cells(slots[:, rows]) for batch in batches]) + firsts,
            slots.shape[1],
            self.n_cells,
        )
        self.leaves = torch.zeros_like(prior.variance).repeat(1, n_outputs, 1)
        self.is_factorised = False

    def _by_leaf(self, tensor: Tensor) -> Iterator[tuple[TermBatch, Tensor]]:
        counts = [batch.n_leaves for batch in self.batches]
        return zip(self.batches, tensor.split(counts, -1), strict=True)

    def _by_cell(self, tensor: Tensor) -> Iterator[tuple[TermBatch, Tensor]]:
        counts = [prod(batch.cell_shape) for batch in self.batches]
        return zip(self.batches, tensor.split(counts, -1), strict=True)

    def cells(self, leaves: Tensor) -> Tensor:
        """Every table, flat on the last axis."""
        return torch.cat([batch.tables(own) for batch, own in self._by_leaf(leaves)], -1)

    def gradient(self, slope: Tensor) -> Tensor:
        """Of the loss and the prior, given the loss's slope in each cell."""
        parts = [batch.pull(own) for batch, own in self._by_cell(slope)]
        return torch.cat(parts, -1).addcdiv_(self.leaves, self.prior.variance)

    def precondition(self, gradient: Tensor) -> Tensor:
        return torch.cat([batch.precondition(own) for batch, own in self._by_leaf(gradient)], -1)

    def factorise(self, curvature: Tensor, scatter: Tensor | None) -> None:
        """As `TermBatch.factorise`, with the present prior."""
        parts = self._by_cell(
            curvature[None] if scatter is None else torch.stack([curvature, scatter])
        )
        variances = self._by_leaf(self.prior.variance.expand_as(self.leaves))
        for (batch, own), (_, variance) in zip(parts, variances, strict=True):
            batch.factorise(own[0], None if scatter is None else own[1], variance)
        self.is_factorised = True

    def learn(self, gradient: Tensor, design_effects: Tensor | float) -> None:
        """Update each bag's prior from its own rows. `design_effects` discount each leaf's."""
        both = self._by_leaf(torch.stack([self.leaves, gradient]))
        found = zip(*(batch.evidence(*own) for batch, own in both), strict=True)
        energy, determined = (torch.cat(parts, -1).sum(1, keepdim=True) for parts in found)
        self.prior.update(energy.div_(design_effects), determined)

    @property
    def terms(self) -> list[tuple[int, ...]]:
        return [term for batch in self.batches for term in batch.terms]

    def by_leaf(self, by_term: Tensor) -> Tensor:
        """One value for each of `terms` -> one for each leaf."""
        parts = by_term.split([len(batch.terms) for batch in self.batches])
        return torch.cat(
            [
                own.repeat_interleave(batch.n_leaves // len(own))
                for batch, own in zip(self.batches, parts, strict=True)
            ]
        )

    def by_term(self, cells: Tensor) -> dict[tuple[int, ...], Tensor]:
        """Each term's columns -> its padded table, `(n_bags, n_outputs, *n_slots)`."""
        found: dict[tuple[int, ...], Tensor] = {}
        for batch, own in self._by_cell(cells):
            tables = own.unflatten(-1, batch.cell_shape).unbind(2)
            found.update(zip(batch.terms, tables, strict=True))
        return found

    def tables(self) -> dict[tuple[int, ...], Tensor]:
        return self.by_term(self.cells(self.leaves))
