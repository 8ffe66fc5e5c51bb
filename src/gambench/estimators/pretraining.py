"""Pre-training the trees of a NODE-GAM on rows without labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from gambench.additive.binning import midpoint_axis
from gambench.core.rows import Rows
from gambench.core.schema import Schema
from gambench.errors import InputError
from gambench.estimators.base import Regressor
from gambench.estimators.paper_solver import PaperEstimator
from gambench.nn.network import Network
from gambench.nn.rebuilding import Rebuilder
from gambench.nn.step import Batch
from gambench.nn.training import predict

_FACTOR_BINS = 8
_FACTOR_ROUNDS = 20
_MOST_KEPT_VALUES = 4096


class Pretraining(Regressor, PaperEstimator):
    """A regression of the errors of rebuilding on zero, under a NODE-GAM's `settings`.

    `marginals_` has evenly spaced ranks of each column, sorted apart so that it holds no row.
    """

    network_: Rebuilder

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        for name in (
            "categorical_features",
            "keep_columns",
            "min_count",
            "device",
            "n_jobs",
            "random_state",
            "verbose",
        ):
            setattr(self, name, settings.get(name))

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        if len(self.schema_.columns) < 2:
            raise InputError(
                "Pre-training rebuilds each column from the others, so it needs two that vary; "
                f"X has {len(self.schema_.columns)}."
            )
        # Categories are ordered by their mean of this, as they otherwise are by that of the target.
        rows = replace(rows, y=common_factor(self.schema_, rows.X, self._rng()))
        build = partial(Rebuilder, attention_dim=self.settings["attention_dim"])
        self._train_trees(build, self.settings, rows, validation, device)
        ranks = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_KEPT_VALUES)).round().astype(int)
        self.marginals_ = np.column_stack([np.sort(values)[ranks] for values in rows.X.T])
        self.n_rows_ = rows.weight.sum()

    def _standard_target(self, y: np.ndarray, device: torch.device) -> torch.Tensor:
        return torch.zeros(len(y), device=device)

    def _error_of(self, network: Network, validation: Batch) -> Callable[[], float]:
        return lambda: (predict(network, validation.x).square() * validation.weight).mean().item()


def common_factor(schema: Schema, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, the score on which the columns agree most.

    It is the first axis of a multiple correspondence analysis, found by reciprocal averaging.
    """
    slots = [
        midpoint_axis(j, column, X[:, j], len(column.categories) or _FACTOR_BINS).slots(X[:, j])
        for j, column in enumerate(schema.columns)
    ]
    counts = [np.bincount(own).clip(1) for own in slots]
    factor = rng.standard_normal(len(X))
    for _ in range(_FACTOR_ROUNDS):
        means = ((np.bincount(own, factor) / n)[own] for own, n in zip(slots, counts, strict=True))
        factor = sum(means, np.zeros(len(X)))
        factor = (factor - factor.mean()) / (factor.std() or 1.0)
    return factor
