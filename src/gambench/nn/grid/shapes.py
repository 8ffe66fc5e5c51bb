"""Main effects: soft steps whose thresholds and widths train, and a sharp bump on every bin."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from gambench.nn.grid.prior import Grouping, Prior, term_numbers
from gambench.nn.grid.steps import Feature, halving_gates, soft_steps

# The kinds of leaf. A step's kind is `_STEP` plus the number of times that its width was halved.
_CONSTANT, _CATEGORY, _MISSING, _SPIKE, _BUMP, _LINE, _STEP = range(7)
_N_KINDS = _STEP + 11
# The line is a step this many standard deviations wide, and so needs a large leaf.
_LINE_WIDTH = 32
_STARTING_VARIANCES = [1e25, 0.02, 0.02, 0.02, 1e-4, 40.0]
_STARTING_VARIANCES += [0.02 / 4**halvings for halvings in range(_N_KINDS - _STEP)]

# The precision with which a gate is held near its start, in its starting widths.
_GATE_HOLD = 2.0
_MOST_FEATURES = 64


class ShapeGroup:
    """Features of similar bin counts, padded to one size and handled as one batch.

    A feature's leaves are a constant, a line, its steps, and then one bump per slot. Categories
    have only the constant and the bumps. Subscripts below are bag (k), output (o), feature (f),
    tree (t, u) and slot (s).
    """

    def __init__(self, columns: Sequence[int], features: Sequence[Feature], n_trees: int) -> None:
        own = [features[column] for column in columns]
        size, device = max(len(feature.ranks) for feature in own), own[0].ranks.device
        self.terms = [(column,) for column in columns]
        self.cell_shape = (len(own), size)
        self._sizes = [1 + n_trees, size]
        self._n_siblings = len(features)

        def stacked(tensors: Sequence[Tensor]) -> Tensor:
            return torch.stack([pad(tensor, (0, size - len(tensor))) for tensor in tensors])[
                :, None
            ]

        halvings, *gates = halving_gates(max(n_trees - 1, 0), device)
        line = stacked([feature.values for feature in own]) / _LINE_WIDTH
        ranks = stacked([feature.ranks for feature in own]).expand(-1, len(halvings), -1)
        self._inputs = torch.cat([line, ranks], 1)[:, :n_trees]
        self._present = stacked([torch.ones_like(feature.ranks[1:]) for feature in own])
        self._start = pad(torch.stack(gates), (1, 0))[:, None, :n_trees]
        #: Thresholds and log widths, `(2, n_features, n_trees)`.
        self.gates = self._start.repeat(1, len(own), 1)
        self._evaluate()

        trees = pad(pad(_STEP + halvings.long(), (1, 0), value=_LINE), (1, 0), value=_CONSTANT)
        slots = torch.where(
            self._present[:, 0] > 0, _BUMP if own[0].ordered else _CATEGORY, _MISSING
        )
        slots = slots.where(stacked([feature.crowded for feature in own])[:, 0] == 0, _SPIKE)
        self.kinds = torch.cat([trees[: 1 + n_trees].expand(len(own), -1), slots], 1)
        self.n_leaves = self.kinds.numel()

    def cells(self, slots: Tensor) -> Tensor:
        return torch.stack([slots[column] for (column,) in self.terms]).int()

    def _evaluate(self) -> None:
        """Each tree's value on each slot, and its slope there."""
        steps = self._inputs.detach()
        if steps.numel():
            with torch.enable_grad():
                inputs = steps.requires_grad_()
                steps = soft_steps(inputs, *self.gates) * self._present
                (self._slopes,) = torch.autograd.grad(steps.sum(), inputs)
        self._basis = pad(steps.detach(), (0, 0, 1, 0), value=1.0)

    def _split(self, leaves: Tensor) -> tuple[Tensor, ...]:
        return leaves.unflatten(-1, (len(self.terms), -1)).split(self._sizes, -1)

    def _on_slots(self, by_tree: Tensor) -> Tensor:
        return torch.einsum("koft,fts->kofs", by_tree, self._basis)

    def _on_trees(self, by_slot: Tensor) -> Tensor:
        return torch.einsum("kofs,fts->koft", by_slot, self._basis)

    def tables(self, leaves: Tensor) -> Tensor:
        trees, bumps = self._split(leaves)
        return (self._on_slots(trees) + bumps).flatten(2)

    def pull(self, by_cell: Tensor) -> Tensor:
        by_slot = by_cell.unflatten(-1, self.cell_shape)
        return torch.cat([self._on_trees(by_slot), by_slot], -1).flatten(2)

    def aim(self, slope: Tensor, curvature: Tensor, leaves: Tensor) -> None:
        self._target = curvature * self.tables(leaves) - slope
        self._curvature = curvature.unflatten(-1, self.cell_shape)

    def factorise(self, variance: Tensor) -> None:
        """Invert each feature's own Hessian. The bumps' part is diagonal, and is eliminated."""
        self._variances = trees, bumps = self._split(variance)
        self._bump_spread = 1 / (self._curvature + 1 / bumps)
        self._taken = self._curvature * self._bump_spread
        self._left_over = self._taken / bumps
        basis = self._basis.double()
        hessian = (basis * self._left_over[..., None, :]) @ basis.mT + torch.diag_embed(1 / trees)
        self._covariance = torch.linalg.inv_ex(hessian).inverse

    def _solve(self, gradient: Tensor) -> Tensor:
        trees, bumps = self._split(gradient)
        trees = (trees - self._on_trees(self._taken * bumps)).double()
        trees = torch.einsum("koft,oftu->kofu", trees, self._covariance).float()
        bumps = self._bump_spread * bumps - self._taken * self._on_slots(trees)
        return torch.cat([trees, bumps], -1).flatten(2)

    def precondition(self, gradient: Tensor) -> Tensor:
        """Each feature's Newton step, except that all features share the step of the constant."""
        step = self._solve(gradient)
        constant = self._split(gradient)[0][..., 0] / (self._curvature.sum(-1) + 1e-6)
        self._split(step)[0][..., 0] -= constant * (1 - 1 / self._n_siblings)
        return step

    def learn(self) -> tuple[Tensor, Tensor]:
        means = self._solve(self.pull(self._target))
        trees, bumps = self._variances
        basis = self._basis.double()
        doubt = ((self._covariance @ basis) * basis).sum(-2)
        shares = [
            1 - self._covariance.diagonal(dim1=-2, dim2=-1) / trees,
            self._taken - self._taken.square() * doubt / bumps,
        ]
        determined = torch.cat(shares, -1).float().clamp(min=0).sum(0)
        if self._sizes[0] > 2:
            residuals = self._target - self._curvature.flatten(1) * self.tables(means)
            self._move_gates(self._split(means)[0][0, ..., 1:], residuals.view_as(self._curvature))
        free = (self.kinds != _CONSTANT).flatten()
        return means.square().sum((0, 1)) * free, determined.flatten() * free

    def _move_gates(self, leaves: Tensor, residuals: Tensor) -> None:
        """Half a Gauss-Newton step on each threshold and log width, but not on the line's."""
        thresholds, log_widths = self.gates
        offsets = self._inputs - thresholds[..., None]
        jacobian = -torch.stack([self._slopes, self._slopes * offsets])
        pull = torch.einsum("oft,ofs->fts", leaves, residuals)
        stiffness = torch.einsum("oft,ofs->fts", leaves.square(), self._left_over)
        hold = _GATE_HOLD / _units(self._start[1]).square()
        descent = (jacobian * pull).sum(-1) - hold * (self.gates - self._start)
        move = descent / ((jacobian.square() * stiffness).sum(-1) + hold)
        most = _units(log_widths)
        self.gates[..., 1:] += move.clamp(-most, most)[..., 1:] / 2
        self._evaluate()


