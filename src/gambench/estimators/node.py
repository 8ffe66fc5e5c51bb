"""NODE (Popov et al., 2020): the full-complexity model that NODE-GAM restricts."""

from typing import Unpack

import numpy as np
import torch

from gambench.core.rows import Rows
from gambench.estimators.base import Classifier, Regressor
from gambench.estimators.paper_solver import PaperEstimator
from gambench.estimators.table_options import TableOptions
from gambench.nn.node import NODE


class _NODE(PaperEstimator):
    def __init__(
        self,
        *,
        n_layers: int = 2,
        n_trees: int = 200,
        depth: int = 3,
        extra_outputs: int = 0,
        column_fraction: float = 0.5,
        output_dropout: float = 0.0,
        head: str = "linear",
        head_dropout: float | None = None,
        l2_lambda: float = 0.0,
        learning_rate: float = 0.01,
        batch_size: int = 2048,
        warmup_steps: int = 0,
        decay_steps: int = 0,
        patience_steps: int = 2000,
        max_steps: int = 20_000,
        quantile_noise: float = 1e-3,
        compile: bool | str = "auto",
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | str = "auto",
        **options: Unpack[TableOptions],
    ) -> None:
        self._store(locals())

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        self._train_trees(NODE, self.get_params(), rows, validation, device)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._network_scores(X)


class NODEClassifier(Classifier, _NODE):
    """Layers of differentiable oblivious trees, for classes. Not additive."""


class NODERegressor(Regressor, _NODE):
    """Layers of differentiable oblivious trees, for a quantity. Not additive."""
