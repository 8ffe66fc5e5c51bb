"""Training a NAM or a multitask NAM on bins, and reading its tables off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from gambench.additive import AdditiveModel
from gambench.additive.binning import make_axis
from gambench.additive.purify import average_members
from gambench.additive.term import Axis, Term, count_rows
from gambench.core.folds import assign_folds
from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.core.training_data import TrainingData
from gambench.nn.multitask import MultitaskNAM
from gambench.nn.nam import NAM
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.fitting import Settings, batch_of, place, schedule_of, train_network
from gambench.nn.solvers.normal_scores import NormalScores
from gambench.nn.training import Validation

_MOST_BINS = 255
_FOLDS = 8
_SHAPE = ("hidden_sizes", "unit", "n_members", "dropout", "feature_dropout", "output_penalty")


def fit_nam(
    data: TrainingData, settings: Settings, runtime: Runtime
) -> tuple[AdditiveModel, list[Validation]]:
    """The mean of the members as tables, and the validation errors."""
    if not data.schema.columns:
        intercept = data.centre + data.base_scores(data.rows)
        return AdditiveModel(data.schema, data.loss.link, data.classes, intercept, []), []
    trained = _train(NAM, data, settings, runtime)
    table, bias = trained.network.table().detach(), trained.network.bias.detach()
    return trained.tables(data, table.numpy(), bias[..., 0].numpy()), trained.history


def fit_multitask_nam(
    data: TrainingData, n_tasks: int, settings: Settings, runtime: Runtime
) -> tuple[list[AdditiveModel], list[Validation]]:
    """A model for each task. After the schema's columns, the rows have their task's number."""
    rows, tasks = data.rows, data.rows.X[:, -1].astype(np.intp)
    centres, scales = np.zeros(n_tasks), np.ones(n_tasks)
    standard = data
    if data.loss.standardises_target:
        # Otherwise the task with the largest units would be the only one that counts.
        totals = np.bincount(tasks, rows.weight)
        centres = np.bincount(tasks, rows.weight * rows.y) / totals
        offsets = (rows.y - centres[tasks]) / data.scale
        scales = np.sqrt(np.bincount(tasks, rows.weight * offsets**2) / totals)
        scales = data.scale * np.where(scales > 0, scales, 1.0)

        def by_task(part: Rows) -> Rows:
            own = part.X[:, -1].astype(np.intp)
            return replace(part, y=(part.y - centres[own]) / scales[own])

        validation = data.validation and by_task(data.validation)
        standard = replace(data, rows=by_task(rows), validation=validation, centre=0.0, scale=1.0)

    build = partial(MultitaskNAM, n_tasks=n_tasks, n_subnets=settings["n_subnets"])
    trained = _train(build, standard, settings, runtime)
    network = trained.network
    assert isinstance(network, MultitaskNAM)
    tables = network.table().detach().unflatten(2, (n_tasks, -1)).numpy()
    biases = (network.bias + network.task_biases).detach().numpy()
    models = []
    for task in range(n_tasks):
        own = replace(data, rows=rows.take(tasks == task), centre=centres[task], scale=scales[task])
        models.append(trained.tables(own, tables[:, :, task], biases[:, :, task]))
    return models, trained.history


@dataclass(frozen=True)
class _Trained:
    axes: list[Axis]
    network: NAM
    history: list[Validation]

    def tables(self, data: TrainingData, table: np.ndarray, biases: np.ndarray) -> AdditiveModel:
        """From `table` `(n_members, n_outputs, n_places)` and `biases` `(n_members, n_outputs)`."""
        scores, terms = data.scale * table.reshape(-1, table.shape[2]).T, []
        starts = self.network.first_level.tolist()
        for axis, first, slots in zip(self.axes, starts, _slots(self.axes, data.rows), strict=True):
            counts = count_rows([axis], [slots], data.rows.weight)
            terms.append(Term((axis,), scores[first : first + axis.n_slots], counts))
        intercepts = data.centre + data.scale * biases
        # Members share most of their rows: the jackknife's factor turns their spread into an error.
        return average_members(
            data.schema, data.loss.link, data.classes, intercepts, terms, np.sqrt(_FOLDS - 1)
        )


def _train(
    build: Callable[..., NAM], data: TrainingData, settings: Settings, runtime: Runtime
) -> _Trained:
    rows, rng, n_members = data.rows, runtime.rng, settings["n_members"]
    bin_ = partial(make_axis, min_count=data.min_count, repeats=rows.repeats)
    axes = [
        bin_(position, column, rows.X[:, position], len(column.categories) or _MOST_BINS)
        for position, column in enumerate(data.schema.columns)
    ]
    units = settings.get("n_subnets", 1) * n_members * sum(settings["hidden_sizes"])
    require_memory(
        32 * (rows.X.size + units * sum(axis.n_slots + 64 for axis in axes)),
        f"A NAM on {len(rows):,} rows and {len(axes):,} columns",
        "Use fewer members, smaller networks or fewer columns.",
    )
    training, validation = data.split(rng)
    network = build(
        len(axes),
        data.loss.n_outputs,
        levels=_levels(axes, rows, NormalScores(data, training, 0.0, rng)(rows.X)),
        rng=runtime.generator("cpu"),
        **{name: settings[name] for name in _SHAPE},
    )
    place(network, data.base_scores(training)[:, None], runtime)

    train, held_out = (
        batch_of(np.vstack([_slots(axes, own), own.X[:, len(axes) :].T]), own, data, runtime)
        for own in (training, validation)
    )
    if n_members > 1:
        # As in the paper, each member sees its own random seven eighths of the rows.
        seen = [assign_folds(training, _FOLDS, rng) < _FOLDS - 1 for _ in range(n_members)]
        train = train._replace(weight=train.weight * runtime.tensor(np.array(seen)))
    schedule, compiled = schedule_of(settings), settings["compile"] is True
    history = train_network(network, train, held_out, data, schedule, runtime, compiled)
    return _Trained(axes, network, history)


def _levels(axes: Sequence[Axis], rows: Rows, inputs: np.ndarray) -> list[torch.Tensor]:
    """A bin stands for the mean input of its rows, scaled to about the paper's [-1, 1]."""
    levels = []
    for axis, slots, values in zip(axes, _slots(axes, rows), inputs, strict=True):
        counts = count_rows([axis], [slots], rows.weight)
        sums = count_rows([axis], [slots], rows.weight * values / 2)
        levels.append(torch.tensor(sums / counts.clip(1e-300), dtype=torch.float32))
    return levels


def _slots(axes: Sequence[Axis], rows: Rows) -> np.ndarray:
    """`(n_features, n_rows)`. For stopping, an unseen category counts as missing."""
    return np.array([axis.slots(rows.X[:, axis.column]).clip(max=axis.n_bins) for axis in axes])
