"""What each tree reads: its choice of features, and its links to the layers before it."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from gambench.nn.entmax import entmax15
from gambench.nn.network import Share

#: Features `(n_features, n_rows)` and the earlier layers' outputs -> `(n_slots, n_trees, n_rows)`.
Reader = Callable[[Tensor, list[Tensor]], Tensor]

_EXCLUDED_LOGIT = -20.0
_FINAL_TEMPERATURE = 0.01
_SPARSE_BELOW = 0.08


def mixer(weights: Tensor, share: Share) -> Callable[[Tensor], Tensor]:
    """`weights @ sources`, skipping the zeros where a CPU gains by it.

    A zero here always comes from entmax, which passes no gradient through it, so this is exact.
    """
    if weights.is_cpu and weights.count_nonzero() < _SPARSE_BELOW * weights.numel():
        rows, columns = weights.nonzero().T.contiguous()
        starts = torch.searchsorted(rows, torch.arange(len(weights)))
        values = share(weights.flatten().index_select(0, rows * weights.shape[1] + columns))
        return lambda sources: functional.embedding_bag(
            columns, sources, starts, mode="sum", per_sample_weights=values
        )
    dense = share(weights)
    return lambda sources: dense @ sources


class Selector(nn.Module):
    """Logits `(n_slots, n_trees, n_inputs)`, each tree limited to a random share of the inputs."""

    allowed: Tensor

    def __init__(
        self, shape: tuple[int, int, int], fraction: float, fewest: int, rng: torch.Generator | None
    ) -> None:
        super().__init__()
        _, n_trees, n_inputs = shape
        n_kept = min(n_inputs, max(fewest, math.ceil(fraction * n_inputs)))
        kept = torch.rand(n_trees, n_inputs, generator=rng).topk(n_kept).indices
        allowed = torch.zeros(n_trees, n_inputs, dtype=torch.bool).scatter_(1, kept, True)
        self.register_buffer("allowed", allowed)
        self.logits = nn.Parameter(torch.rand(shape, generator=rng))

    def forward(self) -> Tensor:
        return self.logits.where(self.allowed, _EXCLUDED_LOGIT)


class DenseWiring(nn.Module):
    """NODE: every depth of every tree chooses among the features and all earlier outputs."""

    def __init__(self, selectors: list[Selector]) -> None:
        super().__init__()
        self.selectors = nn.ModuleList(selectors)

    def readers(self, share: Share) -> list[Reader]:
        return [self._reader(entmax15(selector()), share) for selector in self.selectors]

    @staticmethod
    def _reader(weights: Tensor, share: Share) -> Reader:
        mix, shape = mixer(weights.flatten(0, 1), share), weights.shape[:2]
        return lambda x, earlier: mix(torch.cat([x, *_flat(earlier)])).unflatten(0, shape)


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
        return self.selector().argmax(-1)

    def readers(self, share: Share) -> list[Reader]:
        if self.training and not self.annealed:
            choices = entmax15(self.selector() / self.temperature)
        else:
            choices = torch.zeros_like(self.selector.logits)
            choices.scatter_(-1, self.features().unsqueeze(-1), 1.0)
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
        return lambda x, earlier: (read @ torch.addmm(x, pool, _per_tree(earlier)))[None]

    def _averaging(self, own: Tensor, before: Tensor, share: Share) -> Reader:
        links = _overlap(own, before)
        total = 1 + self.n_tree_outputs * links.sum(1, keepdim=True)
        direct, mix = _unlinked(own / total, share), mixer(links / total, share)
        return lambda x, earlier: direct(x, earlier) + mix(_per_tree(earlier))

    def _attending(self, own: Tensor, before: Tensor, layer: int, share: Share) -> Reader:
        links = _overlap(own, before).view(self.n_trees, layer, 1, self.n_trees)
        keys = self.keys[layer - 1]
        affinity = functional.linear(self.queries[layer - 1], keys.flatten(0, 2))
        logits = affinity.view(-1, *keys.shape[:3]) + (links + 1e-6).log()
        weights = links * entmax15(logits.flatten(1)).view_as(logits)
        direct, mix = _unlinked(own, share), mixer(weights.flatten(1), share)
        return lambda x, earlier: direct(x, earlier) + mix(torch.cat(_flat(earlier)))


def _unlinked(choices: Tensor, share: Share) -> Reader:
    weights, shape = share(choices.flatten(0, 1)), choices.shape[:2]
    return lambda x, _: (weights @ x).unflatten(0, shape)


def _overlap(own: Tensor, before: Tensor) -> Tensor:
    """`(n_trees, earlier trees)`: how far two trees read the same features, in either order."""
    if len(own) == 1:
        return own[0] @ before[0].T
    straight = (own[0] @ before[0].T) * (own[1] @ before[1].T)
    return torch.addcmul(straight, own[0] @ before[1].T, own[1] @ before[0].T).clamp(max=1)


def _flat(earlier: list[Tensor]) -> list[Tensor]:
    return [outputs.flatten(0, 1) for outputs in earlier]


def _per_tree(earlier: list[Tensor]) -> Tensor:
    return torch.cat([outputs.sum(0) for outputs in earlier])
