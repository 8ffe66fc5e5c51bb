"""Neural additive models (Agarwal et al., 2021)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch

from gambench.additive.binning import make_axis
from gambench.additive.purify import average_members
from gambench.additive.term import Axis, Term, count_rows
from gambench.estimators.base import Classifier, Regressor
from gambench.estimators.neural import TorchEstimator, as_tensor, generator
from gambench.estimators.normal_scores import NormalScores
from gambench.estimators.rows import Rows, deal
from gambench.estimators.settings import check_settings
from gambench.estimators.tabled import TabledEstimator
from gambench.memory import require_memory
from gambench.nn.nam import NAM
from gambench.nn.training import Schedule

_MOST_BINS = 255
_SHARES = 8


class _NAM(TabledEstimator, TorchEstimator):
    hidden_sizes: Sequence[int]
    unit: Literal["relu", "exu"]
    n_members: int

    def __init__(
        self,
        *,
        hidden_sizes: Sequence[int] = (64, 64, 32),
        unit: str = "relu",
        n_members: int = 4,
        dropout: float = 0.0,
        feature_dropout: float = 0.0,
        weight_decay: float = 1e-6,
        output_penalty: float = 1e-3,
        learning_rate: float = 0.01,
        batch_size: int = 1024,
        max_steps: int = 10_000,
        patience_steps: int = 1000,
        compile: bool | str = "auto",
        categorical_features: Sequence[str | int] | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._store(locals())

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        settings = self.get_params()
        check_settings(settings)
        if not self.schema_.columns:
            self.additive_ = self._constant_model(rows)
            return
        axes = [
            make_axis(position, column, rows.X[:, position], len(column.categories) or _MOST_BINS)
            for position, column in enumerate(self.schema_.columns)
        ]
        units = self.n_members * sum(self.hidden_sizes) * sum(a.n_slots + 64 for a in axes)
        require_memory(
            32 * (rows.X.size + units),
            f"A NAM on {len(rows):,} rows and {len(axes):,} columns",
            "Use fewer members, smaller networks or fewer columns.",
        )
        rng = self._rng()
        training, validation = self._split(rows, validation, rng)
        inputs = NormalScores(self.schema_, training, self.task_, 0.0, rng)(rows.X)
        # A bin stands for the mean input of its rows, scaled to about the paper's [-1, 1].
        counts, levels = [], []
        for axis, slots, values in zip(axes, _slots(axes, rows), inputs, strict=True):
            counts.append(count_rows([axis], [slots], rows.weight))
            levels.append(
                count_rows([axis], [slots], rows.weight * values / 2) / counts[-1].clip(1e-300)
            )
        shape = (
            "hidden_sizes",
            "unit",
            "n_members",
            "dropout",
            "feature_dropout",
            "output_penalty",
        )
        network = NAM(
            len(axes),
            self.n_outputs_,
            levels=[torch.tensor(values, dtype=torch.float32) for values in levels],
            rng=generator(rng),
            **{name: settings[name] for name in shape},
        ).to(device)
        network.generator = generator(rng, device)
        network.bias.detach().copy_(self._base_scores(training)[:, None])

        train = self._batch(_slots(axes, training), training, device)
        if self.n_members > 1:
            # As in the paper, each member sees its own random seven eighths of the rows.
            seen = [
                deal(training, self.task_, rng) % _SHARES < _SHARES - 1
                for _ in range(self.n_members)
            ]
            train = train._replace(weight=train.weight * as_tensor(np.array(seen), device))
        timing = ("learning_rate", "batch_size", "max_steps", "patience_steps", "weight_decay")
        schedule = Schedule(
            decay_steps=settings["patience_steps"] // 3, **{name: settings[name] for name in timing}
        )
        self._descend(
            network,
            train,
            self._batch(_slots(axes, validation), validation, device),
            schedule,
            settings["compile"] is True,
        )

        table = self.target_scale_ * network.table().detach().flatten(0, 1).T.numpy()
        terms = [
            Term((axis,), table[first : first + axis.n_slots], own)
            for axis, first, own in zip(axes, network.first_level.tolist(), counts, strict=True)
        ]
        intercepts = (
            self.target_centre_ + self.target_scale_ * network.bias.detach()[..., 0].numpy()
        )
        # Members share most of their rows: the jackknife's factor turns their spread into an error.
        self.additive_ = average_members(
            self.schema_, self.task_, self._classes(), intercepts, terms, np.sqrt(_SHARES - 1)
        )


def _slots(axes: Sequence[Axis], rows: Rows) -> np.ndarray:
    """`(n_features, n_rows)`. For stopping, an unseen category counts as missing."""
    return np.array([axis.slots(rows.X[:, axis.column]).clip(max=axis.n_bins) for axis in axes])


class NAMClassifier(Classifier, _NAM):
    """An ensemble of neural additive models, for classes."""


class NAMRegressor(Regressor, _NAM):
    """An ensemble of neural additive models, for a quantity."""
