"""Main effects: soft steps at halving widths, and a sharp bump on every bin."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from gambench.grid.prior import Grouping, Prior, term_numbers
from gambench.grid.soft_steps import Feature, halving_gates, soft_steps

# The kinds of leaf. A step's kind is `_STEP` plus the number of times that its width was halved.
_CONSTANT, _CATEGORY, _MISSING, _SPIKE, _BUMP, _LINE, _STEP = range(7)
_N_KINDS = _STEP + 11
# The line is a step this many standard deviations wide, and so needs a large leaf.
_LINE_WIDTH = 32
_STARTING_VARIANCES = [1e25, 0.02, 0.02, 0.02, 1e-4, 40.0]
_STARTING_VARIANCES += [0.02 / 4**halvings for halvings in range(_N_KINDS - _STEP)]

_MOST_FEATURES = 64
# Neighbouring bumps share a factor, since it takes several to sharpen a soft step into a jump.
_BUMPS_PER_STRETCH = 8
# Keeps the Hessian positive definite through rounding.
_JITTER = 1e-10
_TINY = 1e-30


class MainEffectBatch:
    """Features of similar bin counts, padded to one size and handled as one batch.

    A feature's leaves are a constant, a line, its steps, and then one bump per slot. Categories
    have only the constant and the bumps. Inside, tensors are `(n_features, n_bags * n_outputs,
    ...)`, so that a feature's trees multiply all its bags at once.
    """

    def __init__(self, columns: Sequence[int], features: Sequence[Feature], n_trees: int) -> None:
        own = [features[column] for column in columns]
        size, device = max(len(feature.ranks) for feature in own), own[0].ranks.device
        self.terms = [(column,) for column in columns]
        self.cell_shape = (len(own), size)
        self._sizes = [1 + n_trees, size]
        self._n_siblings = len(features)

        def stacked(tensors: Sequence[Tensor]) -> Tensor:
            padded = [pad(tensor, (0, size - len(tensor))) for tensor in tensors]
            return torch.stack(padded)[:, None]

        halvings, *gates = halving_gates(max(n_trees - 1, 0), device)
        line = stacked([feature.values for feature in own]) / _LINE_WIDTH
        ranks = stacked([feature.ranks for feature in own]).expand(-1, len(halvings), -1)
        inputs = torch.cat([line, ranks], 1)[:, :n_trees]
        present = stacked([torch.ones_like(feature.ranks[1:]) for feature in own])
        if n_trees:
            each = pad(torch.stack(gates), (1, 0))[:, None].repeat(1, len(own), 1)
            inputs = soft_steps(inputs, *each) * present
        #: Each tree's value on each slot, `(n_features, 1 + n_trees, n_slots)`.
        self._basis = pad(inputs, (0, 0, 1, 0), value=1.0)
        self._exact_basis = self._basis.double()

        trees = pad(pad(_STEP + halvings.long(), (1, 0), value=_LINE), (1, 0), value=_CONSTANT)
        slots = torch.where(present[:, 0] > 0, _BUMP if own[0].ordered else _CATEGORY, _MISSING)
        slots = slots.where(stacked([feature.crowded for feature in own])[:, 0] == 0, _SPIKE)
        self.kinds = torch.cat([trees[: 1 + n_trees].expand(len(own), -1), slots], 1)
        self.n_leaves = self.kinds.numel()
        #: For each leaf, its stretch of neighbouring bumps. A tree is a stretch of its own.
        by_slot = self._sizes[0] + torch.arange(size, device=device) // _BUMPS_PER_STRETCH
        by_tree = torch.arange(self._sizes[0], device=device)
        self.stretches = torch.cat([by_tree, by_slot]).repeat(len(own))

    def cells(self, slots: Tensor) -> Tensor:
        return torch.stack([slots[column] for (column,) in self.terms]).int()

    def _inside(self, flat: Tensor) -> Tensor:
        return flat.flatten(0, 1).unflatten(-1, (len(self.terms), -1)).transpose(0, 1)

    def _split(self, leaves: Tensor) -> tuple[Tensor, ...]:
        return self._inside(leaves).split(self._sizes, -1)

    def _outside(self, parts: Sequence[Tensor], n_bags: int) -> Tensor:
        joined = torch.cat([part.transpose(0, 1) for part in parts], -1)
        return joined.flatten(1).unflatten(0, (n_bags, -1))

    def tables(self, leaves: Tensor) -> Tensor:
        trees, bumps = self._split(leaves)
        return self._outside([bumps.baddbmm(trees, self._basis)], len(leaves))

    def pull(self, by_cell: Tensor) -> Tensor:
        by_slot = self._inside(by_cell)
        return self._outside([by_slot @ self._basis.mT, by_slot], len(by_cell))

    def factorise(self, curvature: Tensor, scatter: Tensor | None, variance: Tensor) -> None:
        """Invert each feature's own Hessian. The bumps' part is diagonal, and is eliminated."""
        self._curvature = self._inside(curvature).contiguous()
        self._scatter = None if scatter is None else self._inside(scatter)
        self._variances = trees, bumps = self._split(variance)
        self._bump_spread = 1 / (self._curvature + 1 / bumps)
        self._taken = self._curvature * self._bump_spread
        left_over = (self._taken / bumps).double()
        hessian = torch.stack(
            [
                (basis * own[:, None]) @ basis.T
                for basis, own in zip(self._exact_basis, left_over, strict=True)
            ]
        )
        diagonal = hessian.diagonal(dim1=-2, dim2=-1)
        diagonal.mul_(1 + _JITTER).add_(1 / trees)
        identity = torch.eye(self._sizes[0], dtype=hessian.dtype, device=hessian.device)
        root = torch.linalg.cholesky_ex(hessian).L
        #: The trees' posterior covariance is `whitener.mT @ whitener`.
        self._whitener = torch.linalg.solve_triangular(root, identity, upper=False).float()

    def _solve(self, gradient: Tensor) -> list[Tensor]:
        trees, bumps = self._split(gradient)
        trees = trees.baddbmm(self._taken * bumps, self._basis.mT, alpha=-1)
        trees = (trees[:, :, None] @ self._whitener.mT @ self._whitener)[:, :, 0]
        return [trees, (self._bump_spread * bumps).sub_(self._taken * (trees @ self._basis))]

    def precondition(self, gradient: Tensor) -> Tensor:
        """Each feature's Newton step, except that all features share the step of the constant."""
        trees, bumps = self._solve(gradient)
        constant = self._split(gradient)[0][..., 0] / (self._curvature.sum(-1) + 1e-6)
        trees[..., 0] -= constant * (1 - 1 / self._n_siblings)
        return self._outside([trees, bumps], len(gradient))

    def evidence(self, leaves: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        trees, bumps = self._variances
        whitened = (self._whitener.flatten(1, 2) @ self._basis).unflatten(1, (-1, self._sizes[0]))
        shares = [
            1 - self._whitener.square().sum(-2) / trees,
            self._taken - self._taken.square() * whitened.square().sum(-2) / bumps,
        ]
        energies = [
            (own - step).square_()
            for own, step in zip(self._split(leaves), self._solve(gradient), strict=True)
        ]
        if self._scatter is not None:
            # A leaf's design effect: its variance with the slopes' scatter, over that assumed.
            influence = (self._whitener.mT @ whitened).square_()
            kept = (self._bump_spread / bumps).square()
            both = torch.stack([self._curvature, self._scatter], -1)
            for energy, sums in zip(
                energies, (influence @ (both * kept[..., None]), both), strict=True
            ):
                energy *= (sums[..., 0] + _TINY) / (sums[..., 1] + _TINY)
        free = (self.kinds != _CONSTANT).flatten()
        energy, determined = (
            self._outside(parts, len(leaves)).clamp_(min=0) * free for parts in (energies, shares)
        )
        return energy, determined


def main_effect_batches(
    features: Sequence[Feature], most_trees: int, n_bags: int
) -> tuple[list[MainEffectBatch], Prior]:
    """A main effect for every feature. Features with few bins get fewer trees."""
    alike: dict[tuple[int, int], list[int]] = {}
    for column, feature in enumerate(features):
        size = 16
        while size < len(feature.ranks) - 1:
            size *= 4
        n_trees = min(most_trees, {16: 16, 64: 32}.get(size, size)) if feature.ordered else 0
        alike.setdefault((size, n_trees), []).append(column)
    batches = [
        MainEffectBatch(columns[start : start + _MOST_FEATURES], features, n_trees)
        for (_, n_trees), columns in alike.items()
        for start in range(0, len(columns), _MOST_FEATURES)
    ]
    kinds = torch.cat([batch.kinds.flatten() for batch in batches])
    terms = term_numbers([batch.kinds for batch in batches])
    # Terms are held close together: on small tables a sparse choice drops weak but real effects.
    # Among many hundreds of columns, though, most have none.
    hold = min(max(1200 / len(features), 1.0), 6.0)
    stretches = torch.cat([batch.stretches for batch in batches])
    n_stretches = max(batch.kinds.shape[1] for batch in batches)
    groupings = [
        Grouping(torch.zeros_like(kinds), 1, 0.5),
        Grouping(kinds, _N_KINDS, 2.0),
        Grouping(terms, len(features), hold),
        Grouping(terms * _N_KINDS + kinds, len(features) * _N_KINDS, max(hold, 2.0)),
        Grouping(terms * n_stretches + stretches, len(features) * n_stretches, 2.0),
    ]
    base = torch.tensor(_STARTING_VARIANCES, device=kinds.device)[kinds]
    return batches, Prior(base.expand(n_bags, 1, -1), groupings)
