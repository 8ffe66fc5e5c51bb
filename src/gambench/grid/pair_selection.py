"""Which pairs the grid solver fits, and on which bins."""

from collections import defaultdict
from collections.abc import Sequence
from math import isqrt

import numpy as np
import torch

from gambench.additive.binning import coarsen
from gambench.grid.bags import NOISE_DISCOUNT
from gambench.grid.binning import BinnedColumn, stacked_slots
from gambench.grid.conjugate_gradients import ConjugateGradients
from gambench.grid.pair_ranking import rank_pairs
from gambench.grid.pairs import MOST_BINS, Modes, Pair, modes_of, pair_batches
from gambench.grid.terms import TermSet
from gambench.nn.runtime import as_tensor

Pairs = str | int | list[tuple[int, int]]

_AUTO_PAIRS_PER_COLUMN = 5
_MOST_AUTO_PAIRS = 200
_MOST_AUTO_TABLES = 1000
# In log-likelihood. Pairs that promise less fit more noise than signal.
_LEAST_GAIN = 1.0
_MOST_RANKED_COLUMNS = 2048
# The fewer the pairs, the more detail each can afford.
_LEAVES, _FEWEST_MODES = 2**17, 31


def most_pairs(pairs: Pairs, n_columns: int, n_outputs: int) -> int:
    if isinstance(pairs, list):
        return len(pairs)
    if isinstance(pairs, str):
        pairs = min(
            _AUTO_PAIRS_PER_COLUMN * n_columns, _MOST_AUTO_PAIRS, _MOST_AUTO_TABLES // n_outputs
        )
    return min(pairs, n_columns * (n_columns - 1) // 2)


def fit_pairs(
    optimiser: ConjugateGradients, fine: Sequence[BinnedColumn], pairs: Pairs, max_steps: int
) -> tuple[list[BinnedColumn], list[tuple[int, ...]]]:
    """Add pairs to `optimiser`. Returns the columns on their coarse bins, and the pairs to keep.

    Each bag chooses its own pairs and is judged with them. Only then do the bags vote.
    """
    device, n_outputs = optimiser.scores.device, optimiser.bags.loss.n_outputs
    coarse = [column.merged(coarsen(column.axis, column.counts, MOST_BINS)) for column in fine]
    most = most_pairs(pairs, len(fine), n_outputs)
    n_modes = max(isqrt(_LEAVES // (most * n_outputs)), _FEWEST_MODES)
    modes, sizes = _modes(optimiser, fine, coarse, pairs, n_modes)
    slots = stacked_slots(coarse, device)
    strengths, gains = _nominate(optimiser, modes, slots, sizes, pairs, most)
    if not strengths:
        return coarse, []
    nominated = TermSet(*pair_batches(strengths, modes), slots, n_outputs)
    optimiser.fit(nominated, max_steps, optional=pairs == "auto")
    if nominated not in optimiser.term_sets:
        return coarse, []
    votes = {pair: own.bool().float().mean().item() for pair, own in strengths.items()}
    ranked = sorted(votes, key=lambda pair: (votes[pair], gains[pair]), reverse=True)[:most]
    elected = {pair for pair in ranked if pairs != "auto" or votes[pair] > 0.5}
    kept = [term for term in nominated.terms if tuple(sorted(term)) in elected]
    optimiser.keep_only(kept)
    return coarse, kept


def _modes(
    optimiser: ConjugateGradients,
    fine: Sequence[BinnedColumn],
    coarse: Sequence[BinnedColumn],
    pairs: Pairs,
    n_modes: int,
) -> tuple[dict[int, Modes], torch.Tensor]:
    """The modes of each column that may enter a pair, and each bag's main effects' variances."""
    device, tables = optimiser.scores.device, optimiser.tables()
    effects, sizes = [], []
    for position, (column, merged) in enumerate(zip(fine, coarse, strict=True)):
        effect = tables[position,][..., : column.axis.n_slots].cpu().double().numpy()
        effect -= np.average(effect, axis=-1, weights=column.counts, keepdims=True)
        sizes.append((effect**2).sum(1) @ column.counts / column.counts.sum())
        effects.append(column.averaged(effect, merged.axis))
    by_bag = as_tensor(np.transpose(sizes), device)
    candidates = np.unique(pairs) if isinstance(pairs, list) else np.arange(len(fine))
    return {
        position: modes_of(
            coarse[position].feature(device),
            as_tensor(coarse[position].counts / coarse[position].counts.sum(), device),
            as_tensor(effects[position], device),
            n_modes,
        )
        for position in candidates.tolist()
    }, by_bag


def _nominate(
    optimiser: ConjugateGradients,
    modes: dict[int, Modes],
    slots: torch.Tensor,
    sizes: torch.Tensor,
    pairs: Pairs,
    most: int,
) -> tuple[dict[Pair, torch.Tensor], dict[Pair, float]]:
    """Each pair that a bag chose: its starting variance in every bag, and its total gain."""
    bags, dependence = optimiser.bags, None
    if bags.groups is not None:
        dependence = bags.groups.constancy * bags.group_excess(optimiser.scores).sqrt()
    slopes, curvatures = optimiser.derivatives()
    # Chance gains follow the slopes' variance, which grows with the square of a row's weight.
    curvatures = curvatures * NOISE_DISCOUNT * (1.0 if bags.weight is None else bags.weight)
    strengths: dict[Pair, torch.Tensor] = defaultdict(lambda: torch.zeros(len(slopes)))
    totals: dict[Pair, float] = defaultdict(float)
    for bag, (slope, curvature, size) in enumerate(zip(slopes, curvatures, sizes, strict=True)):
        columns = sorted(modes, key=size.tolist().__getitem__)[-_MOST_RANKED_COLUMNS:]
        own = {c: Modes(*(part[bag] for part in modes[c])) for c in sorted(columns)}
        ranked = rank_pairs(own, slots, slope, curvature, size, dependence)
        candidates, gains, variances = (part.cpu() for part in ranked)
        if isinstance(pairs, list):
            best = torch.tensor([tuple(pair) in pairs for pair in candidates.tolist()])
        else:
            best = gains.topk(min(len(gains), most)).indices
        if pairs == "auto":
            best = best[gains[best] > _LEAST_GAIN]
        for (a, b), gain, variance in zip(
            candidates[best].tolist(), gains[best].tolist(), variances[best], strict=True
        ):
            strengths[a, b][bag] = variance
            totals[a, b] += gain
    return strengths, totals
