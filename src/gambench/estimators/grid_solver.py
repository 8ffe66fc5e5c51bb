"""The grid solver's stages: bin, fit main effects, choose pairs, fit all, read the tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from gambench.additive import AdditiveModel
from gambench.additive.binning import make_axis
from gambench.additive.monotone import make_monotone
from gambench.additive.purify import average_members
from gambench.additive.term import Term, count_rows
from gambench.estimators.grid_bins import BinnedColumn, stacked_slots
from gambench.estimators.neural import TorchEstimator, as_tensor
from gambench.estimators.rows import Rows, deal
from gambench.memory import require_memory
from gambench.nn.grid.descent import Descent, Sample
from gambench.nn.grid.family import Family
from gambench.nn.grid.pairs import MOST_BINS, Modes, modes_of, pair_groups
from gambench.nn.grid.ranking import rank_pairs
from gambench.nn.grid.shapes import shape_groups

Pairs = str | int | list[tuple[int, int]]

_BAGS = 8
_AUTO_PAIRS_PER_COLUMN = 5
_MOST_AUTO_PAIRS = 200
_MOST_AUTO_TABLES = 1000
# In log-likelihood. Pairs that promise less fit more noise than signal.
_LEAST_GAIN = 0.3
_MOST_RANKED_COLUMNS = 2048


class GridEstimator(TorchEstimator):
    @torch.no_grad()
    def _train_grid(
        self,
        pairs: Pairs,
        signs: np.ndarray,
        n_trees: int,
        max_steps: int,
        rows: Rows,
        validation: Rows | None,
        device: torch.device,
    ) -> AdditiveModel:
        self.n_steps_ = 0
        if not self.schema_.columns:
            return self._constant_model(rows)
        pairs = pairs if len(signs) > 1 else 0
        parts = [rows] if validation is None else [rows, validation]
        self._check_size(sum(map(len, parts)), pairs)
        fine = []
        for position, column in enumerate(self.schema_.columns):
            # A monotone main effect can offset a pair's fall only if they change bin together.
            most_bins = MOST_BINS if signs[position] and pairs else _most_bins(len(rows))
            axis = make_axis(
                position, column, rows.X[:, position], len(column.categories) or most_bins
            )
            fine.append(BinnedColumn.of(axis, parts))

        sample = self._sample(parts, device)
        leading, coarse = (len(sample.train), self.n_outputs_), fine
        with self._progress(None) as bar:
            descent = Descent(sample, lambda steps: bar.update(steps - bar.n))
            mains = shape_groups([column.feature(device) for column in fine], n_trees)
            descent.fit(Family(*mains, stacked_slots(fine, device), leading), max_steps)
            if pairs:
                coarse, modes = _prepare_pairs(fine, descent, pairs, device)
                slots = stacked_slots(coarse, device)
                if strengths := _choose_pairs(pairs, modes, slots, descent):
                    family = Family(*pair_groups(strengths, modes), slots, leading)
                    descent.fit(family, max_steps, optional=pairs == "auto")
                    descent.roughen(max_steps)
        self.n_steps_ = descent.steps
        model = self._average(descent, fine, coarse, rows.weight)
        return make_monotone(model, signs) if signs.any() else model

    def _check_size(self, n_rows: int, pairs: Pairs) -> None:
        columns = self.schema_.columns
        n_pairs = _most_pairs(pairs, len(columns), self.n_outputs_)
        cells = (
            sum(len(column.categories) or _most_bins(n_rows) for column in columns)
            + n_pairs * 64**2
        )
        scores = _BAGS * self.n_outputs_
        require_memory(
            n_rows * (8 * (len(columns) + n_pairs) + 6 * len(columns) + 32 * scores)
            + 48 * scores * cells,
            f"A model of {len(columns):,} columns and {n_pairs:,} pairs on {n_rows:,} rows",
            "Use fewer rows, columns or interactions.",
        )

    def _sample(self, parts: Sequence[Rows], device: torch.device) -> Sample:
        """Each bag leaves out its own share of the rows, and is judged on it or on `X_val`."""
        rows, n_validation = parts[0], sum(map(len, parts[1:]))
        turns = deal(rows, self.task_, self._rng())
        n_bags = min(_BAGS, turns.max() + 1)
        # Weights sum to the effective number of rows, so their unit does not matter.
        weight = rows.weight / rows.weight.max()
        weight = as_tensor(weight * (weight.sum() / (weight @ weight)), device)
        left_out = as_tensor(turns % n_bags == np.arange(n_bags)[:, None, None], device)
        train, held_out = (
            torch.nn.functional.pad(weight * share, (0, n_validation))
            for share in ((1 - left_out) * (n_bags / (n_bags - 1)), left_out)
        )
        if n_validation:
            held_out = torch.zeros_like(held_out)
            held_out[..., len(rows) :] = 1
        groups = None
        if rows.groups is not None:
            groups = torch.from_numpy(np.pad(rows.groups, (0, n_validation))).to(device)
        y = self._standard_target(np.concatenate([part.y for part in parts]), device)
        return Sample(self.task_, self.n_outputs_, y, train, held_out, groups)

    def _average(
        self,
        descent: Descent,
        fine: Sequence[BinnedColumn],
        coarse: Sequence[BinnedColumn],
        weight: np.ndarray,
    ) -> AdditiveModel:
        terms = []
        for positions in sorted(descent.best, key=lambda term: (len(term), sorted(term))):
            tables = descent.best[positions].flatten(0, 1).movedim(0, -1)
            if positions[0] > positions[-1]:
                positions, tables = positions[::-1], tables.transpose(0, 1)
            own = [(fine if len(positions) == 1 else coarse)[position] for position in positions]
            axes = tuple(column.axis for column in own)
            scores = tables[tuple(slice(axis.n_slots) for axis in axes)].cpu().double().numpy()
            counts = count_rows(axes, [column.slots[: len(weight)] for column in own], weight)
            terms.append(Term(axes, self.target_scale_ * scores, counts))
        n_bags = len(descent.scores)
        intercepts = np.full((n_bags, self.n_outputs_), self.target_centre_)
        model = average_members(self.schema_, self.task_, self._classes(), intercepts, terms)
        # Bags share most of their rows: the jackknife's factor turns their spread into an error.
        factor = (n_bags - 1) / np.sqrt(n_bags)
        return replace(model, terms=[replace(t, spread=factor * t.spread) for t in model.terms])


def _most_bins(n_rows: int) -> int:
    return min(max(n_rows // 100, 256), 1024)


def _most_pairs(pairs: Pairs, n_columns: int, n_outputs: int) -> int:
    if isinstance(pairs, list):
        return len(pairs)
    if isinstance(pairs, str):
        pairs = min(
            _AUTO_PAIRS_PER_COLUMN * n_columns, _MOST_AUTO_PAIRS, _MOST_AUTO_TABLES // n_outputs
        )
    return min(pairs, n_columns * (n_columns - 1) // 2)


def _prepare_pairs(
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


def _choose_pairs(
    pairs: Pairs, modes: dict[int, Modes], slots: torch.Tensor, descent: Descent
) -> dict[tuple[int, int], float]:
    """The pairs to fit, each with the prior variance at which it starts."""
    candidates, gains, variances = (
        t.cpu() for t in rank_pairs(modes, slots, *descent.mean_derivatives())
    )
    if isinstance(pairs, list):
        by_pair = dict(zip(map(tuple, candidates.tolist()), variances.tolist(), strict=True))
        return {pair: by_pair[pair] for pair in pairs}
    best = gains.topk(
        min(len(gains), _most_pairs(pairs, len(slots), descent.sample.n_outputs))
    ).indices
    if pairs == "auto":
        best = best[gains[best] > _LEAST_GAIN]
    return dict(zip(map(tuple, candidates[best].tolist()), variances[best].tolist(), strict=True))
