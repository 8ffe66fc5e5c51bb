"""Which pairs are worth a table: all are scored at once, on a few of their smoothest modes."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from gambench.nn.grid.pairs import Modes

_MODES_PER_FEATURE = 8
# These bound the work: the square of the first, times the rows.
_MOST_MODES = 2048
_MOST_PRODUCTS = 2e11
_BLOCK_ROWS = 8192


def rank_pairs(
    modes: dict[int, Modes],
    slots: Tensor,
    slope: Tensor,
    curvature: Tensor,
    dependence: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Every pair of columns `(n_pairs, 2)`, its expected gain in log-likelihood and its variance.

    `slope` and `curvature` are `(n_outputs, n_rows)`. How common strong pairs are is estimated
    from all of them, so the luckiest of a million null pairs still has no expected gain.
    A pair's design effect is one plus the product of its columns' `dependence`.
    """
    rank = min(_MODES_PER_FEATURE, max(1, _MOST_MODES // len(modes)))
    bases = {c: pad(m.basis, (0, rank - m.basis.shape[1])).T for c, m in modes.items()}
    variances = torch.stack(
        [pad(m.variances, (0, rank - len(m.variances))) for m in modes.values()]
    )
    width = len(modes) * rank
    stride = int(slots.shape[1] * width**2 * (len(slope) + 1) / _MOST_PRODUCTS) + 1
    mean_curvature, share = curvature.mean(0), curvature.sum(1) / curvature.mean(0).sum()
    sums, information = slope.new_zeros(len(slope), width, width), slope.new_zeros(width, width)
    for start in range(0, slots.shape[1], _BLOCK_ROWS * stride):
        rows = slice(start, start + _BLOCK_ROWS * stride, stride)
        values = torch.cat([basis[:, slots[c, rows].long()] for c, basis in bases.items()])
        for total, own in zip(sums, slope[:, rows], strict=True):
            total.addmm_(values * own, values.T)
        values.square_()
        information.addmm_(values * mean_curvature[rows], values.T)

    first, second = torch.triu_indices(len(modes), len(modes), 1, device=slope.device)

    def by_pair(matrix: Tensor) -> Tensor:
        return matrix.view(len(modes), rank, len(modes), rank)[first, :, second].flatten(1)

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
    posterior = _posterior(pad(torch.stack(evidence), (0, 0, 1, 0)))[1:]
    return pairs, (posterior * torch.stack(gains)).sum(0), scales @ posterior + scales[0]


def _posterior(evidence: Tensor) -> Tensor:
    """`(n_scales, n_pairs)`: each scale's probability, with their frequencies fitted by EM."""
    likelihood = (evidence - evidence.amax(0)).clamp(min=-60).exp()
    frequencies = torch.ones_like(likelihood[:, 0])
    for _ in range(50):
        frequencies = frequencies * (likelihood @ (frequencies @ likelihood).reciprocal()) + 0.01
    return likelihood * frequencies[:, None] / (frequencies @ likelihood)
