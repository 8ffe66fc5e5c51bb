"""The trees that `pretrain` leaves in a NODE-GAM, and what a later `fit` must agree with."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gambench.core.schema import Schema
from gambench.core.training_data import TrainingData
from gambench.errors import InputError
from gambench.estimators.targets import Regressor
from gambench.estimators.torch_base import TorchEstimator
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.pretraining import common_factor, pretrain

_TABLE_OPTIONS = ("categorical_features", "keep_columns", "min_count")
_FIXED = (
    *("n_layers", "n_trees", "depth", "extra_outputs", "attention_dim", "column_fraction"),
    *("quantile_noise", *_TABLE_OPTIONS),
)


class Pretraining(Regressor, TorchEstimator):
    """Reads a table as a NODE-GAM with `settings` would, and trains `trees_` on it without `y`."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        for name in (*_TABLE_OPTIONS, "device", "n_jobs", "random_state", "verbose"):
            setattr(self, name, settings[name])

    def _solve(self, data: TrainingData, runtime: Runtime) -> None:
        if len(data.schema.columns) < 2:
            raise InputError(
                "Pre-training reconstructs each column from the others, so it needs two that "
                f"vary; X has {len(data.schema.columns)}."
            )
        order = common_factor(data.schema, data.rows.X, runtime.rng)
        self.trees_ = pretrain(data, order, self.settings, runtime._replace(rng=self._rng()))

    def schema_for(self, frame: pd.DataFrame) -> Schema:
        """The trees know the columns and categories of the rows that they were pre-trained on."""
        schema, names = self.schema_, tuple(frame.columns)
        absent = [column.name for column in schema.columns if column.name not in names]
        new = [name for name in names if name not in schema.names]
        if absent or new:
            raise InputError(f"fit needs the columns of pretrain. Absent: {absent}. New: {new}.")
        ignored = {name: why for name, why in schema.ignored.items() if name in names}
        return Schema(names, schema.columns, ignored)

    def check_unchanged(self, settings: Mapping[str, Any]) -> None:
        """Refuse `settings` that ask for other trees or other inputs."""
        for name in _FIXED:
            then, now = self.settings[name], settings[name]
            if not np.array_equal(then, now):
                raise InputError(
                    f"The trees were pre-trained with {name}={then!r}, and it is now {now!r}. "
                    "Set it back, or call pretrain again."
                )
