"""The training loop of NODE, NODE-GAM, NODE-GA2M and NAM."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from gambench.nn.compiled import compiling
from gambench.nn.network import Network
from gambench.nn.qhadam import QHAdam
from gambench.nn.step import Batch, GraphedStep, Step, rows_per_slice
from gambench.task import Task

VALIDATE_EVERY = 100
_AVERAGED_CHECKPOINTS = 5
_DECAY = 0.2
_LOWEST_RATE = 1e-6


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Zero switches warm-up, decay or annealing off. Decay and patience count steps without
    progress, from the end of annealing at the earliest."""

    learning_rate: float
    batch_size: int
    max_steps: int
    patience_steps: int
    warmup_steps: int = 0
    decay_steps: int = 0
    anneal_steps: int = 0
    weight_decay: float = 0.0


class Validation(NamedTuple):
    step: int
    learning_rate: float
    error: float


class Trainer:
    """Takes the steps of a schedule. With `graphed`, a GPU replays each as a CUDA graph."""

    def __init__(
        self,
        network: Network,
        data: Batch,
        task: Task,
        schedule: Schedule,
        *,
        compiled: bool = False,
        graphed: bool = False,
        optimiser: QHAdam | None = None,
    ) -> None:
        self.network, self.schedule = network, schedule
        self.optimiser = optimiser or QHAdam(network.parameters(), schedule.weight_decay)
        self.rate = schedule.learning_rate
        self.steps = 0
        self._compiled = compiled
        self._batches = _batches(data.y, schedule.batch_size, network.generator)
        step = Step(network, data, task, self.optimiser)
        self._soft, self._hard = (GraphedStep(step) if graphed else step for _ in range(2))

    def advance(self, n_steps: int) -> None:
        warmup, anneal = self.schedule.warmup_steps, self.schedule.anneal_steps
        self.network.train()
        with compiling(self._compiled):
            for _ in range(n_steps):
                self.network.anneal(self.steps / anneal if anneal else 1)
                self.optimiser.rate.fill_(self.rate * min(1, (self.steps + 1) / max(warmup, 1)))
                (self._soft if self.steps < anneal else self._hard)(next(self._batches))
                self.steps += 1

    def run(
        self, error: Callable[[], float], report: Callable[[Validation], Any] = lambda _: None
    ) -> list[Validation]:
        """Train to the end, and leave the network at its best average of recent checkpoints.

        `error` scores the network, as it then is, on validation rows.
        """
        schedule, history = self.schedule, []
        recent: deque[Tensor] = deque(maxlen=_AVERAGED_CHECKPOINTS)
        best, lowest = None, float("inf")
        improved = decayed = schedule.anneal_steps
        while self.steps < min(schedule.max_steps, improved + schedule.patience_steps):
            self.advance(min(VALIDATE_EVERY, schedule.max_steps - self.steps))
            recent.append(parameters_to_vector(self.network.parameters()).detach())
            average = torch.stack(list(recent)).mean(0)
            self._load(average)
            self.network.eval()
            history.append(Validation(self.steps, self.rate, error()))
            self._load(recent[-1])
            report(history[-1])
            if history[-1].error < lowest:
                best, lowest = average, history[-1].error
                improved = max(improved, self.steps)
            if 0 < schedule.decay_steps <= self.steps - max(improved, decayed):
                self.rate, decayed = max(self.rate * _DECAY, _LOWEST_RATE), self.steps
        if best is None:
            raise FloatingPointError("Training diverged. Lower learning_rate.")
        self._load(best)
        return history

    @torch.no_grad()
    def _load(self, vector: Tensor) -> None:
        # In place, since the optimiser and any captured graph hold these very tensors.
        parameters = list(self.network.parameters())
        for parameter, values in zip(
            parameters, vector.split([p.numel() for p in parameters]), strict=True
        ):
            parameter.copy_(values.view_as(parameter))


@torch.no_grad()
def predict(network: Network, x: Tensor) -> Tensor:
    """`(n_features, n_rows) -> (n_members, n_outputs, n_rows)`, in bounded memory."""
    score = network.scorer()
    size = rows_per_slice(network) // 2 if x.is_cpu else 16 * rows_per_slice(network)
    return torch.cat([score(part.contiguous())[0] for part in x.split(size, dim=1)], dim=-1)


def _batches(y: Tensor, size: int, generator: torch.Generator | None) -> Iterator[Tensor]:
    """Row positions, reshuffled every epoch. Batches run on across epochs to keep one size."""
    size = min(size, len(y))
    waiting = y.new_empty(0, dtype=torch.long)
    while True:
        if len(waiting) < size:
            epoch = torch.randperm(len(y), generator=generator, device=y.device)
            waiting = torch.cat([waiting, epoch])
        yield waiting[:size]
        waiting = waiting[size:]
