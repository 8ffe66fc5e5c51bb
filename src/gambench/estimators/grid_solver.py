"""The grid solver's stages: bin, fit main effects, choose pairs, fit all, read the tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from gambench.additive import AdditiveModel
from gambench.additive.binning import make_axis
from gambench.additive.monotone import make_monotone, pooled_violations
from gambench.additive.purify import average_members
from gambench.additive.term import Axis, Term, count_rows
from gambench.estimators.grid_bins import BinnedColumn, stacked_slots
from gambench.estimators.grid_pairs import Pairs, choose_pairs, most_pairs, prepare_pairs
from gambench.estimators.neural import TorchEstimator, as_tensor
from gambench.estimators.rows import Rows, deal
from gambench.memory import require_memory
from gambench.nn.grid.boosting import blend_with_boosting
from gambench.nn.grid.dependence import Groups, constancy
from gambench.nn.grid.descent import Descent, Sample
from gambench.nn.grid.family import Family
from gambench.nn.grid.pairs import MOST_BINS, pair_groups
from gambench.nn.grid.shapes import shape_groups

_BAGS = 8
_MOST_REFITS = 3
# On more table entries a second, boosted fit costs too much.
_MOST_BOOSTED_ENTRIES = 2**16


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
        axes = []
        for position, column in enumerate(self.schema_.columns):
            # A monotone main effect can offset a pair's fall only if they change bin together.
            most_bins = MOST_BINS if signs[position] and pairs else _most_bins(len(rows))
            most_bins = len(column.categories) or most_bins
            axes.append(
                make_axis(
                    position, column, rows.X[:, position], most_bins, **self._bin_options(rows)
                )
            )
        sample = self._sample(parts, axes, device)

        def fit() -> AdditiveModel:
            fine = [BinnedColumn.of(axis, parts) for axis in axes]
            descent, coarse = self._descend_grid(fine, sample, pairs, n_trees, max_steps)
            self.n_steps_ += descent.steps
            entries = len(axes) * max(axis.n_slots for axis in axes) * self.n_outputs_
            if sample.is_small and entries <= _MOST_BOOSTED_ENTRIES:
                features = [column.feature(device) for column in fine]
                base = self._base_scores(rows).float().to(device)
                blend_with_boosting(descent, features, stacked_slots(fine, device), base)
            return self._average(descent, fine, coarse, rows.weight, signs)

        model = fit()
        if not signs.any():
            return model
        # Where the data go against a constraint, the other terms must learn to do without.
        for _ in range(_MOST_REFITS):
            if not (pooled := pooled_violations(model, signs)):
                break
            axes = [pooled.get(axis.column, axis) for axis in axes]
            model = fit()
        return make_monotone(model, signs)

    def _descend_grid(
        self, fine: list[BinnedColumn], sample: Sample, pairs: Pairs, n_trees: int, max_steps: int
    ) -> tuple[Descent, list[BinnedColumn]]:
        """The finished descent, and the columns as its pairs read them."""
        device, leading, coarse = sample.y.device, (len(sample.train), self.n_outputs_), fine
        with self._progress(None) as bar:
            descent = Descent(sample, lambda steps: bar.update(steps - bar.n))
            mains = shape_groups([column.feature(device) for column in fine], n_trees)
            descent.fit(Family(*mains, stacked_slots(fine, device), leading), max_steps)
            if pairs:
                coarse, modes = prepare_pairs(fine, descent, pairs, device)
                slots = stacked_slots(coarse, device)
                if strengths := choose_pairs(pairs, modes, slots, descent):
                    family = Family(*pair_groups(strengths, modes), slots, leading)
                    descent.fit(family, max_steps, optional=pairs == "auto")
                    descent.roughen(max_steps)
                    if pairs == "auto":
                        descent.drop_if_lucky()
        return descent, coarse

    def _check_size(self, n_rows: int, pairs: Pairs) -> None:
        columns = self.schema_.columns
        n_pairs = most_pairs(pairs, len(columns), self.n_outputs_)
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

    def _sample(self, parts: Sequence[Rows], axes: Sequence[Axis], device: torch.device) -> Sample:
        """Each bag leaves out its own share of the rows, and is judged on it or on `X_val`."""
        rows, n_validation = parts[0], sum(map(len, parts[1:]))
        turns = deal(rows, self.task_, self._rng())
        n_bags = min(_BAGS, turns.max() + 1)
        weight = as_tensor(rows.weight / rows.weight.mean(), device)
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
            numbers = torch.from_numpy(np.pad(rows.groups, (0, n_validation))).to(device)
            slots = np.array([axis.slots(rows.X[:, axis.column]) for axis in axes], dtype=np.int32)
            groups = Groups(
                numbers, constancy(torch.from_numpy(slots).to(device), numbers[: len(rows)])
            )
        y = self._standard_target(np.concatenate([part.y for part in parts]), device)
        weighted = bool(np.ptp(rows.weight))
        return Sample(
            self.task_, self.n_outputs_, y, train, held_out, weighted, groups, n_validation
        )

    def _average(
        self,
        descent: Descent,
        fine: Sequence[BinnedColumn],
        coarse: Sequence[BinnedColumn],
        weight: np.ndarray,
        signs: np.ndarray,
    ) -> AdditiveModel:
        terms, all_counts = [], []
        for positions in sorted(descent.best, key=lambda term: (len(term), sorted(term))):
            tables = descent.best[positions].flatten(0, 1).movedim(0, -1)
            if positions[0] > positions[-1]:
                positions, tables = positions[::-1], tables.transpose(0, 1)
            own = [(fine if len(positions) == 1 else coarse)[position] for position in positions]
            axes = tuple(column.axis for column in own)
            scores = tables[tuple(slice(axis.n_slots) for axis in axes)].cpu().double().numpy()
            counts = count_rows(axes, [column.slots[: len(weight)] for column in own], weight)
            all_counts.append(counts)
            if len(axes) == 2 and signs[list(positions)].any():
                # Purifying by the cells' own counts would leave ripples that break the order.
                counts = np.outer(counts.sum(1), counts.sum(0) / counts.sum())
            terms.append(Term(axes, self.target_scale_ * scores, counts))
        n_bags = len(descent.scores)
        intercepts = np.full((n_bags, self.n_outputs_), self.target_centre_)
        # Bags share most of their rows: the jackknife's factor turns their spread into an error.
        inflation = (n_bags - 1) / np.sqrt(n_bags)
        model = average_members(
            self.schema_, self.task_, self._classes(), intercepts, terms, inflation
        )
        counted = zip(model.terms, all_counts, strict=True)
        return replace(model, terms=[replace(term, counts=counts) for term, counts in counted])


def _most_bins(n_rows: int) -> int:
    return min(max(n_rows // 100, 256), 1024)
