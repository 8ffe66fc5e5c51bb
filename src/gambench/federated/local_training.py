"""A site's part of one round: score the shared model, then train it on the site's own rows."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from gambench.core.losses import Loss
from gambench.core.rows import Rows
from gambench.federated.messages import FederatedSettings, Message
from gambench.federated.networks import load, parameters_of
from gambench.nn.network import Network
from gambench.nn.qhadam import QHAdam
from gambench.nn.runtime import as_tensor
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule, predict


class _Resumed(QHAdam):
    """Carries on from the mean of all sites' moments, so that all scale their steps alike.

    Started afresh, Adam would move each site equally far however small its gradient, and the
    average would follow the majority's sign. With a `correction` it is SCAFFOLD's optimiser.
    """

    def __init__(self, parameters: Iterable[Tensor], request: Message) -> None:
        super().__init__(parameters)
        self.totals = (1 - self.betas ** request["steps_done"]) / (1 - self.betas)
        own = [state[0] for state in self.state]
        moments = (_shaped(request[name], own) for name in ("momentum", "mean_square"))
        self.state = list(zip(own, *moments, strict=True))
        self.corrections = _shaped(request["correction"], own) if "correction" in request else []
        self.sums = [torch.zeros_like(correction) for correction in self.corrections]

    def step(self) -> None:
        for state, total, correction in zip(self.state, self.sums, self.corrections, strict=False):
            if (gradient := state[0].grad) is not None:
                total += gradient
                gradient += correction
        super().step()


def _shaped(vector: np.ndarray, like: Sequence[Tensor]) -> list[Tensor]:
    parts = torch.tensor(vector).split([tensor.numel() for tensor in like])
    return [part.view_as(tensor) for part, tensor in zip(parts, like, strict=True)]


def _flat(tensors: Iterable[Tensor]) -> np.ndarray:
    return parameters_to_vector(tensors).numpy()


def _batch(rows: Rows) -> Batch:
    parts = (rows.X.T, rows.y, (rows.weight / rows.weight.mean())[None])
    return Batch(*(as_tensor(part, torch.device("cpu")) for part in parts))


class LocalTrainer:
    """`X` of both sets of rows holds slots. Nothing is kept from one round to the next."""

    def __init__(
        self,
        network: Network,
        train: Rows,
        validation: Rows | None,
        loss: Loss,
        settings: FederatedSettings,
    ) -> None:
        self.network, self.loss, self.settings = network, loss, settings
        self.train, self.weight = _batch(train), float(train.weight.sum())
        self.validation = None if validation is None else _batch(validation)
        self.validation_weight = 0.0 if validation is None else float(validation.weight.sum())

    def update(self, request: Message) -> Message:
        load(self.network, request["parameters"])
        reply = {"loss": self._loss(), "validation_weight": self.validation_weight}
        if not (n_steps := request["n_steps"]):
            return reply
        optimiser = _Resumed(self.network.parameters(), request)
        schedule = TrainingSchedule(
            learning_rate=request["learning_rate"],
            batch_size=self.settings.batch_size,
            max_steps=n_steps,
            patience_steps=n_steps,
        )
        self.network.generator = torch.Generator().manual_seed(request["seed"])
        with torch.enable_grad():
            loop = TrainingLoop(self.network, self.train, self.loss, schedule, optimiser=optimiser)
            loop.advance(n_steps)
        trained = {
            "weight": self.weight,
            "parameters": parameters_of(self.network),
            "momentum": _flat(state[1] for state in optimiser.state),
            "mean_square": _flat(state[2] for state in optimiser.state),
        }
        control = {"control": _flat(optimiser.sums) / n_steps} if optimiser.sums else {}
        return reply | trained | control

    def _loss(self) -> float:
        if self.validation is None:
            return 0.0
        self.network.eval()
        x, y, weight = self.validation
        return self.loss.mean_error(predict(self.network, x), y, weight).item()
