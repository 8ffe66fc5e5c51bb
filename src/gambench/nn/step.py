"""One step of gradient descent."""

from typing import NamedTuple

import torch
from torch import Tensor

from gambench.core.losses import Loss
from gambench.nn.network import Network
from gambench.nn.qhadam import QHAdam

_VALUES_PER_SLICE = 2**21
_FEWEST_ROWS_PER_SLICE = 256


class Batch(NamedTuple):
    """`x` is `(n_features, n_rows)`, `y` `(n_rows,)` and `weight` `(n_members, n_rows)`."""

    x: Tensor
    y: Tensor
    weight: Tensor

    def take(self, rows: Tensor) -> "Batch":
        return Batch(*(part.index_select(-1, rows) for part in self))


def rows_per_slice(network: Network) -> int:
    """A power of two that keeps a CPU's work in cache, and its memory use flat."""
    fitting = max(_VALUES_PER_SLICE // network.values_per_row, _FEWEST_ROWS_PER_SLICE)
    return 1 << (fitting.bit_length() - 1)


def backpropagate(network: Network, batch: Batch, loss: Loss) -> None:
    """Add the gradient of the batch's weighted mean loss and penalty to each parameter's."""
    shared: list[tuple[Tensor, Tensor]] = []

    def share(tensor: Tensor) -> Tensor:
        if not tensor.requires_grad:
            return tensor
        shared.append((tensor, tensor.detach().requires_grad_()))
        return shared[-1][1]

    score = network.scorer(share)
    n_rows = len(batch.y)
    size = rows_per_slice(network) if batch.x.is_cpu else n_rows
    for x, y, weight in zip(*(part.split(size, dim=-1) for part in batch), strict=True):
        scores, penalty = score(x.contiguous())
        error = loss.mean_error(scores, y, weight) + penalty
        (error * (len(y) / n_rows)).backward()
    torch.autograd.backward([source for source, _ in shared], [copy.grad for _, copy in shared])


class Step:
    """Trains `network` on the given rows of `data`, without waiting for the device."""

    def __init__(self, network: Network, data: Batch, loss: Loss, optimiser: QHAdam) -> None:
        self.network, self.data, self.loss, self.optimiser = network, data, loss, optimiser

    def __call__(self, rows: Tensor) -> None:
        backpropagate(self.network, self.data.take(rows), self.loss)
        self.optimiser.step()


class GraphedStep:
    """A step replayed as one CUDA graph. It holds for one batch size and one phase of annealing."""

    _WARM_UP = 3

    def __init__(self, step: Step) -> None:
        self.step = step
        self.calls = 0
        self.stream = torch.cuda.Stream(step.data.x.device)
        self.graph = torch.cuda.CUDAGraph()
        if step.network.generator is not None:
            self.graph.register_generator_state(step.network.generator)

    def __call__(self, rows: Tensor) -> None:
        self.calls += 1
        if self.calls <= self._WARM_UP:
            # Compiling and first allocations must be over before the capture, and on its stream.
            main = torch.cuda.current_stream(rows.device)
            self.stream.wait_stream(main)
            with torch.cuda.stream(self.stream):
                self.step(rows)
            main.wait_stream(self.stream)
            return
        if self.calls == self._WARM_UP + 1:
            self.rows = rows.clone()
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.step(self.rows)
        self.rows.copy_(rows)
        self.graph.replay()
