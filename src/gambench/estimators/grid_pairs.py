"""Which pairs the grid solver fits, and on which bins."""

from collections.abc import Sequence

import numpy as np
import torch

from gambench.estimators.grid_bins import BinnedColumn
from gambench.estimators.neural import as_tensor
from gambench.nn.grid.descent import Descent
from gambench.nn.grid.pairs import MOST_BINS, Modes, modes_of
from gambench.nn.grid.ranking import rank_pairs

Pairs = str | int | list[tuple[int, int]]

_AUTO_PAIRS_PER_COLUMN = 5
_MOST_AUTO_PAIRS = 200
_MOST_AUTO_TABLES = 1000
# In log-likelihood. Pairs that promise less fit more noise than signal.
_LEAST_GAIN = 0.3
_MOST_RANKED_COLUMNS = 2048


def most_pairs(pairs: Pairs, n_columns: int, n_outputs: int) -> int:
    if isinstance(pairs, list):
        return len(pairs)
    if isinstance(pairs, str):
        pairs = min(
            _AUTO_PAIRS_PER_COLUMN * n_columns, _MOST_AUTO_PAIRS, _MOST_AUTO_TABLES // n_outputs
        )
    return min(pairs, n_columns * (n_columns - 1) // 2)


def prepare_pairs(
    fine: Sequence[BinnedColumn], descent: Descent, pairs: Pairs, device: torch.device
) -> tuple[list[BinnedColumn], dict[int, Modes]]:
    """Every column on its coarse bins, and the modes of those that may enter a pair."""
    coarse, effects, sizes = [], [], []
    for position, column in enumerate(fine):
        effect = descent.best[position,].mean(0)[:, : column.axis.n_slots].cpu().numpy()
        effect = effect - np.average(effect, axis=1, weights=column.counts)[:, None]
        sizes.append((effect**2) @ column.counts)
        coarse.append(column.for_pairs(effect[sizes[-1].argmax()], MOST_BINS))
        effects.append(np.array([column.averaged(own, coarse[-1].axis) for own in effect]))
    if isinstance(pairs, list):
        candidates = np.unique(pairs)
    else:
        candidates = np.sort(np.argsort(-np.sum(sizes, axis=1))[:_MOST_RANKED_COLUMNS])
    return coarse, {
        position: modes_of(
            coarse[position].feature(device),
            as_tensor(coarse[position].counts / coarse[position].counts.sum(), device),
            as_tensor(effects[position], device),
        )
        for position in candidates.tolist()
    }


def choose_pairs(
    pairs: Pairs, modes: dict[int, Modes], slots: torch.Tensor, descent: Descent
) -> dict[tuple[int, int], float]:
    """The pairs to fit, each with the prior variance at which it starts."""
    groups = descent.sample.groups
    dependence = None if groups is None else groups.constancy * descent.group_excess().sqrt()
    ranked = rank_pairs(modes, slots, *descent.mean_derivatives(), dependence)
    candidates, gains, variances = (part.cpu() for part in ranked)
    if isinstance(pairs, list):
        by_pair = dict(zip(map(tuple, candidates.tolist()), variances.tolist(), strict=True))
        return {pair: by_pair[pair] for pair in pairs}
    best = gains.topk(
        min(len(gains), most_pairs(pairs, len(slots), descent.sample.n_outputs))
    ).indices
    if pairs == "auto":
        best = best[gains[best] > _LEAST_GAIN]
    return dict(zip(map(tuple, candidates[best].tolist()), variances[best].tolist(), strict=True))
