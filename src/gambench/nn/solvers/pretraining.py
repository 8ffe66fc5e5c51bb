"""Pre-training the trees of a NODE-GAM on rows without labels, and fine-tuning them on a few."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from gambench.additive.binning import midpoint_axis
from gambench.core.rows import Rows
from gambench.core.schema import Schema
from gambench.core.training_data import TrainingData
from gambench.nn.masked_reconstruction import MaskedReconstruction, ReconstructionError
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.fitting import (
    FittedNetwork,
    Settings,
    batch_of,
    schedule_of,
    train_network,
    wants_compiling,
)
from gambench.nn.solvers.trees import FittedNodeGAM, architecture, fit_trees, tables_of
from gambench.nn.training import Validation

_FACTOR_BINS = 8
_FACTOR_ROUNDS = 20
_MOST_KEPT_VALUES = 4096


@dataclass(frozen=True)
class PretrainedTrees:
    """`marginals` has evenly spaced ranks of each column, sorted apart so that it holds no row."""

    fitted: FittedNetwork
    marginals: Rows


def pretrain(
    data: TrainingData, order: np.ndarray, settings: Settings, runtime: Runtime
) -> PretrainedTrees:
    """Categories are ranked by their mean of `order`, as they otherwise are by the target's."""
    data = replace(data, loss=ReconstructionError(), rows=replace(data.rows, y=order))
    build = partial(MaskedReconstruction, attention_dim=settings["attention_dim"])
    fitted, rows = fit_trees(build, data, settings, runtime), data.rows
    n_kept = min(len(rows), _MOST_KEPT_VALUES)
    ranks = np.linspace(0, len(rows) - 1, n_kept).round().astype(int)
    X = np.column_stack([np.sort(values)[ranks] for values in rows.X.T])
    marginals = Rows(X, np.zeros(n_kept), np.full(n_kept, rows.weight.sum() / n_kept))
    return PretrainedTrees(fitted, marginals)


def fine_tune(
    pretrained: PretrainedTrees, data: TrainingData, settings: Settings, runtime: Runtime
) -> FittedNodeGAM:
    """Train a copy of the trees: a new head alone at first, then everything."""
    shape = architecture(data, settings)
    schedule = replace(schedule_of(settings), learning_rate=settings["fine_tuning_rate"])
    inputs, trees = pretrained.fitted.inputs, pretrained.fitted.network
    assert isinstance(trees, MaskedReconstruction)
    rows, validation = data.split(runtime.rng)
    train, held_out = (batch_of(inputs(own.X), own, data, runtime) for own in (rows, validation))
    network = trees.with_new_head(data.loss.n_outputs, shape)
    network.bias.detach().copy_(torch.from_numpy(data.base_scores(rows)))
    compiled = wants_compiling(settings, network, schedule, train)

    frozen = min(settings["frozen_steps"], schedule.max_steps)
    history: list[Validation] = []
    phases = []
    for n_steps, whole in ((frozen, False), (schedule.max_steps - frozen, True)):
        if not n_steps:
            continue
        network = deepcopy(network).to(runtime.device, torch.float32)
        network.generator = runtime.generator(runtime.device)
        network.anneal(1)
        for name, parameter in network.named_parameters():
            parameter.requires_grad_(whole or name in ("head", "bias"))
        own = replace(schedule, max_steps=n_steps)
        checks = train_network(network, train, held_out, data, own, runtime, compiled)
        phases.append((min(seen.error for seen in checks), network))
        start = history[-1].step if history else 0
        history += [seen._replace(step=start + seen.step) for seen in checks]
    best = min(phases, key=lambda phase: phase[0])[1]
    fitted = FittedNetwork(inputs, best, data.centre, data.scale, history, compiled)
    # Bins cut on a few labelled rows would lose most of what the trees know.
    tables = tables_of(fitted, data, pretrained.marginals, runtime)
    return FittedNodeGAM(fitted, replace(tables, max_error=0.0))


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
