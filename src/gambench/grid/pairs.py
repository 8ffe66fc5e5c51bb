"""Pairs: trees of depth two, with one step on each feature, in a basis that keeps them apart."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from gambench.grid.prior import Grouping, Prior, term_numbers
from gambench.grid.soft_steps import Feature, halving_gates, soft_steps

Pair = tuple[int, int]

MOST_BINS = 63
_N_OCTAVES = 6
# Starting sizes of the leaves, beside 1 for the widest step.
_PER_HALVING, _LINE, _BUMP, _MISSING, _MAIN_EFFECT = 0.6, 0.2, 0.1, 0.7, 0.5
_NEGLIGIBLE = 1e-9


class Modes(NamedTuple):
    """The principal components of a feature's trees: `(n_bags, n_slots, n_modes)`, and variances.

    Each is a weighted sum of the trees. They have mean 0 and variance 1 over the rows and are
    uncorrelated, so that products of two features' modes nearly are.
    """

    basis: Tensor
    variances: Tensor


def modes_of(feature: Feature, shares: Tensor, effects: Tensor, most_modes: int) -> Modes:
    """`shares` is each slot's share of the rows. `effects` `(n_bags, n_outputs, n_slots)` are the
    feature's fitted trees, which join the others because an interaction often scales them.
    A number keeps its `most_modes` smoothest; the others have next to no prior variance."""
    shares = shares.double() / shares.double().sum()

    def kernel_of(trees: Tensor) -> Tensor:
        centred = trees - (trees.double() @ shares)[..., None]
        size = (centred.square() @ shares).sum(-1).clamp(min=_NEGLIGIBLE**2)
        return centred.mT @ centred / size[..., None, None]

    trees = bumps = torch.eye(len(shares), device=shares.device)
    n_modes = len(shares) - 1
    if feature.ordered:
        halvings, *gates = halving_gates(MOST_BINS, shares.device)
        steps = soft_steps(feature.ranks.expand(MOST_BINS, -1), *gates)
        smooth = torch.cat(
            [steps * _PER_HALVING ** halvings[:, None], _LINE * feature.values[None]]
        )
        trees = torch.cat([smooth * (1 - bumps[-1]), _BUMP * bumps, _MISSING * bumps[-1:]])
        n_modes = min(n_modes, most_modes)
    kernel, roots = kernel_of(trees) + _MAIN_EFFECT**2 * kernel_of(effects), shares.sqrt()[:, None]
    variances, vectors = (
        part.flip(-1)[..., :n_modes] for part in torch.linalg.eigh(roots * kernel * roots.T)
    )
    real = variances > _NEGLIGIBLE
    # Going through the kernel gives a value to slots without rows too.
    basis = kernel @ (roots * vectors) * (real / variances.clamp(min=_NEGLIGIBLE))[:, None]
    variances = variances * real / variances.sum(1, keepdim=True).clamp(min=_NEGLIGIBLE)
    return Modes(basis.float(), variances.float())


def _padded(modes: Sequence[Modes]) -> Modes:
    """Stacked as `(n_bags, 1, n_features, ...)`, and padded to the most slots and modes."""
    n_slots, n_modes = (max(own.basis.shape[axis] for own in modes) for axis in (1, 2))
    bases = [pad(b, (0, n_modes - b.shape[2], 0, n_slots - b.shape[1])) for b, _ in modes]
    variances = [pad(v, (0, n_modes - v.shape[1])) for _, v in modes]
    return Modes(torch.stack(bases, 1)[:, None], torch.stack(variances, 1)[:, None])


class PairBatch:
    """Pairs of similar sizes. A table is `left @ leaves @ right.T`."""

    def __init__(self, strengths: Mapping[Pair, Tensor], modes: Mapping[int, Modes]) -> None:
        self.terms = list(strengths)
        self._left, down = _padded([modes[first] for first, _ in self.terms])
        self._right, across = _padded([modes[second] for _, second in self.terms])
        down = down * torch.stack(list(strengths.values()), 1).to(down.device)[:, None, :, None]
        self.base = (down[..., None] * across[..., None, :]).flatten(2)
        self.leaf_shape = (len(self.terms), down.shape[-1], across.shape[-1])
        self.n_leaves = self.base.shape[-1]
        self.cell_shape = (len(self.terms), self._left.shape[-2], self._right.shape[-2])

    def octaves(self, side: int) -> Tensor:
        """For each leaf, how rough its mode of one feature is: 0, 1, 1, 2, 2, 2, 2, ..."""
        own = halving_gates(self.leaf_shape[1 + side], self.base.device)[0].long()
        return (own if side else own[:, None]).expand(self.leaf_shape).flatten()

    def cells(self, slots: Tensor) -> Tensor:
        first, second = (torch.stack([slots[t[side]] for t in self.terms]).int() for side in (0, 1))
        return first * self.cell_shape[2] + second

    def tables(self, leaves: Tensor) -> Tensor:
        return (self._left @ leaves.unflatten(-1, self.leaf_shape) @ self._right.mT).flatten(2)

    def pull(self, by_cell: Tensor) -> Tensor:
        return (self._left.mT @ by_cell.unflatten(-1, self.cell_shape) @ self._right).flatten(2)

    def factorise(self, curvature: Tensor, scatter: Tensor | None, variance: Tensor) -> None:
        """In this basis the Hessian's diagonal stands in for the whole."""
        left, right = self._left.square().mT, self._right.square()

        def diagonal(by_cell: Tensor) -> Tensor:
            return (left @ by_cell.unflatten(-1, self.cell_shape) @ right).flatten(2)

        self._curvature = diagonal(curvature)
        self._spread = 1 / (self._curvature + 1 / variance)
        self._trust = 1.0 if scatter is None else self._curvature / (diagonal(scatter) + 1e-30)

    def precondition(self, gradient: Tensor) -> Tensor:
        return gradient * self._spread

    def evidence(self, leaves: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        means = leaves.addcmul(gradient, self._spread, value=-1)
        return means.square_().mul_(self._trust), self._curvature * self._spread


def pair_batches(
    strengths: Mapping[Pair, Tensor], modes: Mapping[int, Modes]
) -> tuple[list[PairBatch], Prior]:
    """The given pairs, at the given prior variance in each bag. At 0 a bag goes without."""

    def size(column: int) -> int:
        return sum(modes[column].basis.shape[1] > bound for bound in (8, 32))

    alike: dict[Pair, dict[Pair, Tensor]] = {}
    for pair, strength in strengths.items():
        small, large = sorted(pair, key=size)
        alike.setdefault((size(small), size(large)), {})[small, large] = strength
    batches = [PairBatch(own, modes) for own in alike.values()]
    down, across = (torch.cat([batch.octaves(side) for batch in batches]) for side in (0, 1))
    terms = term_numbers([batch.base[0, 0].view(batch.leaf_shape) for batch in batches])
    n_bands = len(strengths) * _N_OCTAVES
    groupings = [
        Grouping(down + across, 2 * _N_OCTAVES, 1.0),
        Grouping(terms, len(strengths), 2.0),
        Grouping(terms * _N_OCTAVES + down, n_bands, 6.0),
        Grouping(terms * _N_OCTAVES + across, n_bands, 6.0),
        Grouping((terms * _N_OCTAVES + down) * _N_OCTAVES + across, n_bands * _N_OCTAVES, 15.0),
    ]
    return batches, Prior(torch.cat([batch.base for batch in batches], -1), groupings)
