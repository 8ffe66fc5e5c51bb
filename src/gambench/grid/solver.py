"""The grid solver's stages: bin, fit main effects, add pairs, constrain or boost, read tables."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from gambench.additive import AdditiveModel
from gambench.core.memory import require_memory
from gambench.core.training_data import TrainingData
from gambench.grid.bags import N_BAGS, draw_bags
from gambench.grid.binning import bin_columns, most_bins, stacked_slots
from gambench.grid.boosting import blend_with_boosting
from gambench.grid.conjugate_gradients import ConjugateGradients
from gambench.grid.constraints import constraints_of, exactly_monotone
from gambench.grid.main_effects import main_effect_batches
from gambench.grid.pair_selection import Pairs, fit_pairs, most_pairs
from gambench.grid.tables import average_bags
from gambench.grid.terms import TermSet
from gambench.nn.runtime import Runtime

# On more table entries a second, boosted fit costs too much.
_MOST_BOOSTED_ENTRIES = 2**16


class GridFit(NamedTuple):
    model: AdditiveModel
    n_steps: int
    held_out_error: float


@torch.no_grad()
def fit_grid(
    data: TrainingData,
    runtime: Runtime,
    *,
    pairs: Pairs,
    signs: np.ndarray,
    n_trees: int,
    max_steps: int,
) -> GridFit:
    """`signs` has +1 or -1 for each monotone column, and 0 for the others."""
    if not data.schema.columns:
        intercept = data.centre + data.base_scores(data.rows)
        model = AdditiveModel(data.schema, data.loss.link, data.classes, intercept, [])
        return GridFit(model, 0, np.nan)
    pairs = pairs if len(signs) > 1 else 0
    data = replace(data, rows=data.rows.merging_copies())
    _check_memory(data, pairs)
    # A monotone main effect can offset a pair's fall only if they change bin together.
    fine = coarse = bin_columns(data, as_in_pairs=(signs != 0) & bool(pairs))
    bags = draw_bags(data, [column.axis for column in fine], runtime)
    features = [column.feature(runtime.device) for column in fine]
    slots = stacked_slots(fine, runtime.device)
    base = runtime.tensor(data.base_scores(data.rows))

    mains = TermSet(*main_effect_batches(features, n_trees, len(bags.train)), slots, len(base))
    if not data.loss.starts_at_zero:
        # The first leaf of a main effect is its constant.
        mains.leaves[..., 0] = base
    kept: list[tuple[int, ...]] = []
    with runtime.progress(None) as bar:
        optimiser = ConjugateGradients(bags, lambda steps: bar.update(steps - bar.n))
        optimiser.fit(mains, max_steps)
        if pairs:
            coarse, kept = fit_pairs(optimiser, fine, pairs, max_steps)
        if signs.any():
            optimiser.constrain(constraints_of(optimiser, coarse, kept, signs))

    tables = {t: own for t, own in optimiser.tables().items() if len(t) == 1 or t in kept}
    error = optimiser.error
    n_entries = len(fine) * max(column.axis.n_slots for column in fine) * len(base)
    if bags.is_small and n_entries <= _MOST_BOOSTED_ENTRIES and not signs.any():
        blended, error = blend_with_boosting(optimiser, features, slots, base)
        tables |= blended
    model = average_bags(data, tables, fine, coarse, signs)
    if signs.any():
        model = exactly_monotone(model, signs, data)
    error = data.loss.unscaled(error, data.scale) + data.clipped_error
    return GridFit(model, optimiser.steps, error)


def _check_memory(data: TrainingData, pairs: Pairs) -> None:
    columns, n_rows = data.schema.columns, len(data.rows) + len(data.validation or ())
    n_pairs = most_pairs(pairs, len(columns), data.loss.n_outputs)
    cells = sum(len(column.categories) or most_bins(n_rows) for column in columns) + n_pairs * 64**2
    scores = N_BAGS * data.loss.n_outputs
    require_memory(
        n_rows * (8 * (len(columns) + n_pairs) + 6 * len(columns) + 32 * scores)
        + (48 * scores + 40 * N_BAGS) * cells
        + 4 * scores * len(columns) * 65**2,
        f"A model of {len(columns):,} columns and {n_pairs:,} pairs on {n_rows:,} rows",
        "Use fewer rows, columns or interactions.",
    )
