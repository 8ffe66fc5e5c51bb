"""Which pairs are worth a table: all are scored at once, on a few of their smoothest modes."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from gambench.grid.pairs import Modes

_MODES_PER_FEATURE = 8
# These bound the work: the square of the first, times the rows.
_MOST_MODES = 2048
_MOST_PRODUCTS = 5e10
_BLOCK_ROWS = 4096
# The log-odds that a column interacts at all: per e-fold of its main effect's size, and of the
# number of real pairs, beside which a spurious one looks plausible.
_ODDS_PER_SIZE, _ODDS_PER_PAIR = 1.5, -2.0


def rank_pairs(
    modes: dict[int, Modes],
    slots: Tensor,
    slope: Tensor,
    curvature: Tensor,
    sizes: Tensor,
    dependence: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Every pair of columns `(n_pairs, 2)`, its expected gain in log-likelihood and its variance.

    This is for one bag: `modes` lack that axis, and `slope` and `curvature` are `(n_outputs,
    n_rows)`. How common strong pairs are is estimated from all of them, so the best of a
    million null pairs still has no expected gain. `sizes` are the main effects' variances. A
    pair's design effect is one plus the product of its columns' `dependence`.
    """
    rank = min(_MODES_PER_FEATURE, max(1, _MOST_MODES // len(modes)))
    bases = {column: own.basis[:, :rank].T.contiguous() for column, own in modes.items()}
    variances = torch.stack(
        [pad(m.variances, (0, rank - len(m.variances))) for m in modes.values()]
    )
    width = sum(map(len, bases.values()))
    stride = int(slots.shape[1] * width**2 * (len(slope) + 1) / _MOST_PRODUCTS) + 1
    mean_curvature, share = curvature.mean(0), curvature.sum(1) / curvature.mean(0).sum()
    sums, information = slope.new_zeros(len(slope), width, width), slope.new_zeros(width, width)
    for start in range(0, slots.shape[1], _BLOCK_ROWS * stride):
        rows = slice(start, start + _BLOCK_ROWS * stride, stride)
        values = torch.cat(
            [
                basis.gather(1, slots[c, rows].long().expand(len(basis), -1))
                for c, basis in bases.items()
            ]
        )
        for total, own in zip(sums, slope[:, rows], strict=True):
            total.addmm_(values * own, values.T)
        values.square_()
        information.addmm_(values * mean_curvature[rows], values.T)

    # Modes that a column lacks repeat its last one, and have no variance.
    counts = torch.tensor([len(basis) for basis in bases.values()], device=slope.device)[:, None]
    places = counts.cumsum(0) - counts + torch.arange(rank, device=slope.device).minimum(counts - 1)
    first, second = torch.triu_indices(len(modes), len(modes), 1, device=slope.device)

    def by_pair(matrix: Tensor) -> Tensor:
        return matrix[places[first, :, None], places[second, None]].flatten(1)

    information = by_pair(information).clamp(min=1e-9)
    squares = by_pair((sums.square() / share[:, None, None].clamp(min=1e-9)).sum(0)) / information
    signal = (variances[first, :, None] * variances[second, None]).flatten(1) * information
    columns = torch.tensor(list(modes), device=slope.device)
    pairs = torch.stack([columns[first], columns[second]], 1)
    effects = 1 if dependence is None else 1 + dependence[pairs].prod(1, keepdim=True)
    squares = squares / effects
    scales = 4.0 ** torch.arange(-1, 9, device=slope.device) / (mean_curvature.sum() / stride)
    evidence, gains = [], []
    for scale in scales:
        kept = 1 - 1 / (1 + scale * signal)
        evidence.append((squares * kept - len(slope) * (scale * signal).log1p()).sum(1) / 2)
        gains.append((squares * kept.square()).sum(1) / 2)
    posterior, log_odds = _posterior(pad(torch.stack(evidence), (0, 0, 1, 0)))
    gain = (posterior[1:] * torch.stack(gains)).sum(0)
    prior = _ODDS_PER_SIZE * (sizes[columns] * mean_curvature.sum()).log1p()
    prior += _ODDS_PER_PAIR * gain.clamp(max=1).sum().log1p()
    interacts = _interacts(log_odds, first, second, prior)
    return pairs, gain * interacts[first] * interacts[second], scales @ posterior[1:] + scales[0]


def _posterior(evidence: Tensor) -> tuple[Tensor, Tensor]:
    """Each scale's probability `(n_scales, n_pairs)`, with their frequencies fitted by EM, and the
    log Bayes factor of that mixture against the first scale, which is none."""
    highest = evidence.amax(0)
    likelihood = (evidence - highest).clamp(min=-60).exp()
    frequencies = torch.ones_like(likelihood[:, 0])
    for _ in range(50):
        frequencies = frequencies * (likelihood @ (frequencies @ likelihood).reciprocal()) + 0.01
    frequencies = frequencies / frequencies.sum()
    marginal = frequencies @ likelihood
    return likelihood * frequencies[:, None] / marginal, marginal.log() + highest


def _interacts(log_odds: Tensor, first: Tensor, second: Tensor, prior: Tensor) -> Tensor:
    """The probability that each column is in any real pair, given the `prior` log-odds of that.

    Among many real pairs, a column of noise would otherwise have its best taken for one more.
    """
    chance = prior.sigmoid()
    for _ in range(3):
        total = prior.clone()
        for own, other in ((first, second), (second, first)):
            partner = chance[other].clamp(1e-30, 1 - 1e-6)
            total.index_add_(0, own, (-partner).log1p().logaddexp(partner.log() + log_odds))
        chance = total.sigmoid()
    return chance
