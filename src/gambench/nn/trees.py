"""The tree layer: differentiable oblivious trees, for every model and device.

A tree's output is linear in each gate. With the gates rescaled from [0, 1] to [-1, 1] it is a
polynomial whose coefficients are the Walsh-Hadamard transform of the leaves. Horner's rule gives
its value and its gradient depth first, so no tensor has an axis of leaves beside an axis of rows.

Rows go last so that every reduction over the batch reads contiguous memory.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gambench.nn.compiled import Kernel, compiling, is_compiling


class Trees(NamedTuple):
    """Trees ready to evaluate. Each tensor ends in `(n_trees, 1)`, to broadcast over rows."""

    slopes: Tensor
    shifts: Tensor
    coefficients: Tensor

    @classmethod
    def of(cls, thresholds: Tensor, log_widths: Tensor, leaves: Tensor) -> "Trees":
        """From gates `(depth, n_trees)` and leaves `(n_outputs, 2**depth, n_trees)`.

        Bit d of a leaf's number is set where it lies above the threshold of depth d.
        """
        slopes = torch.exp(-log_widths)
        halves = 0.5 - leaves.new_ones(2, 2).tril(-1)  # the mean of two leaves, and half their gap
        transform = halves
        for _ in range(1, len(thresholds)):
            transform = torch.kron(halves, transform)
        parts = slopes, -thresholds * slopes, transform @ leaves
        return cls(*(part.unsqueeze(-1) for part in parts))

    def __call__(self, inputs: Tensor) -> Tensor:
        """`(n_slots, n_trees, n_rows) -> (n_outputs, n_trees, n_rows)`.

        Depth d reads slot `d % n_slots`: a GAM has one slot, a GA2M two, NODE one for each depth.
        """
        return _Evaluate.apply(inputs, *self)


def _gates(inputs: Tensor, slopes: Tensor, shifts: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each depth, twice the two-class 1.5-entmax less one, and a root that its slope needs."""
    gates = []
    for depth in range(len(slopes)):
        quarter = (inputs[depth % len(inputs)] * (slopes[depth] / 4)).add_(shifts[depth] / 4)
        quarter = quarter.clamp_(-0.5, 0.5)
        root = torch.addcmul(quarter.new_full((), 8.0), quarter, quarter, value=-16).sqrt_()
        gates.append((quarter.mul_(root), root))
    return gates


def _horner(coefficients: Tensor, gates: list[Tensor]) -> Tensor:
    if not gates:
        return coefficients[0]
    without, beside = coefficients.chunk(2)
    return torch.addcmul(_horner(without, gates[:-1]), gates[-1], _horner(beside, gates[:-1]))


@Kernel
def _forward(inputs: Tensor, slopes: Tensor, shifts: Tensor, coefficients: Tensor) -> Tensor:
    gates = [gate for gate, _ in _gates(inputs, slopes, shifts)]
    return torch.stack([_horner(output, gates) for output in coefficients])


def _descend(
    coefficients: Tensor,
    gates: list[tuple[Tensor, Tensor]],
    weight: Tensor,
    by_coefficient: list[Tensor],
    wanted: bool,
) -> Tensor:
    """`_horner` that also adds to each gate's gradient, and lists each coefficient's.

    `gates` pairs each gate with its gradient so far. The value is worked out only if `wanted`.
    """
    if not gates:
        by_coefficient.append(weight.sum(-1))
        return coefficients[0]
    (gate, by_gate), (low, high) = gates[-1], coefficients.chunk(2)
    without = _descend(low, gates[:-1], weight, by_coefficient, wanted)
    beside = _descend(high, gates[:-1], weight * gate, by_coefficient, True)
    by_gate.addcmul_(weight, beside)
    return torch.addcmul(without, gate, beside) if wanted else without


@Kernel
def _backward(
    inputs: Tensor, slopes: Tensor, shifts: Tensor, coefficients: Tensor, upstream: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Gradients for the first four arguments. Gates are cheaper to redo than to keep."""
    gates = _gates(inputs, slopes, shifts)
    by_gate = [torch.zeros_like(gate) for gate, _ in gates]
    by_coefficient: list[Tensor] = []
    paths = list(zip((gate for gate, _ in gates), by_gate, strict=True))
    for output in range(len(coefficients)):
        _descend(coefficients[output], paths, upstream[output], by_coefficient, wanted=False)

    # The gate's slope, root / 2 - 2 / root, is zero where it is clipped, so no mask is needed.
    by_offset = [g.mul_(root / 2 - 2 / root) for g, (_, root) in zip(by_gate, gates, strict=True)]
    n_slots = len(inputs)
    by_input = [by_offset[slot] * slopes[slot] for slot in range(n_slots)]
    for depth in range(n_slots, len(gates)):
        by_input[depth % n_slots].addcmul_(by_offset[depth], slopes[depth])
    by_slope = [(g * inputs[depth % n_slots]).sum(-1) for depth, g in enumerate(by_offset)]
    return (
        torch.stack(by_input),
        torch.stack(by_slope).view_as(slopes),
        torch.stack([g.sum(-1) for g in by_offset]).view_as(shifts),
        torch.stack(by_coefficient).view_as(coefficients),
    )


class _Evaluate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Tensor:
        ctx.save_for_backward(*tensors)
        # A GPU runs the backward pass on another thread, which cannot see this one's choice.
        ctx.compiled = is_compiling()
        return _forward(*(tensor.detach() for tensor in tensors))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, ...]:
        with compiling(ctx.compiled):
            return _backward(*(t.detach() for t in (*ctx.saved_tensors, upstream.contiguous())))
