"""Training any network on rows, and predicting with one that reads normal scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from gambench.core.losses import Loss
from gambench.core.rows import Rows
from gambench.core.training_data import TrainingData
from gambench.nn.network import Network
from gambench.nn.runtime import Runtime, cpu_threads
from gambench.nn.solvers.normal_scores import NormalScores
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule, Validation, predict

#: An estimator's parameters by name. Each solver reads those that it knows.
Settings = Mapping[str, Any]
T = TypeVar("T")

_START_ROWS = 1024
_BLOCK_ROWS = 65_536


@dataclass(frozen=True)
class FittedNetwork:
    """A trained network on the CPU, with the way to its inputs and from its outputs."""

    inputs: NormalScores
    network: Network
    centre: float
    scale: float
    history: list[Validation]
    compiled: bool

    def scores(self, X: np.ndarray, threads: int) -> np.ndarray:
        """Encoded rows -> `(n_rows, n_outputs)`."""
        scores = np.empty((len(X), len(self.network.bias)))
        with cpu_threads(threads):
            for start in range(0, len(X), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                inputs = torch.from_numpy(self.inputs(X[block]))
                scores[block] = predict(self.network, inputs)[0].T.numpy()
        return self.centre + self.scale * scores


def fit_network(
    build: Callable[..., Network], data: TrainingData, settings: Settings, runtime: Runtime
) -> FittedNetwork:
    """Train the network that `build(n_features, n_outputs, rng=...)` makes, on normal scores."""
    rng, schedule = runtime.rng, schedule_of(settings)
    rows, validation = data.split(rng)
    inputs = NormalScores(data, rows, settings.get("quantile_noise", 0.0), rng)
    train, held_out = (batch_of(inputs(own.X), own, data, runtime) for own in (rows, validation))
    network = build(len(train.x), data.loss.n_outputs, rng=runtime.generator("cpu"))
    place(network, data.base_scores(rows), runtime)
    network.start(train.x[:, torch.from_numpy(rng.permutation(len(rows))[:_START_ROWS])].T)
    compiled = wants_compiling(settings, network, schedule, train)
    history = train_network(network, train, held_out, data, schedule, runtime, compiled)
    return FittedNetwork(inputs, network, data.centre, data.scale, history, compiled)


def place(network: Network, bias: np.ndarray, runtime: Runtime) -> None:
    """Move a new network to the device, with its own random numbers and this `bias`."""
    network.to(runtime.device)
    network.generator = runtime.generator(runtime.device)
    network.bias.detach().copy_(torch.from_numpy(bias))


def train_network(
    network: Network,
    train: Batch,
    validation: Batch,
    data: TrainingData,
    schedule: TrainingSchedule,
    runtime: Runtime,
    compiled: bool,
) -> list[Validation]:
    """Train to the best validation error, then move the network to the CPU."""
    graphed = compiled and train.x.is_cuda
    loop = TrainingLoop(network, train, data.loss, schedule, compiled=compiled, graphed=graphed)
    two_classes = data.classes is not None and len(data.classes) == 2
    with runtime.progress(schedule.max_steps) as bar:
        history = loop.run(
            lambda: _validation_error(network, validation, data.loss, two_classes),
            lambda seen: bar.update(seen.step - bar.n),
            validation,
        )
    network.generator = None
    # In float32, a row's score would depend a little on the rows around it.
    network.to("cpu", torch.float64)
    return history


def batch_of(inputs: np.ndarray, rows: Rows, data: TrainingData, runtime: Runtime) -> Batch:
    """`inputs` `(n_features, n_rows)` with the standard target and weights of mean 1."""
    parts = inputs, data.standard(rows.y), (rows.weight / rows.weight.mean())[None]
    return Batch(*map(runtime.tensor, parts))


def schedule_of(settings: Settings) -> TrainingSchedule:
    """Where `decay_steps` is no setting, the rate falls after a third of the patience."""
    return from_settings(
        TrainingSchedule, {"decay_steps": settings["patience_steps"] // 3, **settings}
    )


def from_settings(kind: type[T], settings: Settings) -> T:
    """A dataclass of those `settings` that are its fields."""
    names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: settings[name] for name in names & settings.keys()})


def wants_compiling(
    settings: Settings, network: Network, schedule: TrainingSchedule, train: Batch
) -> bool:
    """From sizes alone, not from a clock, so that a seed always gives the same model."""
    if (choice := settings.get("compile", False)) != "auto":
        return bool(choice)
    steps = min(schedule.max_steps, schedule.anneal_steps + 2 * schedule.patience_steps)
    n_rows_seen = steps * min(schedule.batch_size, len(train.y))
    return train.x.is_cpu and network.repays_compiling(n_rows_seen)


def _validation_error(network: Network, rows: Batch, loss: Loss, by_auc: bool) -> float:
    """As in the papers: one less the AUC for two classes, and otherwise the loss."""
    scores = predict(network, rows.x)
    if network.is_ensemble:
        scores = scores.mean(0, keepdim=True)
    error = loss.mean_error(scores, rows.y, rows.weight).item()
    y, weight = rows.y.cpu().numpy(), rows.weight[0].cpu().numpy()
    if not (by_auc and y.min() < y.max() and np.isfinite(error)):
        return error
    # The loss settles ties, which a perfect ranking of few rows would make at once.
    return 1 - roc_auc_score(y, scores[0, 0].cpu().numpy(), sample_weight=weight) + 1e-6 * error
