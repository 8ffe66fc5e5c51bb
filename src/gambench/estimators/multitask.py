"""The multitask NAM (Agarwal et al., 2021): related tasks that share their features' networks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted

from gambench.additive import AdditiveModel, Axis
from gambench.core.rows import Rows
from gambench.core.schema import Schema
from gambench.errors import InputError
from gambench.estimators.base import Classifier, Regressor
from gambench.estimators.nam import NAMEstimator
from gambench.estimators.settings import check_settings
from gambench.estimators.table_options import TableOptions, column_name
from gambench.nn.multitask import MultitaskNAM

MOST_TASKS = 100


class _MultitaskNAM(NAMEstimator):
    task_column: str | int | None
    n_subnets: int

    def __init__(
        self,
        *,
        task_column: str | int | None = None,
        n_subnets: int = 3,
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

    def _schema_of(self, frame: pd.DataFrame, y: np.ndarray, cases: np.ndarray | None) -> Schema:
        """The task is a category, and the last column in use."""
        if self.task_column is None:
            raise InputError("Set task_column to the column of X that names each row's task.")
        name = column_name(self.task_column, list(frame.columns), "task_column")
        schema = super()._schema_of(frame.astype({name: "category"}), y, cases)
        columns = sorted(schema.columns, key=lambda column: column.name == name)
        if name in schema.ignored or not 2 <= len(columns[-1].categories) <= MOST_TASKS:
            raise InputError(
                f"task_column {name!r} has {frame[name].nunique():,} distinct values in "
                f"{len(frame):,} rows. It must name from 2 to {MOST_TASKS} tasks of many rows each."
            )
        if columns[-1].pooled or (columns[-1].encode(frame[name]) < 0).any():
            raise InputError(
                f"task_column {name!r} has a task of under min_count={self.min_count} rows, which "
                "the model would name. Leave its rows out, or lower min_count."
            )
        if len(columns) == 1:
            raise InputError(f"X has no column of use besides task_column {name!r}.")
        return replace(schema, columns=tuple(columns))

    def _tasks(self, X: np.ndarray) -> np.ndarray:
        """Each encoded row's position in `tasks_`."""
        if unknown := np.count_nonzero(~(X[:, -1] >= 0)):
            column = self.schema_.columns[-1]
            raise InputError(
                f"In {unknown:,} rows, {column.name!r} is missing or is none of the tasks "
                f"{list(column.categories)}."
            )
        return X[:, -1].astype(np.intp)

    def _inputs(self, axes: Sequence[Axis], rows: Rows) -> np.ndarray:
        return np.vstack([super()._inputs(axes, rows), self._tasks(rows.X)])

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        check_settings(self.get_params())
        *columns, last = self.schema_.columns
        self.tasks_ = last.categories
        schema = Schema(
            self.schema_.names, tuple(columns), self.schema_.ignored | {last.name: "task"}
        )
        tasks = self._tasks(rows.X)
        centres, scales = np.zeros(len(self.tasks_)), np.ones(len(self.tasks_))
        if self.task_ == "regression":
            # Otherwise the task with the largest units would be the only one that counts.
            totals = np.bincount(tasks, rows.weight)
            centres = np.bincount(tasks, rows.weight * rows.y) / totals
            offsets = (rows.y - centres[tasks]) / self.target_scale_
            scales = np.sqrt(np.bincount(tasks, rows.weight * offsets**2) / totals)
            scales = self.target_scale_ * np.where(scales > 0, scales, 1.0)
            self.target_centre_, self.target_scale_ = 0.0, 1.0

            def standard(part: Rows) -> Rows:
                own = self._tasks(part.X)
                return replace(part, y=(part.y - centres[own]) / scales[own])

            rows, validation = standard(rows), validation and standard(validation)

        build = partial(MultitaskNAM, n_tasks=len(self.tasks_), n_subnets=self.n_subnets)
        axes, network = self._train_networks(
            build, self.n_subnets, schema, rows, validation, device
        )
        assert isinstance(network, MultitaskNAM)
        tables = network.table().detach().unflatten(2, (len(self.tasks_), -1)).numpy()
        biases = (network.bias + network.task_biases).detach().numpy()
        self.additive_by_task_ = {
            label: self._additive(
                schema,
                axes,
                rows.take(tasks == task),
                network.first_level.tolist(),
                scales[task] * tables[:, :, task],
                centres[task] + scales[task] * biases[:, :, task],
            )
            for task, label in enumerate(self.tasks_)
        }

    def _scores(self, X: np.ndarray) -> np.ndarray:
        tasks, scores = self._tasks(X), np.empty((len(X), self.n_outputs_))
        for task, model in enumerate(self.additive_by_task_.values()):
            scores[tasks == task] = model.scores(X[tasks == task, :-1], self._threads())
        return scores

    def to_additive_by_task(self) -> dict[str, AdditiveModel]:
        """For each of `tasks_`, the tables that score its rows. They ignore `task_column`."""
        check_is_fitted(self)
        return dict(self.additive_by_task_)


class MultitaskNAMClassifier(Classifier, _MultitaskNAM):
    """A NAM for each task, for classes. Column `task_column` of X says which task a row is of.

    Each feature has `n_subnets` networks, and each task its own weighted sum of them. The other
    parameters are those of `NAMClassifier`.
    """


class MultitaskNAMRegressor(Regressor, _MultitaskNAM):
    """As `MultitaskNAMClassifier`, for a quantity. The tasks may have different units."""
