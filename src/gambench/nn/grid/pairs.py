"""Pairs: trees of depth two, with one step on each feature, in a basis that keeps them apart."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from gambench.nn.grid.prior import Grouping, Prior, term_numbers
from gambench.nn.grid.steps import Feature, halving_gates, soft_steps

Pair = tuple[int, int]

MOST_BINS = 63
_N_OCTAVES = 6
# Starting sizes of the leaves, beside 1 for the widest step.
_PER_HALVING, _LINE, _BUMP, _MISSING, _MAIN_EFFECT = 0.6, 0.2, 0.1, 0.7, 0.5
_NEGLIGIBLE = 1e-9


class Modes(NamedTuple):
    """The principal components of a feature's trees: `(n_slots, n_modes)`, and their variances.

    Each is a weighted sum of the trees. They have mean 0 and variance 1 over the rows and are
    uncorrelated, so that products of two features' modes nearly are.
    """

    basis: Tensor
    variances: Tensor
    #: The modes' variances under independent noise in every slot; 1 if the slots are equally full.
    graininess: Tensor


def modes_of(feature: Feature, shares: Tensor, effect: Tensor) -> Modes:
    """`shares` is each slot's share of the rows, and `effect` `(n_outputs, n_slots)` the feature's
    fitted trees, which join the others because an interaction often scales a main effect."""
    shares = shares.double() / shares.double().sum()

    def standardised(trees: Tensor) -> Tensor:
        centred = trees - (trees.double() @ shares)[:, None]
        return centred / (centred.square() @ shares).sum().sqrt().clamp(min=_NEGLIGIBLE)

    trees = bumps = torch.eye(len(shares), device=shares.device)
    if feature.ordered:
        halvings, *gates = halving_gates(MOST_BINS, shares.device)
        steps = soft_steps(feature.ranks.expand(MOST_BINS, -1), *gates)
        smooth = torch.cat(
            [steps * _PER_HALVING ** halvings[:, None], _LINE * feature.values[None]]
        )
        trees = torch.cat([smooth * (1 - bumps[-1]), _BUMP * bumps, _MISSING * bumps[-1:]])
    trees = torch.cat([standardised(trees), _MAIN_EFFECT * standardised(effect)])
    kernel, roots = trees.T @ trees, shares.sqrt()[:, None]
    variances, vectors = (
        part[..., 1:].flip(-1) for part in torch.linalg.eigh(roots * kernel * roots.T)
    )
    real = variances > _NEGLIGIBLE
    # Going through the kernel gives a value to slots without rows too.
    basis = kernel @ (roots * vectors) * real / variances.clamp(min=_NEGLIGIBLE)
    variances = variances * real / variances.sum().clamp(min=_NEGLIGIBLE)
    graininess = shares.square() @ basis.square() / shares.square().sum()
    return Modes(basis.float(), variances.float(), graininess.float())


def _padded(modes: Sequence[Modes]) -> Modes:
    """Stacked, after padding every axis by what the feature lacks in slots."""
    size = max(len(own.basis) for own in modes)
    padded = [[pad(part, (0, size - len(own.basis)) * part.ndim) for part in own] for own in modes]
    return Modes(*(torch.stack(parts) for parts in zip(*padded, strict=True)))


class PairGroup:
    """Pairs of similar sizes, with starting variances. A table is `left @ leaves @ right.T`."""

    def __init__(self, strengths: Mapping[Pair, float], modes: Mapping[int, Modes]) -> None:
        self.terms = list(strengths)
        self._left, down, down_grain = _padded([modes[first] for first, _ in self.terms])
        self._right, across, across_grain = _padded([modes[second] for _, second in self.terms])
        down = down * torch.tensor(list(strengths.values()), device=down.device)[:, None]
        self.base = down[:, :, None] * across[:, None]
        self.floor = down_grain[:, :, None] * across_grain[:, None]
        self.n_leaves = self.base.numel()
        self.cell_shape = (len(self.terms), self._left.shape[1], self._right.shape[1])

    def octaves(self, side: int) -> Tensor:
        """For each leaf, how rough its mode of one feature is: 0, 1, 1, 2, 2, 2, 2, ..."""
        own = halving_gates(self.base.shape[1 + side], self.base.device)[0].long()
        return (own if side else own[:, None]).expand_as(self.base).flatten()

    def cells(self, slots: Tensor) -> Tensor:
        first, second = (torch.stack([slots[t[side]] for t in self.terms]).int() for side in (0, 1))
        return first * self.cell_shape[2] + second

    def tables(self, leaves: Tensor) -> Tensor:
        return (self._left @ leaves.unflatten(-1, self.base.shape) @ self._right.mT).flatten(2)

    def pull(self, by_cell: Tensor) -> Tensor:
        return (self._left.mT @ by_cell.unflatten(-1, self.cell_shape) @ self._right).flatten(2)

    def aim(self, slope: Tensor, curvature: Tensor, leaves: Tensor) -> None:
        """In this basis the Hessian's diagonal stands in for the whole."""
        curvature = curvature.unflatten(-1, self.cell_shape)
        self._curvature = (self._left.square().mT @ curvature @ self._right.square()).flatten(1)
        self._target = self._curvature * leaves - self.pull(slope)

    def factorise(self, variance: Tensor) -> None:
        self._spread = 1 / (self._curvature + 1 / variance)

    def precondition(self, gradient: Tensor) -> Tensor:
        return gradient * self._spread

    def learn(self) -> tuple[Tensor, Tensor]:
        means = self._target * self._spread
        return means.square().sum((0, 1)), (self._curvature * self._spread).sum(0)


def pair_groups(
    strengths: Mapping[Pair, float], modes: Mapping[int, Modes]
) -> tuple[list[PairGroup], Prior]:
    """The given pairs, each starting at the given prior variance."""

    def size(column: int) -> int:
        return sum(len(modes[column].basis) > bound for bound in (8, 32))

    alike: dict[Pair, dict[Pair, float]] = {}
    for pair, strength in strengths.items():
        small, large = sorted(pair, key=size)
        alike.setdefault((size(small), size(large)), {})[small, large] = strength
    groups = [PairGroup(own, modes) for own in alike.values()]
    down, across = (torch.cat([group.octaves(side) for group in groups]) for side in (0, 1))
    terms = term_numbers([group.base for group in groups])
    n_bands = len(strengths) * _N_OCTAVES
    groupings = [
        Grouping(down + across, 2 * _N_OCTAVES, 1.0),
        Grouping(terms, len(strengths), 2.0),
        Grouping(terms * _N_OCTAVES + down, n_bands, 6.0),
        Grouping(terms * _N_OCTAVES + across, n_bands, 6.0),
        Grouping((terms * _N_OCTAVES + down) * _N_OCTAVES + across, n_bands * _N_OCTAVES, 15.0),
    ]
    base = torch.cat([group.base.flatten() for group in groups])
    return groups, Prior(base, groupings, torch.cat([group.floor.flatten() for group in groups]))
