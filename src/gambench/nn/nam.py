"""Neural additive models: one small network per feature, all evaluated as one batched product."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from gambench.nn.compiled import Kernel
from gambench.nn.dropout import Mask, dropout
from gambench.nn.network import Network, Scorer, Share, unchanged

_TILES = (64, 128, 256)
# Copying a network's weights for one more tile costs about as much as this many points.
_POINTS_PER_COPY = 32


@Kernel
def _layers(
    hidden: Tensor, weights: list[Tensor], biases: list[Tensor], masks: list[Mask] | None, unit: str
) -> Tensor:
    """`(n_networks, 1, n_points) -> (n_networks, n_outputs, n_points)`."""
    for layer, (weight, bias) in enumerate(zip(weights[:-1], biases, strict=True)):
        if layer:
            hidden = torch.baddbmm(bias, weight, hidden).relu_()
        elif unit == "exu":
            hidden = (weight.exp() * (hidden - bias)).clamp(0, 1)
        else:
            hidden = torch.addcmul(bias, weight, hidden).relu_()
        if masks:
            hidden = hidden * masks[layer].dense()
    return weights[-1] @ hidden


class NAM(Network):
    """An ensemble of neural additive models: a small network for each feature, and their sum.

    A torch module from `(n_rows, n_features)` to the members' mean, `(n_rows, n_outputs)`.

    Parameters
    ----------
    n_features : int
        The number of inputs.
    n_outputs : int, default=1
        The number of scores of a row.
    hidden_sizes : sequence of int, default=(64, 64, 32)
        The number of units in each layer of a feature's network.
    unit : "relu" or "exu", default="relu"
        The units of the first layer.
    n_members : int, default=1
        The size of the ensemble.
    dropout, feature_dropout : float, default=0
        The rates of dropout on hidden units, and on whole features.
    output_penalty : float, default=0
        The penalty on the mean square of each shape. Calling the module leaves it out.
    levels : sequence of Tensor, optional
        The values that each feature can take. Inputs are then positions in those lists, and each
        network runs once per level instead of once per row.
    rng : torch.Generator, optional
        Draws the first weights. By default torch's global generator does.

    Examples
    --------
    >>> NAM(3, hidden_sizes=(16,), n_members=2)(torch.randn(64, 3)).shape
    torch.Size([64, 1])
    """

    is_ensemble = True
    tile_values: Tensor | None
    tile_features: Tensor
    first_level: Tensor

    def __init__(
        self,
        n_features: int,
        n_outputs: int = 1,
        *,
        hidden_sizes: Sequence[int] = (64, 64, 32),
        unit: Literal["relu", "exu"] = "relu",
        n_members: int = 1,
        dropout: float = 0.0,
        feature_dropout: float = 0.0,
        output_penalty: float = 0.0,
        levels: Sequence[Tensor] | None = None,
        rng: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.unit, self.output_penalty = unit, output_penalty
        self.dropout, self.feature_dropout = dropout, feature_dropout
        self.values_per_row = n_members * n_features * (n_outputs if levels else sum(hidden_sizes))

        def uniform(n_out: int, n_in: int, bound: float) -> Tensor:
            empty = torch.empty(n_features, n_members, n_out, n_in)
            return empty.uniform_(-bound, bound, generator=rng)

        sizes = list(pairwise([1, *hidden_sizes, n_outputs]))
        weights = [uniform(n_out, n_in, n_in**-0.5) for n_in, n_out in sizes]
        biases = [uniform(n_out, 1, n_in**-0.5) for n_in, n_out in sizes[:-1]]
        if unit == "exu":
            weights[0].normal_(3.5, 0.5, generator=rng)
            biases[0].normal_(0.0, 0.5, generator=rng)
        self.weights, self.biases = nn.ParameterList(weights), nn.ParameterList(biases)
        self.bias = nn.Parameter(torch.zeros(n_members, n_outputs, 1))
        self._tile(levels)

    def _tile(self, levels: Sequence[Tensor] | None) -> None:
        """Cut the levels into equal tiles, so that a binary feature costs one tile and no more."""
        if not levels:
            self.register_buffer("tile_values", None)
            return

        def cost(size: int) -> int:
            n_tiles = sum(math.ceil(len(values) / size) for values in levels)
            return n_tiles * (size + _POINTS_PER_COPY)

        size = min(_TILES, key=cost)
        tiles = [pad(values, (0, -len(values) % size)).view(-1, size) for values in levels]
        counts = torch.tensor([len(own) for own in tiles])
        self.register_buffer("tile_values", torch.cat(tiles))
        self.register_buffer("tile_features", torch.repeat_interleave(counts))
        self.register_buffer("first_level", (counts.cumsum(0) - counts) * size)

    def _networks(self, x: Tensor, features: Tensor | None = None) -> Tensor:
        """`(n_lines, n_points) -> (n_members, n_outputs, n_lines, n_points)`.

        Each line is one feature's points: that of `features`, or by default the features in order.
        """
        weights, biases = (
            [(p if features is None else p.index_select(0, features)).flatten(0, 1) for p in group]
            for group in (self.weights, self.biases)
        )
        inputs, masks = x.repeat_interleave(self.weights[0].shape[1], 0)[:, None], None
        if self.training and self.dropout:
            layers = (inputs.expand(-1, bias.shape[1], -1) for bias in biases)
            masks = [Mask.draw(like, self.dropout, self.generator) for like in layers]
        outputs = _layers(inputs, weights, biases, masks, self.unit)
        return outputs.unflatten(0, (len(x), -1)).permute(1, 2, 0, 3)

    def table(self) -> Tensor:
        """`(n_members, n_outputs, n_places)`: feature j's levels start at `first_level[j]`."""
        assert self.tile_values is not None
        one_each = len(self.tile_values) == len(self.first_level)
        return self._networks(self.tile_values, None if one_each else self.tile_features).flatten(2)

    def scorer(self, share: Share = unchanged) -> Scorer:
        table = None if self.tile_values is None else share(self.table())

        def score(x: Tensor) -> tuple[Tensor, Tensor | float]:
            if table is None:
                shapes = self._networks(x)
            else:
                places = (x.long() + self.first_level[:, None]).flatten()
                shapes = table.gather(2, places.expand(*table.shape[:2], -1)).unflatten(2, x.shape)
            penalty = self.output_penalty and self.output_penalty * shapes.square().mean()
            shapes = dropout(shapes, self.feature_dropout * self.training, self.generator)
            return shapes.sum(2) + self.bias, penalty

        return score
