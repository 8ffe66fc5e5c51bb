"""NODE, NODE-GAM and NODE-GA2M as torch modules: one stack of tree layers, wired in three ways."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from gambench.nn.dropout import Mask, dropout
from gambench.nn.network import Network, Scorer, Share, unchanged
from gambench.nn.readout import read_out
from gambench.nn.trees import Trees
from gambench.nn.wiring import AdditiveWiring, DenseWiring, Selector


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """Sizes and regularisers. `n_trees` is per layer; `extra_outputs` adds to each tree's."""

    n_layers: int = 2
    n_trees: int = 200
    depth: int = 3
    extra_outputs: int = 0
    column_fraction: float = 0.5
    output_dropout: float = 0.0
    head: Literal["linear", "mean"] = "linear"
    head_dropout: float = 0.3
    l2_lambda: float = 0.0


class TreeStack(Network):
    """Layers of oblivious trees under a linear or a mean head. Call `start` before training."""

    wiring: DenseWiring | AdditiveWiring
    head: Tensor

    def __init__(self, n_outputs: int, shape: Architecture, rng: torch.Generator | None) -> None:
        super().__init__()
        self.shape = shape
        self.n_tree_outputs = n_outputs + shape.extra_outputs
        self.n_used_outputs = self.n_tree_outputs if shape.head == "linear" else n_outputs
        layers, trees = shape.n_layers, shape.n_trees
        self.values_per_row = layers * trees * self.n_tree_outputs
        self.thresholds = nn.Parameter(torch.zeros(shape.depth, layers * trees))
        self.log_widths = nn.Parameter(torch.zeros(shape.depth, layers * trees))
        self.leaves = nn.Parameter(
            torch.randn(self.n_tree_outputs, 2**shape.depth, layers * trees, generator=rng)
        )
        self.bias = nn.Parameter(torch.zeros(n_outputs))
        head = torch.zeros(layers, n_outputs, self.n_tree_outputs, trees)
        if shape.head == "linear":
            bound = (6 / (self.values_per_row + n_outputs)) ** 0.5
            self.head = nn.Parameter(head.uniform_(-bound, bound, generator=rng))
        else:
            head.diagonal(dim1=1, dim2=2).fill_(1 / (layers * trees))
            self.register_buffer("head", head)

    def _layers(self, share: Share) -> list[Trees]:
        trees = Trees.of(self.thresholds, self.log_widths, self.leaves)
        parts = (part.split(self.shape.n_trees, dim=-2) for part in trees)
        return [
            Trees(*(share(p.contiguous()) for p in layer)) for layer in zip(*parts, strict=True)
        ]

    @torch.no_grad()
    def start(self, rows: Tensor) -> None:
        """Put each threshold at a random quantile of its input, and open its gate to all `rows`."""
        x, depth, n_trees = rows.T.contiguous(), self.shape.depth, self.shape.n_trees
        outputs: list[Tensor] = []
        for layer, read in enumerate(self.wiring.readers(unchanged)):
            inputs = read(x, outputs)
            ordered = inputs.sort().values
            own = slice(layer * n_trees, (layer + 1) * n_trees)
            for level in range(depth):
                values = ordered[level % len(ordered)]
                rank = x.new_empty(n_trees, 1).uniform_(0, len(rows) - 1, generator=self.generator)
                below, above = (values.gather(1, end.long()) for end in (rank, rank.ceil()))
                threshold = below.lerp(above, rank.frac())[:, 0]
                reach = torch.maximum(threshold - values[:, 0], values[:, -1] - threshold)
                self.thresholds[level, own] = threshold
                self.log_widths[level, own] = (reach + 1e-6).log()
            trees = self._layers(unchanged)[layer]
            outputs.append(self._read_out(trees(inputs), self.head[layer])[0])

    def _read_out(self, outputs: Tensor, head: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mask, n_penalised = None, 0
        if self.training and self.shape.output_dropout:
            mask = Mask.draw(outputs, self.shape.output_dropout, self.generator)
        if self.training and self.shape.l2_lambda:
            n_penalised = self.n_used_outputs
        return read_out(outputs, head, mask, n_penalised, self.wiring.pooled)

    def dropped_head(self) -> Tensor:
        """The head of one step: in training, a linear one has weights dropped."""
        if self.training and self.shape.head == "linear":
            return dropout(self.head[..., None], self.shape.head_dropout, self.generator)[..., 0]
        return self.head

    @property
    def penalty_per_square(self) -> float:
        """What one tree output's square adds to its row's loss."""
        shape = self.shape
        return shape.l2_lambda / (shape.n_layers * shape.n_trees * self.n_used_outputs)

    def scorer(self, share: Share = unchanged) -> Scorer:
        heads = [share(weights) for weights in self.dropped_head()]
        layers = list(zip(self.wiring.readers(share), self._layers(share), heads, strict=True))
        per_square = self.penalty_per_square

        def score(x: Tensor) -> tuple[Tensor, Tensor | float]:
            earlier: list[Tensor] = []
            scores, squares = self.bias[:, None], []
            for read, trees, weights in layers:
                passed, own, own_squares = self._read_out(trees(read(x, earlier)), weights)
                earlier.append(passed)
                squares.append(own_squares)
                scores = scores + own
            return scores[None], per_square and sum(squares) * (per_square / x.shape[1])

        return score


class NODE(TreeStack):
    """Neural oblivious decision ensembles: any tree may mix any features."""

    def __init__(
        self,
        n_features: int,
        n_outputs: int = 1,
        shape: Architecture | None = None,
        *,
        rng: torch.Generator | None = None,
    ) -> None:
        shape = shape or Architecture()
        super().__init__(n_outputs, shape, rng)
        added = shape.n_trees * self.n_tree_outputs
        sizes = [
            (shape.depth, shape.n_trees, n_features + i * added) for i in range(shape.n_layers)
        ]
        self.wiring = DenseWiring([Selector(s, shape.column_fraction, 1, rng) for s in sizes])
        # The layers also keep one copy of what they choose from.
        self.values_per_row += sizes[-1][-1]


class NodeGAM(TreeStack):
    """A sum of functions of one feature each or, with `pairs`, of two.

    That holds in evaluation mode, and in training mode once `anneal(1)` has been called.
    """

    wiring: AdditiveWiring

    def __init__(
        self,
        n_features: int,
        n_outputs: int = 1,
        shape: Architecture | None = None,
        *,
        pairs: bool = False,
        attention_dim: int = 0,
        rng: torch.Generator | None = None,
    ) -> None:
        shape = shape or Architecture()
        n_slots = 2 if pairs else 1
        if shape.depth < n_slots:
            raise ValueError(f"A tree of depth {shape.depth} cannot read {n_slots} features.")
        super().__init__(n_outputs, shape, rng)
        size = (n_slots, shape.n_layers * shape.n_trees, n_features)
        self.wiring = AdditiveWiring(
            Selector(size, shape.column_fraction, n_slots, rng),
            n_layers=shape.n_layers,
            n_tree_outputs=self.n_tree_outputs,
            attention_dim=attention_dim,
            rng=rng,
        )

    def anneal(self, progress: float) -> None:
        self.wiring.anneal(progress)

    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of features that some tree reads."""
        read = self.wiring.features().T.tolist()
        return sorted({(min(own), max(own)) for own in read if min(own) < max(own)})
