"""What each tree reads: its choice of features, and its links to the layers before it."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gambench.nn.concatenation import Concatenation
from gambench.nn.entmax import entmax15
from gambench.nn.network import Share
from gambench.nn.sparse_product import mixer, spread

#: Features `(n_features, n_rows)` and the earlier layers' outputs -> `(n_slots, n_trees, n_rows)`.
Reader = Callable[[Tensor, list[Tensor]], Tensor]

_FINAL_TEMPERATURE = 0.01


class Selector(nn.Module):
    """Choices `(n_slots, n_trees, n_inputs)`, each tree limited to a random share of the inputs.

    Only that share has logits. The paper holds the rest at -20, where entmax gives them nothing.
    """

    #: `(n_trees, n_kept)`, increasing: the input that each logit stands for.
    inputs: Tensor

    def __init__(
        self, shape: tuple[int, int, int], fraction: float, fewest: int, rng: torch.Generator | None
    ) -> None:
        super().__init__()
        n_slots, n_trees, self.n_inputs = shape
        n_kept = min(self.n_inputs, max(fewest, math.ceil(fraction * self.n_inputs)))
        kept = torch.rand(n_trees, self.n_inputs, generator=rng).topk(n_kept).indices
        self.register_buffer("inputs", kept.sort().values)
        self.logits = nn.Parameter(torch.rand(n_slots, n_trees, n_kept, generator=rng))

    def columns(self) -> Tensor:
        """`inputs`, in the shape of the logits."""
        return self.inputs.expand_as(self.logits)


class DenseWiring(nn.Module):
    """NODE: every depth of every tree chooses among the features and all earlier outputs."""

    #: Whether later layers read only the sum of each tree's outputs.
    pooled = False

    def __init__(self, selectors: list[Selector]) -> None:
        super().__init__()
        self.selectors = nn.ModuleList(selectors)
        self._most_inputs = selectors[-1].n_inputs

    def readers(self, share: Share) -> list[Reader]:
        """They share one concatenation, so each batch must pass through them in order."""
        sources = Concatenation(self._most_inputs)
        return [self._reader(selector, sources, share) for selector in self.selectors]

    @staticmethod
    def _reader(selector: Any, sources: Concatenation, share: Share) -> Reader:
        weights, shape = entmax15(selector.logits).flatten(0, 1), selector.logits.shape[:2]
        mix = mixer(weights, share, selector.columns().flatten(0, 1), selector.n_inputs)

        def read(x: Tensor, earlier: list[Tensor]) -> Tensor:
            inputs = sources.add(earlier[-1]) if earlier else sources.start(x)
            return mix(inputs).unflatten(0, shape)

        return read


class AdditiveWiring(nn.Module):
    """NODE-GAM and NODE-GA2M: a tree reads one feature or two, and only trees that read the same.

    One selector covers the trees of all layers, in order.
    """

    temperature: Tensor

    def __init__(
        self,
        selector: Selector,
        *,
        n_layers: int,
        n_tree_outputs: int,
        attention_dim: int,
        rng: torch.Generator | None,
    ) -> None:
        super().__init__()
        self.selector = selector
        self.n_trees = selector.logits.shape[1] // n_layers
        self.n_tree_outputs = n_tree_outputs
        self.pooled = not attention_dim
        self.annealed = False
        self.register_buffer("temperature", torch.ones(()))
        attending = range(1, n_layers) if attention_dim else ()
        self.keys = nn.ParameterList(
            torch.rand(layer, n_tree_outputs, self.n_trees, attention_dim, generator=rng)
            for layer in attending
        )
        self.queries = nn.ParameterList(
            torch.rand(self.n_trees, attention_dim, generator=rng) for _ in attending
        )

    def anneal(self, progress: float) -> None:
        self.annealed = progress >= 1
        self.temperature.fill_(_FINAL_TEMPERATURE ** min(progress, 1))

    def features(self) -> Tensor:
        """`(n_slots, all trees)`: the feature that each slot reads once annealing is over."""
        best = self.selector.logits.argmax(-1, keepdim=True)
        return self.selector.columns().gather(-1, best)[..., 0]

    def readers(self, share: Share) -> list[Reader]:
        if self.training and not self.annealed:
            columns = self.selector.columns()
            weights = entmax15(self.selector.logits / self.temperature)
        else:
            columns = self.features()[..., None]
            weights = self.selector.logits.new_ones(columns.shape)
        choices = spread(weights, columns, self.selector.n_inputs)
        readers = []
        for layer, own in enumerate(choices.split(self.n_trees, dim=1)):
            before = choices[:, : layer * self.n_trees]
            if not layer:
                readers.append(_unlinked(own, share))
            elif self.keys:
                readers.append(self._attending(own, before, layer, share))
            elif len(own) == 1:
                readers.append(self._pooled_by_feature(own[0], before[0], share))
            else:
                readers.append(self._averaging(own, before, share))
        return readers

    def _pooled_by_feature(self, own: Tensor, before: Tensor, share: Share) -> Reader:
        """A GAM's links are `own @ before.T`: summing per feature first avoids forming them."""
        total = 1 + self.n_tree_outputs * own @ before.sum(0)
        read, pool = share(own / total[:, None]), share(before.T)
        return lambda x, earlier: (read @ torch.addmm(x, pool, _joined(earlier)))[None]

    def _averaging(self, own: Tensor, before: Tensor, share: Share) -> Reader:
        links = _overlap(own, before)
        total = 1 + self.n_tree_outputs * links.sum(1, keepdim=True)
        direct, mix = _unlinked(own / total, share), mixer(links / total, share)
        return lambda x, earlier: direct(x, earlier) + mix(_joined(earlier))

    def _attending(self, own: Tensor, before: Tensor, layer: int, share: Share) -> Reader:
        links = _overlap(own, before).view(self.n_trees, layer, 1, self.n_trees)
        keys = self.keys[layer - 1]
        affinity = functional.linear(self.queries[layer - 1], keys.flatten(0, 2))
        logits = affinity.view(-1, *keys.shape[:3]) + (links + 1e-6).log()
        weights = links * entmax15(logits.flatten(1)).view_as(logits)
        direct, mix = _unlinked(own, share), mixer(weights.flatten(1), share)
        return lambda x, earlier: direct(x, earlier) + mix(_joined(earlier))


def _unlinked(choices: Tensor, share: Share) -> Reader:
    weights, shape = share(choices.flatten(0, 1)), choices.shape[:2]
    return lambda x, _: (weights @ x).unflatten(0, shape)


def _overlap(own: Tensor, before: Tensor) -> Tensor:
    """`(n_trees, earlier trees)`: how far two trees read the same features, in either order."""
    if len(own) == 1:
        return own[0] @ before[0].T
    straight = (own[0] @ before[0].T) * (own[1] @ before[1].T)
    return torch.addcmul(straight, own[0] @ before[1].T, own[1] @ before[0].T).clamp(max=1)


def _joined(earlier: list[Tensor]) -> Tensor:
    return earlier[0] if len(earlier) == 1 else torch.cat(earlier)
