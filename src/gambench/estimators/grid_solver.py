"""The grid solver's stages: bin, fit main effects, choose pairs, fit all, read the tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import pad

from gambench.additive import AdditiveModel
from gambench.additive.binning import make_axis
from gambench.additive.purify import average_members
from gambench.additive.term import Axis, Term, count_rows
from gambench.core.folds import assign_folds
from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.estimators.grid_bins import BinnedColumn, stacked_slots
from gambench.estimators.grid_constraints import constraints_of, exactly_monotone
from gambench.estimators.grid_pairs import Pairs, fit_pairs, most_pairs
from gambench.estimators.neural import TorchEstimator, as_tensor
from gambench.nn.grid.boosting import blend_with_boosting
from gambench.nn.grid.dependence import Groups, constancy
from gambench.nn.grid.descent import Descent
from gambench.nn.grid.family import Family
from gambench.nn.grid.pairs import MOST_BINS
from gambench.nn.grid.sample import Sample
from gambench.nn.grid.shapes import shape_groups

_BAGS = 8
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
        self.n_steps_, self.held_out_error_ = 0, np.nan
        if not self.schema_.columns:
            return self._constant_model(rows)
        pairs = pairs if len(signs) > 1 else 0
        rows = rows.merging_copies()
        self._check_size(len(rows) + len(validation or ()), pairs)
        axes = []
        for position, column in enumerate(self.schema_.columns):
            # A monotone main effect can offset a pair's fall only if they change bin together.
            most_bins = MOST_BINS if signs[position] and pairs else _most_bins(len(rows))
            most_bins = len(column.categories) or most_bins
            values = rows.X[:, position]
            axes.append(make_axis(position, column, values, most_bins, **self._bin_options(rows)))
        parts = [rows] if validation is None else [rows, validation]
        sample = self._sample(parts, axes, device)
        fine = coarse = [BinnedColumn.of(axis, parts) for axis in axes]
        features, slots = [column.feature(device) for column in fine], stacked_slots(fine, device)
        kept: list[tuple[int, ...]] = []
        with self._progress(None) as bar:
            descent = Descent(sample, lambda steps: bar.update(steps - bar.n))
            mains = shape_groups(features, n_trees, len(sample.train))
            descent.fit(Family(*mains, slots, self.n_outputs_), max_steps)
            if pairs:
                coarse, kept = fit_pairs(descent, fine, pairs, max_steps)
            if signs.any():
                descent.constrain(constraints_of(descent, coarse, kept, signs))
        tables = {t: own for t, own in descent.tables().items() if len(t) == 1 or t in kept}
        self.n_steps_, error = descent.steps, descent.error
        entries = len(axes) * max(axis.n_slots for axis in axes) * self.n_outputs_
        if sample.is_small and entries <= _MOST_BOOSTED_ENTRIES and not signs.any():
            base = self._base_scores(rows).float().to(device)
            blended, error = blend_with_boosting(descent, features, slots, base)
            tables |= blended
        self.held_out_error_ = error * self.target_scale_**2 + self._error_of_outliers
        model = self._average(tables, fine, coarse, rows.weight, signs)
        return exactly_monotone(model, signs, rows) if signs.any() else model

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
            + (48 * scores + 40 * _BAGS) * cells
            + 4 * scores * len(columns) * 65**2,
            f"A model of {len(columns):,} columns and {n_pairs:,} pairs on {n_rows:,} rows",
            "Use fewer rows, columns or interactions.",
        )

    def _sample(self, parts: Sequence[Rows], axes: Sequence[Axis], device: torch.device) -> Sample:
        """Each bag leaves out its own share of the rows, and is judged on it or on `X_val`."""
        rows, n_validation = parts[0], sum(map(len, parts[1:]))
        turns = assign_folds(rows, _BAGS, self._rng())
        n_bags = min(_BAGS, turns.max() + 1)
        weight = as_tensor(rows.weight / rows.weight.mean(), device)
        left_out = as_tensor(turns % n_bags == np.arange(n_bags)[:, None, None], device)
        train, held_out = (
            pad(weight * share, (0, n_validation)) for share in (1 - left_out, left_out)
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
        uneven = pad(weight, (0, n_validation)) if np.ptp(rows.weight) else None
        shared = None
        if rows.shares_cases:
            shared = torch.from_numpy(np.pad(rows.cases, (0, n_validation))).to(device)
        return Sample(
            self.task_, self.n_outputs_, y, train, held_out, uneven, shared, groups, n_validation
        )

    def _average(
        self,
        by_term: dict[tuple[int, ...], torch.Tensor],
        fine: Sequence[BinnedColumn],
        coarse: Sequence[BinnedColumn],
        weight: np.ndarray,
        signs: np.ndarray,
    ) -> AdditiveModel:
        terms, all_counts = [], []
        for positions in sorted(by_term, key=lambda term: (len(term), sorted(term))):
            tables = by_term[positions].flatten(0, 1).movedim(0, -1)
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
        n_bags = len(by_term[0,])
        intercepts = np.full((n_bags, self.n_outputs_), self.target_centre_)
        # Bags share most of their rows: the jackknife's factor turns their spread into an error.
        inflation = (n_bags - 1) / np.sqrt(n_bags)
        model = average_members(
            self.schema_, self.loss_.link, self._classes(), intercepts, terms, inflation
        )
        counted = zip(model.terms, all_counts, strict=True)
        return replace(model, terms=[replace(term, counts=counts) for term, counts in counted])


def _most_bins(n_rows: int) -> int:
    return min(max(n_rows // 100, 256), 1024)
