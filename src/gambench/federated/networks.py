"""The networks that sites train. Their inputs are the slots of the shared encoding."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from gambench.federated.encoding import Encoding
from gambench.federated.messages import FederatedSettings
from gambench.nn.nam import NAM
from gambench.nn.network import Network, Scorer, Share, unchanged

# Adam moves every parameter equally fast, and a network has many where a category has one.
_CATEGORY_GAIN = 10.0


def _levels(encoding: Encoding) -> list[Tensor]:
    """Each slot's input, half its normal score among all sites' rows; NaN where it has no order.

    One more slot, at the end, is for categories that no site named.
    """
    levels = []
    for edges, counts in zip(encoding.edges, encoding.counts, strict=True):
        own = np.full(len(counts) + 1, np.nan)
        if edges is not None and (present := np.array(counts[:-1])).any():
            own[:-2] = ndtri((present.cumsum() - present / 2) / present.sum()) / 2
        levels.append(torch.tensor(own, dtype=torch.float32))
    return levels


class CentredNAM(NAM):
    """A NAM whose shapes start flat and average zero over the rows that `counts` describes.

    Uncentred, a site with unusually many cases would raise every shape instead of the bias.
    Categories and missing values get a free score each: the target means by which a pooled NAM
    orders them would give away the labels of the rare ones.
    """

    shares: Tensor
    ordered_shares: Tensor
    ordered: Tensor
    gains: Tensor

    def __init__(
        self, encoding: Encoding, counts: Sequence[Sequence[float]], settings: FederatedSettings
    ) -> None:
        levels = _levels(encoding)
        super().__init__(
            len(levels),
            encoding.loss.n_outputs,
            hidden_sizes=settings.hidden_sizes,
            output_penalty=settings.output_penalty,
            levels=[own.nan_to_num() for own in levels],
            rng=torch.Generator().manual_seed(settings.seed),
        )
        assert self.tile_values is not None
        shares = torch.zeros(self.tile_values.numel())
        ordered, ordered_shares = torch.zeros(2, len(shares))
        for first, own, rows in zip(self.first_level, levels, counts, strict=True):
            places = slice(first, first + len(rows))
            shares[places] = torch.tensor(np.divide(rows, max(1, sum(rows))))
            ordered[places] = ~own[:-1].isnan()
            ordered_shares[places] = normalize(shares[places] * ordered[places], p=1, dim=0)
        self.register_buffer("shares", shares)
        self.register_buffer("ordered_shares", ordered_shares)
        self.register_buffer("ordered", ordered)
        # The rarer a category, the slower it moves, which is what keeps it from overfitting.
        self.register_buffer("gains", _CATEGORY_GAIN * shares.sqrt() * (1 - ordered))
        self.free = nn.Parameter(torch.zeros(encoding.loss.n_outputs, len(shares)))
        self.weights[-1].detach().zero_()

    @property
    def informed(self) -> Tensor:
        """Which places have a score. The others are categories or missing values never counted."""
        return self.ordered + self.gains > 0

    def table(self) -> Tensor:
        # Centred together, a network's offset would act as a fast score for the missing value.
        curves = self._centred(super().table()[0], self.ordered_shares) * self.ordered
        return (curves + self._centred(self.free * self.gains, self.shares))[None] * self.informed

    def _centred(self, scores: Tensor, shares: Tensor) -> Tensor:
        """`(n_outputs, n_places)`, less each feature's mean under `shares`."""
        tiled = (len(scores), len(self.tile_features), -1)
        means = scores.new_zeros(len(scores), len(self.first_level))
        means = means.index_add(1, self.tile_features, (scores * shares).reshape(tiled).sum(2))
        means = means.index_select(1, self.tile_features)[..., None]
        return (scores.reshape(tiled) - means).flatten(1)


class SlotMLP(Network):
    """A black box on the same inputs: normal scores, and an indicator for each other slot."""

    design: Tensor
    first_level: Tensor

    def __init__(self, encoding: Encoding, settings: FederatedSettings) -> None:
        super().__init__()
        levels = _levels(encoding)
        blocks = [
            torch.cat([own.nan_to_num()[:, None], torch.eye(len(own))[:, own.isnan()][:, :-1]], 1)
            for own in levels
        ]
        self.register_buffer("design", torch.block_diag(*blocks))
        starts = pad(torch.tensor([len(own) for own in levels]).cumsum(0), (1, -1))
        self.register_buffer("first_level", starts)
        rng = torch.Generator().manual_seed(settings.seed)
        sizes = [self.design.shape[1], *settings.hidden_sizes, encoding.loss.n_outputs]
        self.values_per_row = sum(sizes)
        self.weights = nn.ParameterList(
            torch.empty(n_out, n_in).uniform_(-(n_in**-0.5), n_in**-0.5, generator=rng)
            for n_in, n_out in pairwise(sizes)
        )
        self.biases = nn.ParameterList(torch.zeros(size, 1) for size in settings.hidden_sizes)
        self.bias = nn.Parameter(torch.zeros(1, encoding.loss.n_outputs, 1))

    def scorer(self, share: Share = unchanged) -> Scorer:
        *inner, last = map(share, self.weights)

        def score(x: Tensor) -> tuple[Tensor, float]:
            places = x.T.long() + self.first_level
            hidden = nn.functional.embedding_bag(places, self.design, mode="sum").T
            for weight, bias in zip(inner, self.biases, strict=True):
                hidden = torch.addmm(bias, weight, hidden).relu_()
            return last @ hidden + self.bias, 0.0

        return score


def build(
    encoding: Encoding,
    counts: Sequence[Sequence[float]],
    settings: FederatedSettings,
    base: np.ndarray,
) -> CentredNAM | SlotMLP:
    """The same network wherever it is built, with `base` as its bias."""
    nam = settings.network == "nam"
    network = CentredNAM(encoding, counts, settings) if nam else SlotMLP(encoding, settings)
    network.bias.detach().copy_(torch.from_numpy(base)[:, None])
    return network


def parameters_of(network: Network) -> np.ndarray:
    return nn.utils.parameters_to_vector(network.parameters()).detach().numpy()


def load(network: Network, parameters: np.ndarray) -> None:
    nn.utils.vector_to_parameters(torch.tensor(parameters), network.parameters())


def shapes_of(network: CentredNAM, encoding: Encoding) -> dict[str, np.ndarray]:
    """`bias`, and `scores` for all columns' slots in turn, centred on the rows of all sites."""
    table = network.table().detach()[0].T.double().numpy()
    informed = network.informed.numpy()
    bias, parts = network.bias.detach().double().numpy().ravel(), []
    for first, counts in zip(network.first_level.tolist(), encoding.counts, strict=True):
        places = slice(first, first + len(counts))
        weights = informed[places] * counts
        mean = weights @ table[places] / max(1, weights.sum())
        parts.append((table[places] - mean) * informed[places, None])
        bias = bias + mean
    return {"scores": np.concatenate(parts), "bias": bias}
