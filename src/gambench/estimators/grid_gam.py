"""The grid GAM: gambench's own fast additive model."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np
import torch

from gambench.core.rows import Rows
from gambench.estimators.additive import AdditiveEstimator
from gambench.estimators.base import Classifier, Regressor
from gambench.estimators.constraints import Interactions, chosen_pairs, directions
from gambench.estimators.grid_solver import GridEstimator
from gambench.estimators.settings import check_settings
from gambench.estimators.table_options import TableOptions
from gambench.nn.compiled import compiling
from gambench.nn.runtime import cpu_threads

# On less work than this, a thread spends longer waiting for the others than it saves.
_VALUES_PER_THREAD = 100_000


class _GridGAM(AdditiveEstimator, GridEstimator):
    interactions: Interactions
    monotone_constraints: Mapping[str | int, int] | None
    n_trees: int
    max_steps: int
    compile: bool | str

    def __init__(
        self,
        *,
        interactions: Interactions = "auto",
        monotone_constraints: Mapping[str | int, int] | None = None,
        n_trees: int = 64,
        max_steps: int = 60,
        compile: bool | str = "auto",
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | str = "auto",
        **options: Unpack[TableOptions],
    ) -> None:
        self._store(locals())

    def _resolve_device(self) -> torch.device:
        # The fit is thousands of small operations, and no GPU has been measured on it.
        return torch.device("cpu") if self.device == "auto" else super()._resolve_device()

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        check_settings(self.get_params())
        pairs = chosen_pairs(self.interactions, self.schema_)
        signs = directions(self.monotone_constraints, self.schema_, self.n_outputs_)
        threads = min(self._threads(), 1 + rows.X.size * self.n_outputs_ // _VALUES_PER_THREAD)
        # It takes too few steps for "auto" ever to choose compiling.
        with cpu_threads(threads), compiling(self.compile is True):
            self.additive_ = self._train_grid(
                pairs, signs, self.n_trees, self.max_steps, rows, validation, device
            )


class GridGAMClassifier(Classifier, _GridGAM):
    """An intercept plus tables of one or two columns, for classes."""


class GridGAMRegressor(Regressor, _GridGAM):
    """As `GridGAMClassifier`, for a quantity."""
