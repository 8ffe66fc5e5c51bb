"""Encoded training rows, and how some are held out."""

from dataclasses import dataclass

import numpy as np

from gambench.errors import InputError
from gambench.task import Task


@dataclass(frozen=True)
class Rows:
    """`X` as `Schema.encode` gives it; `y` as numbers or class positions; weights above zero.

    `counted` says that a weight is a number of separate cases, and not a relative importance.
    """

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None = None
    counted: bool = False

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: np.ndarray) -> "Rows":
        groups = None if self.groups is None else self.groups[chosen]
        return Rows(self.X[chosen], self.y[chosen], self.weight[chosen], groups, self.counted)


def deal(rows: Rows, task: Task, rng: np.random.Generator) -> np.ndarray:
    """A turn for each row, as when dealing cards: groups share one, and classes come in runs.

    Every k-th turn is therefore a stratified share that splits no group.
    """
    if rows.groups is not None:
        n_groups = rows.groups.max() + 1
        if n_groups < 2:
            raise InputError("All rows are in one group, so none can be held out.")
        return rng.permutation(n_groups)[rows.groups]
    order = rng.permutation(len(rows))
    if task != "regression":
        order = order[np.argsort(rows.y[order], kind="stable")]
    return np.argsort(order)


def hold_out(rows: Rows, task: Task, share: float, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Training and validation rows, neither empty."""
    turns = deal(rows, task, rng)
    held = np.floor((turns + 1) * share) > np.floor(turns * share)
    if not held.any():
        held = turns == turns.max()
    return rows.take(~held), rows.take(held)