def _units(log_widths: Tensor) -> Tensor:
    """A natural step for a threshold, which is its gate's width, and for a log width."""
    return torch.stack([log_widths.exp(), torch.ones_like(log_widths)])


def shape_groups(features: Sequence[Feature], most_trees: int) -> tuple[list[ShapeGroup], Prior]:
    """A main effect for every feature. Features with few bins get fewer trees."""
    alike: dict[tuple[int, int], list[int]] = {}
    for column, feature in enumerate(features):
        size = 16
        while size < len(feature.ranks) - 1:
            size *= 4
        n_trees = min(most_trees, {16: 16, 64: 32}.get(size, size)) if feature.ordered else 0
        alike.setdefault((size, n_trees), []).append(column)
    groups = [
        ShapeGroup(columns[start : start + _MOST_FEATURES], features, n_trees)
        for (_, n_trees), columns in alike.items()
        for start in range(0, len(columns), _MOST_FEATURES)
    ]
    kinds = torch.cat([group.kinds.flatten() for group in groups])
    terms = term_numbers([group.kinds for group in groups])
    # Terms are held close together: on small tables a sparse choice drops weak but real effects.
    # Among many hundreds of columns, though, most have none.
    hold = min(max(1200 / len(features), 1.0), 12.0)
    groupings = [
        Grouping(torch.zeros_like(kinds), 1, 0.5),
        Grouping(kinds, _N_KINDS, 2.0),
        Grouping(terms, len(features), hold),
        Grouping(terms * _N_KINDS + kinds, len(features) * _N_KINDS, max(hold, 2.0)),
    ]
    return groups, Prior(torch.tensor(_STARTING_VARIANCES, device=kinds.device)[kinds], groupings)
