"""The one training loop of every network."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from gambench.core.checkpoints import active_checkpoints
from gambench.core.losses import Loss
from gambench.nn.checkpoint import Checkpoint
from gambench.nn.compiled import compiling
from gambench.nn.distinct_values import on_distinct_values
from gambench.nn.network import Network
from gambench.nn.qhadam import QHAdam
from gambench.nn.step import Batch, GraphedStep, Step, rows_per_slice

VALIDATE_EVERY = 100
_AVERAGED_CHECKPOINTS = 5
_DECAY = 0.2
_LOWEST_RATE = 1e-6


@dataclass(frozen=True, kw_only=True)
class TrainingSchedule:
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


@dataclass
class _Progress:
    """What validation has found so far. `improved` and `decayed` are the steps of the latest."""

    improved: int
    decayed: int
    lowest: float = float("inf")
    best: Tensor | None = None
    recent: list[Tensor] = field(default_factory=list)
    history: list[tuple[int, float, float]] = field(default_factory=list)


class TrainingLoop:
    """Takes the steps of a schedule. With `graphed`, a GPU replays each as a CUDA graph."""

    def __init__(
        self,
        network: Network,
        data: Batch,
        loss: Loss,
        schedule: TrainingSchedule,
        *,
        compiled: bool = False,
        graphed: bool = False,
        optimiser: QHAdam | None = None,
    ) -> None:
        self.network, self.schedule = network, schedule
        self.optimiser = optimiser or QHAdam(network.parameters(), schedule.weight_decay)
        self.rate = float(schedule.learning_rate)
        self.steps = 0
        self._compiled = compiled
        self._graphed = graphed
        self._step = Step(network, data, loss, self.optimiser)
        self._soft = GraphedStep(self._step) if graphed else self._step
        self._batch_size = min(schedule.batch_size, len(data.y))
        self._waiting = data.y.new_empty(0, dtype=torch.long)

    @cached_property
    def _hard(self) -> Callable[[Tensor], None]:
        """The step after annealing, which fixes each tree's features."""
        if self._graphed:
            return GraphedStep(self._step)
        return on_distinct_values(self._step, self._batch_size)

    def advance(self, n_steps: int) -> None:
        warmup, anneal = self.schedule.warmup_steps, self.schedule.anneal_steps
        self.network.train()
        with compiling(self._compiled):
            for _ in range(n_steps):
                self._anneal_for(self.steps)
                self.optimiser.rate.fill_(self.rate * min(1, (self.steps + 1) / max(warmup, 1)))
                (self._soft if self.steps < anneal else self._hard)(self._next_batch())
                self.steps += 1

    def _anneal_for(self, step: int) -> None:
        anneal = self.schedule.anneal_steps
        self.network.anneal(step / anneal if anneal else 1)

    def _next_batch(self) -> Tensor:
        """Row positions, reshuffled every epoch. Batches run on across epochs to keep one size."""
        size, y = self._batch_size, self._step.data.y
        if len(self._waiting) < size:
            epoch = torch.randperm(len(y), generator=self.network.generator, device=y.device)
            self._waiting = torch.cat([self._waiting, epoch])
        batch, self._waiting = self._waiting[:size], self._waiting[size:]
        return batch

    def run(
        self,
        error: Callable[[], float],
        report: Callable[[Validation], Any] = lambda _: None,
        held_out: Iterable[Tensor] = (),
    ) -> list[Validation]:
        """Train to the end, and leave the network at its best average of recent checkpoints.

        `error` scores the network, as it then is, on the validation rows `held_out`.
        """
        progress = _Progress(self.schedule.anneal_steps, self.schedule.anneal_steps)
        checkpoint = self._checkpoint(held_out)
        if checkpoint and (state := checkpoint.load()):
            progress = self._restore(state)
        while left := self._steps_left(progress):
            self.advance(min(VALIDATE_EVERY, left))
            report(self._validate(progress, error))
            if checkpoint and (checkpoint.is_due() or not self._steps_left(progress)):
                checkpoint.save(self._state(progress))
        if progress.best is None:
            raise FloatingPointError("Training diverged. Lower learning_rate.")
        self._load(progress.best)
        self.network.eval()
        return [Validation(*seen) for seen in progress.history]

    def _steps_left(self, progress: _Progress) -> int:
        patient = self.steps < progress.improved + self.schedule.patience_steps
        return max(0, self.schedule.max_steps - self.steps) if patient else 0

    def _validate(self, progress: _Progress, error: Callable[[], float]) -> Validation:
        now = parameters_to_vector(self.network.parameters()).detach()
        progress.recent = [*progress.recent, now][-_AVERAGED_CHECKPOINTS:]
        average = torch.stack(progress.recent).mean(0)
        self._load(average)
        self.network.eval()
        seen = Validation(self.steps, self.rate, float(error()))
        self._load(now)
        progress.history.append((seen.step, seen.learning_rate, seen.error))
        if seen.error < progress.lowest:
            progress.best, progress.lowest = average, seen.error
            progress.improved = max(progress.improved, self.steps)
        if 0 < self.schedule.decay_steps <= self.steps - max(progress.improved, progress.decayed):
            self.rate, progress.decayed = max(self.rate * _DECAY, _LOWEST_RATE), self.steps
        return seen

    def _checkpoint(self, held_out: Iterable[Tensor]) -> Checkpoint | None:
        if (kept := active_checkpoints()) is None:
            return None
        tensors = *self._step.data, *held_out, self._generator.get_state()
        return Checkpoint(kept, self.network, tensors, (self.schedule, self._step.loss))

    @property
    def _generator(self) -> torch.Generator:
        return self.network.generator or torch.default_generator

    def _live_tensors(self) -> list[Tensor]:
        moments = [tensor for _, *own in self.optimiser.state for tensor in own]
        return [*self.network.state_dict().values(), *moments, self.optimiser.totals]

    def _state(self, progress: _Progress) -> dict[str, Any]:
        return {
            "progress": vars(progress),
            "steps": self.steps,
            "rate": self.rate,
            "waiting": self._waiting.clone(),
            "generator": self._generator.get_state(),
            "tensors": self._live_tensors(),
        }

    def _restore(self, state: dict[str, Any]) -> _Progress:
        device = self._waiting.device
        self.steps, self.rate = state["steps"], state["rate"]
        self._waiting = state["waiting"].to(device)
        self._anneal_for(self.steps - 1)
        self._generator.set_state(state["generator"])
        for tensor, values in zip(self._live_tensors(), state["tensors"], strict=True):
            tensor.copy_(values)
        progress = _Progress(**state["progress"])
        progress.recent = [vector.to(device) for vector in progress.recent]
        return progress

    @torch.no_grad()
    def _load(self, vector: Tensor) -> None:
        # In place, since the optimiser and any captured graph hold these very tensors.
        parameters = list(self.network.parameters())
        parts = vector.split([parameter.numel() for parameter in parameters])
        for parameter, values in zip(parameters, parts, strict=True):
            parameter.copy_(values.view_as(parameter))


@torch.no_grad()
def predict(network: Network, x: Tensor) -> Tensor:
    """`(n_features, n_rows) -> (n_members, n_outputs, n_rows)`, in bounded memory."""
    score = network.scorer()
    size = rows_per_slice(network) // 2 if x.is_cpu else 16 * rows_per_slice(network)
    return torch.cat([score(part.contiguous())[0] for part in x.split(size, dim=1)], dim=-1)
