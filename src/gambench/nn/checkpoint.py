"""The file in which a fit under way keeps its state."""

import hashlib
import pickle
from collections.abc import Iterable
from dataclasses import is_dataclass
from time import monotonic
from typing import Any

import torch
from torch import Tensor, nn

from gambench.core.checkpoints import Checkpoints
from gambench.core.files import replacing
from gambench.core.stopwatch import Stopwatch


class Checkpoint:
    """Belongs to one fit: `network` as it starts, on these `tensors`, with these `settings`."""

    def __init__(
        self, kept: Checkpoints, network: nn.Module, tensors: Iterable[Tensor], settings: object
    ) -> None:
        sizes_and_rates = [
            (name, value)
            for module in network.modules()
            for name, value in vars(module).items()
            if isinstance(value, int | float | str) or is_dataclass(value)
        ]
        trained = [(p.device.type, p.requires_grad) for p in network.parameters()]
        name = hashlib.sha256(repr((settings, sizes_and_rates, trained)).encode())
        for tensor in (*network.state_dict().values(), *tensors):
            name.update(tensor.cpu().contiguous().numpy().data)
        # A folder that cannot be made should stop the fit now, not at its first save.
        kept.folder.mkdir(parents=True, exist_ok=True)
        self.kept, self.path = kept, kept.folder / f"{name.hexdigest()[:24]}.pt"
        self._one_core = torch.get_num_threads() == 1 and next(network.parameters()).is_cpu
        self._watch, self._earlier, self._saved_at = Stopwatch(), 0.0, monotonic()

    def load(self) -> dict[str, Any] | None:
        """None if there is none, or if a machine that lost power left it unfinished."""
        try:
            saved = torch.load(self.path, weights_only=True, map_location="cpu")
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
            return None
        self._earlier = saved["seconds"]
        self.kept.seconds_restored += self._earlier
        return saved["state"]

    def is_due(self) -> bool:
        return monotonic() - self._saved_at >= self.kept.every_seconds

    def save(self, state: dict[str, Any]) -> None:
        seconds = self._earlier + self._watch.seconds(one_core=self._one_core)
        with replacing(self.path) as partial, partial.open("wb") as file:
            torch.save({"seconds": seconds, "state": state}, file)
        self._saved_at = monotonic()
