"""NODE, NODE-GAM and NODE-GA2M as torch modules: one stack of tree layers, wired in three ways."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from gambench.nn.dropout import Mask, dropout
from gambench.nn.feature_selection import AdditiveWiring, DenseWiring, Selector
from gambench.nn.network import Network, Scorer, Share, unchanged
from gambench.nn.readout import read_out
from gambench.nn.trees import Trees

# The compiled kernels grow with the leaves of a tree, and past this take minutes to build.
_MOST_COMPILED_LEAVES = 256


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The sizes and regularisers of a `NODE` or a `NodeGAM`.

    Parameters
    ----------
    n_layers, n_trees, depth : int, default=2, 200 and 3
        The number of layers, the trees in each, and their depth.
    extra_outputs : int, default=0
        The outputs that each tree has beyond one for each score.
    column_fraction : float, default=0.5
        The share of the inputs that a tree may choose from.
    head : "linear" or "mean", default="linear"
        How the trees' outputs become scores: by learnt weights, or as the mean of their first ones.
    output_dropout, head_dropout : float, default=0 and 0.3
        The rates of dropout on the trees' outputs, and on the weights of a linear head.
    l2_lambda : float, default=0
        The penalty on the mean square of the trees' outputs. Calling the module leaves it out.

    Examples
    --------
    >>> NodeGAM(4, shape=Architecture(n_layers=1, n_trees=16, depth=2)).thresholds.shape
    torch.Size([2, 16])
    """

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
        """Put each threshold at a random quantile of its input, and open its gate to all `rows`.

        Parameters
        ----------
        rows : Tensor of shape (n_rows, n_features)
            A few hundred typical inputs.
        """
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

    def repays_compiling(self, n_rows_seen: int) -> bool:
        shape = self.shape
        leaves = self.n_tree_outputs * 2**shape.depth
        visits = n_rows_seen * shape.n_layers * shape.n_trees
        seconds_saved = 1e-9 * visits * (0.5 * leaves + 2 * shape.depth)
        return leaves <= _MOST_COMPILED_LEAVES and seconds_saved > 20 + 0.5 * leaves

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
    """Neural oblivious decision ensembles: any tree may mix any features.

    A torch module from `(n_rows, n_features)` to `(n_rows, n_outputs)`, with first derivatives
    only. Call `start` once before training.

    Parameters
    ----------
    n_features : int
        The number of inputs.
    n_outputs : int, default=1
        The number of scores of a row.
    shape : Architecture, optional
        The sizes and regularisers.
    rng : torch.Generator, optional
        Draws the first weights. By default torch's global generator does.

    Examples
    --------
    >>> network, rows = NODE(3, shape=Architecture(n_trees=8)), torch.randn(64, 3)
    >>> network.start(rows)
    >>> network(rows).shape
    torch.Size([64, 1])
    """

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

    That holds in evaluation mode, and in training mode once `anneal(1)` has been called. It is a
    torch module from `(n_rows, n_features)` to `(n_rows, n_outputs)`, with first derivatives only.
    Call `start` once before training, and `anneal` as it goes.

    Parameters
    ----------
    n_features : int
        The number of inputs.
    n_outputs : int, default=1
        The number of scores of a row.
    shape : Architecture, optional
        The sizes and regularisers.
    pairs : bool, default=False
        Whether each tree reads two features, as in NODE-GA2M.
    attention_dim : int, default=0
        The width of the attention between layers. 0 is none.
    rng : torch.Generator, optional
        Draws the first weights. By default torch's global generator does.

    Examples
    --------
    >>> network, rows = NodeGAM(2, shape=Architecture(n_trees=16), pairs=True), torch.randn(64, 2)
    >>> network.start(rows)
    >>> network.anneal(1)
    >>> network(rows).shape, network.pairs()
    (torch.Size([64, 1]), [(0, 1)])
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
        """Sharpen each tree's choice of features.

        Parameters
        ----------
        progress : float
            From 0, where a tree mixes its features, to 1 or more, where its choice is final.
        """
        self.wiring.anneal(progress)

    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of features that some tree reads."""
        read = self.wiring.features().T.tolist()
        return sorted({(min(own), max(own)) for own in read if min(own) < max(own)})
