"""Folds and validation rows within one fit: stratified, and parting no group and no copies."""

import numpy as np

from gambench.core.copies import first_rows
from gambench.core.rows import Rows
from gambench.errors import InputError

VALIDATION_SHARE = 0.2


def assign_folds(rows: Rows, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold, from 0. With fewer groups or cases than folds, each has its own."""
    return _shuffled_ranks(rows, rng) % n_folds


def validation_mask(rows: Rows, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of about `share` of the rows, which is under 1: never none, and never all."""
    ranks = _shuffled_ranks(rows, rng)
    held = np.floor((ranks + 1) * share) > np.floor(ranks * share)
    if not held.any():
        held = ranks == ranks.max()
    if rows.has_classes:
        # A class that would be left with no row to train on comes back.
        spared = held & ~np.isin(ranks, ranks[~np.isin(rows.y, rows.y[~held])])
        held = spared if spared.any() else held
    return held


def hold_out(rows: Rows, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Training and validation rows."""
    held = validation_mask(rows, VALIDATION_SHARE, rng)
    return rows.take(~held), rows.take(held)


def _shuffled_ranks(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """The place of each row's group or case in a random order, in which classes come in runs.

    Every k-th place is therefore a stratified share.
    """
    if rows.groups is not None:
        units = np.unique(rows.groups, return_inverse=True)[1]
        if not units.any():
            raise InputError("All rows are in one group, so none can be held out.")
    else:
        units = rows.cases
    order = rng.permutation(units.max() + 1)
    if rows.has_classes:
        order = order[np.argsort(rows.y[first_rows(units)][order], kind="stable")]
    return np.argsort(order)[units]
