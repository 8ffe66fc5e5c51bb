"""A multilayer perceptron: the neural black box that NAM is measured against."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import torch

from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.estimators.base import Classifier, Regressor
from gambench.estimators.network import NetworkEstimator
from gambench.estimators.neural import generator
from gambench.estimators.normal_scores import NormalScores
from gambench.estimators.settings import check_settings
from gambench.estimators.table_options import TableOptions
from gambench.nn.mlp import MLP
from gambench.nn.training import Schedule

_TIMING = ("learning_rate", "batch_size", "max_steps", "patience_steps", "weight_decay")


class _MLP(NetworkEstimator):
    hidden_sizes: Sequence[int]
    dropout: float

    def __init__(
        self,
        *,
        hidden_sizes: Sequence[int] = (100, 100, 100),
        dropout: float = 0.1,
        weight_decay: float = 1e-5,
        learning_rate: float = 0.003,
        batch_size: int = 256,
        max_steps: int = 20_000,
        patience_steps: int = 2000,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | str = "auto",
        **options: Unpack[TableOptions],
    ) -> None:
        self._store(locals())

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        settings = self.get_params()
        check_settings(settings)
        sizes = np.array([rows.X.shape[1], *self.hidden_sizes], dtype=float)
        require_memory(
            24 * rows.X.size + 64 * sizes[:-1] @ sizes[1:],
            f"An MLP on {len(rows):,} rows and {rows.X.shape[1]:,} columns",
            "Use smaller layers or fewer rows.",
        )
        rng = self._rng()
        rows, validation = self._split(rows, validation, rng)
        self.inputs_ = NormalScores(self.schema_, rows, self.task_, 0.0, rng)
        train, held_out = (self._batch(self.inputs_(r.X), r, device) for r in (rows, validation))
        network = MLP(
            len(train.x),
            self.n_outputs_,
            hidden_sizes=self.hidden_sizes,
            dropout=self.dropout,
            rng=generator(rng),
        ).to(device)
        network.generator = generator(rng, device)
        network.bias.detach().copy_(self._base_scores(rows))
        timing = {name: settings[name] for name in _TIMING}
        schedule = Schedule(decay_steps=settings["patience_steps"] // 3, **timing)
        self._descend(network, train, held_out, schedule, compiled=False)
        self.network_ = network

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._network_scores(X)


class MLPClassifier(Classifier, _MLP):
    """Layers of ReLU units on the inputs that NODE has, for classes. Not additive."""


class MLPRegressor(Regressor, _MLP):
    """Layers of ReLU units on the inputs that NODE has, for a quantity. Not additive."""
