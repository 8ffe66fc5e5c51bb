"""Fitting a NODE-GAM whose trees were pre-trained: a new head alone at first, then everything."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from gambench.additive import AdditiveModel
from gambench.additive.tabulate import tabulate
from gambench.core.rows import Rows
from gambench.core.schema import Schema
from gambench.errors import InputError
from gambench.estimators.neural import generator
from gambench.estimators.paper_solver import PaperEstimator, wants_compiling
from gambench.estimators.pretraining import Pretraining
from gambench.nn.node import NodeGAM
from gambench.nn.training import Validation

_FIXED_BY_PRETRAINING = (
    "n_layers",
    "n_trees",
    "depth",
    "extra_outputs",
    "attention_dim",
    "column_fraction",
    "quantile_noise",
    "categorical_features",
    "keep_columns",
    "min_count",
)


class FineTunedEstimator(PaperEstimator):
    # No trailing underscore, since scikit-learn would then take the estimator for fitted.
    _pretraining: Pretraining | None = None

    def _schema_of(self, frame: pd.DataFrame, y: np.ndarray, cases: np.ndarray | None) -> Schema:
        """The trees know the columns and categories of the rows that they were pre-trained on."""
        if self._pretraining is None:
            return super()._schema_of(frame, y, cases)
        schema, names = self._pretraining.schema_, tuple(frame.columns)
        absent = [column.name for column in schema.columns if column.name not in names]
        new = [name for name in names if name not in schema.names]
        if absent or new:
            raise InputError(f"fit needs the columns of pretrain. Absent: {absent}. New: {new}.")
        ignored = {name: why for name, why in schema.ignored.items() if name in names}
        return Schema(names, schema.columns, ignored)

    def _encode_training(self, frame: pd.DataFrame) -> np.ndarray:
        """A category that pre-training never met stays unseen."""
        if self._pretraining is None:
            return super()._encode_training(frame)
        return self.schema_.encode(frame)

    def _fine_tune(
        self, settings: dict[str, Any], rows: Rows, validation: Rows | None, device: torch.device
    ) -> AdditiveModel:
        """Train a copy of the pre-trained trees. Its tables are the model from then on."""
        pretraining = self._pretraining
        assert pretraining is not None
        for name in _FIXED_BY_PRETRAINING:
            then, now = pretraining.settings[name], settings[name]
            if not np.array_equal(then, now):
                raise InputError(
                    f"The trees were pre-trained with {name}={then!r}, and it is now {now!r}. "
                    "Set it back, or call pretrain again."
                )
        settings, shape, schedule = self._checked(settings | {"anneal_steps": 0}, rows)
        rng = self._rng()
        rows, validation = self._split(rows, validation, rng)
        self.inputs_ = pretraining.inputs_
        train, held_out = (self._batch(self.inputs_(r.X), r, device) for r in (rows, validation))
        network = pretraining.network_.with_new_head(self.n_outputs_, shape)
        network.bias.detach().copy_(self._base_scores(rows))
        schedule = replace(schedule, learning_rate=settings["fine_tuning_rate"])
        compiled = wants_compiling(settings["compile"], network, schedule, train)

        frozen = min(settings["frozen_steps"], schedule.max_steps)
        history: list[Validation] = []
        phases: list[tuple[float, NodeGAM]] = []
        for n_steps, whole in ((frozen, False), (schedule.max_steps - frozen, True)):
            if n_steps:
                network = deepcopy(network).to(device, torch.float32)
                network.generator = generator(rng, device)
                network.anneal(1)
                for name, parameter in network.named_parameters():
                    parameter.requires_grad_(whole or name in ("head", "bias"))
                own = replace(schedule, max_steps=n_steps)
                self._descend(network, train, held_out, own, compiled)
                phases.append((min(seen.error for seen in self.history_), network))
                start = history[-1].step if history else 0
                history += [seen._replace(step=start + seen.step) for seen in self.history_]
        self.network_ = min(phases, key=lambda phase: phase[0])[1]
        self.history_, self.n_steps_ = history, history[-1].step
        self.settings_ = {**settings, "head_dropout": shape.head_dropout, "compile": compiled}

        # Bins cut on a few labelled rows would lose most of what the trees know.
        X = pretraining.marginals_
        weight = np.full(len(X), pretraining.n_rows_ / len(X))
        table = tabulate(
            self._network_scores,
            self.schema_,
            self.loss_.link,
            self._classes(),
            X,
            weight,
            min_count=self.min_count,
        )
        return replace(table, max_error=0.0)
