"""A NODE-GAM that learns without labels, by reconstructing masked inputs from the others."""

from dataclasses import replace

import torch
from torch import Tensor

from gambench.core.losses import SquaredError
from gambench.nn.dropout import dropout
from gambench.nn.network import Scorer, Share, unchanged
from gambench.nn.node import Architecture, NodeGAM

CHOSEN_SHARE = 0.15
#: Of the chosen inputs. The others stay in view, and must be reconstructed all the same.
HIDDEN_SHARE = 0.9


class ReconstructionError(SquaredError):
    """The squares of a `MaskedReconstruction`'s scores, whatever the target."""

    def value(self, scores: Tensor, y: Tensor) -> Tensor:
        return scores.square() / 2


class MaskedReconstruction(NodeGAM):
    """The trees of a GAM with `n_outputs`, under a head with an output for each feature.

    Its scores are residuals, `(n_features, 1, n_rows)`. In training only the chosen inputs have
    one. In evaluation every input is reconstructed from all others.
    """

    def __init__(
        self,
        n_features: int,
        n_outputs: int = 1,
        shape: Architecture | None = None,
        *,
        attention_dim: int = 0,
        rng: torch.Generator | None = None,
    ) -> None:
        shape = shape or Architecture()
        shape = _with_outputs(shape, n_outputs + shape.extra_outputs, n_features)
        super().__init__(n_features, n_features, shape, attention_dim=attention_dim, rng=rng)
        self.attention_dim = attention_dim

    def scorer(self, share: Share = unchanged) -> Scorer:
        shape, head, n_features = self.shape, self.dropped_head(), len(self.bias)
        features = self.wiring.features()[0].view(shape.n_layers, -1)
        if not self.training:
            targets = torch.arange(n_features, device=head.device)
            head = head * (features[:, None, None] != targets[:, None, None])
        heads = [share(weights.flatten(1)) for weights in head]
        readers, trees = self.wiring.readers(share), self._layers(share)
        layers = list(zip(readers, trees, heads, features, strict=True))

        def score(x: Tensor) -> tuple[Tensor, Tensor | float]:
            counted, shown = self._masks(x)
            inputs, estimates = x * shown, self.bias[:, None]
            earlier: list[Tensor] = []
            penalty: Tensor | float = 0.0
            for read, trees, weights, own in layers:
                outputs = trees(read(inputs, earlier))
                outputs = dropout(outputs, shape.output_dropout * self.training, self.generator)
                earlier.append(outputs.sum(0) if self.wiring.pooled else outputs.flatten(0, 1))
                outputs = outputs * shown.index_select(0, own)
                estimates = torch.addmm(estimates, weights, outputs.flatten(0, 1))
                if shape.l2_lambda:
                    penalty = penalty + shape.l2_lambda / shape.n_layers * outputs.square().mean()
            return ((estimates - x) * counted)[:, None], penalty

        return score

    def _masks(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Each residual's factor, which makes all rows count alike, and which inputs are shown."""
        if not self.training:
            return torch.ones_like(x), torch.ones_like(x)
        draws = torch.empty_like(x).uniform_(generator=self.generator)
        chosen, shown = draws < CHOSEN_SHARE, draws >= CHOSEN_SHARE * HIDDEN_SHARE
        return chosen * chosen.sum(0, dtype=x.dtype).clamp(min=1).rsqrt(), shown.to(x.dtype)

    def with_new_head(self, n_outputs: int, shape: Architecture) -> NodeGAM:
        """A copy of these trees under a head of zeros, regularised as `shape` says.

        A random head would add noise that a few labels cannot take out again.
        """
        shape = _with_outputs(shape, self.n_tree_outputs, n_outputs)
        network = NodeGAM(
            len(self.bias),
            n_outputs,
            shape,
            attention_dim=self.attention_dim,
            rng=torch.Generator(),
        )
        head = {"head": torch.zeros_like(network.head), "bias": network.bias}
        network.load_state_dict(self.state_dict() | head)
        return network


def _with_outputs(shape: Architecture, per_tree: int, n_outputs: int) -> Architecture:
    """A linear head can have more outputs than a tree has, which makes the extra ones negative."""
    return replace(shape, extra_outputs=per_tree - n_outputs)
