"""Neural additive models (Agarwal et al., 2021)."""

from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np
import torch

from gambench.additive import AdditiveModel
from gambench.additive.binning import make_axis
from gambench.additive.purify import average_members
from gambench.additive.term import Axis, Term, count_rows
from gambench.core.folds import assign_folds
from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.core.schema import Schema
from gambench.estimators.additive import AdditiveEstimator
from gambench.estimators.base import Classifier, Regressor
from gambench.estimators.neural import TorchEstimator, as_tensor, generator
from gambench.estimators.normal_scores import NormalScores
from gambench.estimators.settings import check_settings
from gambench.estimators.table_options import TableOptions
from gambench.nn.nam import NAM
from gambench.nn.training import Schedule

_MOST_BINS = 255
_SHARES = 8


class NAMEstimator(TorchEstimator):
    """What the NAM and the multitask NAM share: training on bins, and reading the tables off."""

    hidden_sizes: Sequence[int]
    n_members: int

    def _inputs(self, axes: Sequence[Axis], rows: Rows) -> np.ndarray:
        return _slots(axes, rows)

    def _train_networks(
        self,
        build: Callable[..., NAM],
        copies: int,
        schema: Schema,
        rows: Rows,
        validation: Rows | None,
        device: torch.device,
    ) -> tuple[list[Axis], NAM]:
        """`build` makes a network that has, in each member, `copies` per column of `schema`."""
        settings, options = self.get_params(), self._bin_options(rows)
        axes = [
            make_axis(
                position,
                column,
                rows.X[:, position],
                len(column.categories) or _MOST_BINS,
                **options,
            )
            for position, column in enumerate(schema.columns)
        ]
        units = copies * self.n_members * sum(self.hidden_sizes) * sum(a.n_slots + 64 for a in axes)
        require_memory(
            32 * (rows.X.size + units),
            f"A NAM on {len(rows):,} rows and {len(axes):,} columns",
            "Use fewer members, smaller networks or fewer columns.",
        )
        rng = self._rng()
        training, validation = self._split(rows, validation, rng)
        inputs = NormalScores(schema, training, self.task_, 0.0, rng)(rows.X)
        # A bin stands for the mean input of its rows, scaled to about the paper's [-1, 1].
        levels = []
        for axis, slots, values in zip(axes, _slots(axes, rows), inputs, strict=True):
            counts = count_rows([axis], [slots], rows.weight)
            levels.append(
                count_rows([axis], [slots], rows.weight * values / 2) / counts.clip(1e-300)
            )
        shape = (
            "hidden_sizes",
            "unit",
            "n_members",
            "dropout",
            "feature_dropout",
            "output_penalty",
        )
        network = build(
            len(axes),
            self.n_outputs_,
            levels=[torch.tensor(values, dtype=torch.float32) for values in levels],
            rng=generator(rng),
            **{name: settings[name] for name in shape},
        ).to(device)
        network.generator = generator(rng, device)
        network.bias.detach().copy_(self._base_scores(training)[:, None])

        train = self._batch(self._inputs(axes, training), training, device)
        if self.n_members > 1:
            # As in the paper, each member sees its own random seven eighths of the rows.
            seen = [
                assign_folds(training, _SHARES, rng) < _SHARES - 1 for _ in range(self.n_members)
            ]
            train = train._replace(weight=train.weight * as_tensor(np.array(seen), device))
        timing = ("learning_rate", "batch_size", "max_steps", "patience_steps", "weight_decay")
        schedule = Schedule(
            decay_steps=settings["patience_steps"] // 3, **{name: settings[name] for name in timing}
        )
        self._descend(
            network,
            train,
            self._batch(self._inputs(axes, validation), validation, device),
            schedule,
            settings["compile"] is True,
        )
        return axes, network

    def _additive(
        self,
        schema: Schema,
        axes: Sequence[Axis],
        rows: Rows,
        starts: Sequence[int],
        table: np.ndarray,
        intercepts: np.ndarray,
    ) -> AdditiveModel:
        """From `table` `(n_members, n_outputs, n_places)`, in which each axis has its start."""
        scores = table.reshape(-1, table.shape[2]).T
        terms = [
            Term(
                (axis,),
                scores[first : first + axis.n_slots],
                count_rows([axis], [own], rows.weight),
            )
            for axis, first, own in zip(axes, starts, _slots(axes, rows), strict=True)
        ]
        # Members share most of their rows: the jackknife's factor turns their spread into an error.
        return average_members(
            schema, self.loss_.link, self._classes(), intercepts, terms, np.sqrt(_SHARES - 1)
        )


class _NAM(AdditiveEstimator, NAMEstimator):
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
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | str = "auto",
        **options: Unpack[TableOptions],
    ) -> None:
        self._store(locals())

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        check_settings(self.get_params())
        if not self.schema_.columns:
            self.additive_ = self._constant_model(rows)
            return
        axes, network = self._train_networks(NAM, 1, self.schema_, rows, validation, device)
        self.additive_ = self._additive(
            self.schema_,
            axes,
            rows,
            network.first_level.tolist(),
            self.target_scale_ * network.table().detach().numpy(),
            self.target_centre_ + self.target_scale_ * network.bias.detach()[..., 0].numpy(),
        )


def _slots(axes: Sequence[Axis], rows: Rows) -> np.ndarray:
    """`(n_features, n_rows)`. For stopping, an unseen category counts as missing."""
    return np.array([axis.slots(rows.X[:, axis.column]).clip(max=axis.n_bins) for axis in axes])


class NAMClassifier(Classifier, _NAM):
    """An ensemble of neural additive models, for classes."""


class NAMRegressor(Regressor, _NAM):
    """An ensemble of neural additive models, for a quantity."""
