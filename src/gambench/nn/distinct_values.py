"""The step of an annealed NODE-GAM, taken on each term's distinct values in place of the rows.

Once the features are chosen, a tree and every tree that it reads depend on one term's one or two
features. Rows that agree on those share the tree's output, unless dropout sets them apart. The
values are cut into tiles of one width, so that the tree layer runs on a copy of each tree per tile.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from gambench.nn.node import NodeGAM
from gambench.nn.step import Step
from gambench.nn.trees import Trees

_TILE = 128
# Layers are padded to one multiple of this many copies, so that they share a compiled kernel.
_COPIES = 64
# Looking a row up in a term costs about as much as this many trees do on one value.
_LOOK_UP = 2
_MOST_WORK = 0.7
_MOST_STORED_PLACES = 2**25


class _Layer(NamedTuple):
    """For each copy: its tree, its tile, where its slots read, and the divisor of its inputs."""

    trees: Tensor
    tiles: Tensor
    reads: Tensor
    share: Tensor


def on_distinct_values(step: Step, batch_size: int) -> "Step | DistinctStep":
    """The same step for an annealed network, with less work where values repeat enough."""
    network, x = step.network, step.data.x
    # A subclass may score in another way. A GPU has room for the rows, and captures their step.
    if type(network) is not NodeGAM or not x.is_cpu:
        return step
    if network.shape.output_dropout or not network.wiring.pooled:
        return step
    ends = network.wiring.features().aminmax(dim=0)
    terms, term_of_tree = torch.stack(ends, 1).unique(dim=0, return_inverse=True)
    if len(terms) * x.shape[1] > _MOST_STORED_PLACES:
        return step
    distinct = DistinctStep(step, network, terms, term_of_tree, batch_size)
    work = sum(len(layer.trees) for layer in distinct.layers) * _TILE
    pays = work + _LOOK_UP * len(terms) * batch_size < _MOST_WORK * len(term_of_tree) * batch_size
    return distinct if pays else step


class DistinctStep:
    """`terms` is `(n_terms, 2)` features. One with more values than a batch takes the batch's."""

    def __init__(
        self, step: Step, network: NodeGAM, terms: Tensor, term_of_tree: Tensor, batch_size: int
    ) -> None:
        self.step, self.network = step, network
        x = step.data.x
        levels = [column.unique(return_inverse=True)[1] for column in x]
        cells = torch.stack(
            [(levels[a] * x.shape[1] + levels[b]).unique(return_inverse=True)[1] for a, b in terms]
        )
        n_cells = cells.amax(1) + 1
        n_tiles = (n_cells.clamp(max=batch_size) + _TILE - 1) // _TILE
        first_tile = n_tiles.cumsum(0) - n_tiles
        repeats, first = n_cells < batch_size, _TILE * first_tile[:, None]
        #: `(n_rows, terms that repeat)` and `(batch_size, other terms)`: where a row's value is.
        self.places = (first + cells)[repeats].T.contiguous()
        self.own_places = (first[~repeats] + torch.arange(batch_size)).T.contiguous()
        # The padding goes to one more tile, which no row looks up.
        self.features = torch.cat([terms.repeat_interleave(n_tiles, 0), terms[:1]])
        #: For each place, a row that has its value.
        self.examples = torch.zeros(len(self.features) * _TILE, dtype=torch.long)
        self.examples[self.places] = torch.arange(x.shape[1])[:, None]
        self.layers = self._lay_out(terms, term_of_tree, first_tile, n_tiles)

    def _lay_out(
        self, terms: Tensor, term_of_tree: Tensor, first_tile: Tensor, n_tiles: Tensor
    ) -> list[_Layer]:
        network, layers = self.network, []
        second = network.wiring.features() != terms[term_of_tree, 0]
        by_layer = term_of_tree.view(network.shape.n_layers, -1)
        size = -(-int(n_tiles[by_layer].sum(1).max()) // _COPIES) * _COPIES
        for layer, own in enumerate(by_layer):
            copies = n_tiles[own]
            trees = torch.repeat_interleave(copies)
            tiles = (first_tile[own] - copies.cumsum(0) + copies)[trees] + torch.arange(len(trees))
            padding = (0, size - len(trees))
            tiles = torch.nn.functional.pad(tiles, padding, value=len(self.features) - 1)
            trees = torch.nn.functional.pad(trees, padding) + layer * len(own)
            linked = by_layer[:layer].flatten().bincount(minlength=len(terms))[term_of_tree[trees]]
            total = (1 + network.n_tree_outputs * linked[:, None]).to(self.step.data.x.dtype)
            layers.append(_Layer(trees, tiles, (2 * tiles + second[:, trees]).flatten(), 1 / total))
        return layers

    def __call__(self, rows: Tensor) -> None:
        data, network, shape = self.step.data, self.network, self.network.shape
        self.examples[self.own_places] = rows[:, None]
        x = data.x[self.features[:, :, None], self.examples.view(-1, 1, _TILE)].flatten(0, 1)
        places = torch.cat([self.places.index_select(0, rows), self.own_places], dim=1)
        tables = self._tables(x)
        found = tables.gather(1, places.flatten().expand(len(tables), -1))
        sums = found.unflatten(1, places.shape).sum(2)
        scores = network.bias[:, None] + sums[: len(network.bias)]
        error = self.step.loss.mean_error(scores[None], data.y[rows], data.weight[:, rows])
        if shape.l2_lambda:
            error = error + network.penalty_per_square * sums[-1].mean()
        error.backward()
        self.step.optimiser.step()

    def _tables(self, x: Tensor) -> Tensor:
        """`(2 * n_tiles, _TILE)` -> each place's scores, then any penalised sum of squares."""
        network, shape = self.network, self.network.shape
        head = network.dropped_head().permute(2, 1, 0, 3).flatten(2)[..., None]
        every = Trees.of(network.thresholds, network.log_widths, network.leaves)
        pooled = x.new_zeros(len(self.features), _TILE)
        tables = x.new_zeros(len(network.bias) + bool(shape.l2_lambda), *pooled.shape)
        for layer in self.layers:
            inputs = x.index_select(0, layer.reads).view(-1, len(layer.trees), _TILE)
            if layer is not self.layers[0]:
                inputs = (inputs + pooled.index_select(0, layer.tiles)) * layer.share
            outputs = Trees(*(part.index_select(-2, layer.trees) for part in every))(inputs)
            if layer is not self.layers[-1]:
                pooled = pooled.index_add(0, layer.tiles, outputs.sum(0))
            weighted = zip(head.index_select(2, layer.trees), outputs, strict=True)
            own = sum((weights * output for weights, output in weighted), x.new_zeros(()))
            if shape.l2_lambda:
                own = torch.cat([own, outputs[: network.n_used_outputs].square().sum(0)[None]])
            tables = tables.index_add(1, layer.tiles, own)
        return tables.flatten(1)
