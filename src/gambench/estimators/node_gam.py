"""NODE-GAM and NODE-GA2M (Chang et al., 2022)."""

from functools import partial
from numbers import Integral
from typing import Any, Self, Unpack

import numpy as np
import torch

from gambench.additive.tabulate import tabulate
from gambench.core.rows import Rows
from gambench.core.schema import as_frame
from gambench.errors import InputError
from gambench.estimators.additive import AdditiveEstimator
from gambench.estimators.base import Classifier, Regressor, TabularEstimator
from gambench.estimators.constraints import Interactions, chosen_pairs
from gambench.estimators.fine_tuning import FineTunedEstimator
from gambench.estimators.node import NODERegressor
from gambench.estimators.pretraining import Pretraining
from gambench.estimators.settings import check_settings, plain_settings
from gambench.estimators.table_options import TableOptions
from gambench.nn.node import NodeGAM

# What None stands for: the defaults of the authors' package.
_PAPER_DEFAULTS = NODERegressor().get_params() | {
    "attention_dim": 0,
    "anneal_steps": 2000,
    "warmup_steps": 100,
    "decay_steps": 600,
}
_FINE_TUNING_DEFAULTS = {"frozen_steps": 500, "fine_tuning_rate": 5e-4}


class _NodeGAM(AdditiveEstimator, FineTunedEstimator):
    interactions: Interactions

    def __init__(
        self,
        *,
        interactions: Interactions = "auto",
        n_trees: int | None = None,
        max_steps: int | None = None,
        n_layers: int | None = None,
        depth: int | None = None,
        extra_outputs: int | None = None,
        attention_dim: int | None = None,
        column_fraction: float | None = None,
        output_dropout: float | None = None,
        head: str | None = None,
        head_dropout: float | None = None,
        l2_lambda: float | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        warmup_steps: int | None = None,
        decay_steps: int | None = None,
        patience_steps: int | None = None,
        anneal_steps: int | None = None,
        quantile_noise: float | None = None,
        frozen_steps: int | None = None,
        fine_tuning_rate: float | None = None,
        compile: bool | str | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | str = "auto",
        **options: Unpack[TableOptions],
    ) -> None:
        self._store(locals())

    def pretrain(self, X: Any, *, groups: Any = None) -> Self:
        """Train the trees on rows without labels, for `interactions=0`.

        Every later `fit` fine-tunes a copy of them, on the same columns. A clone starts afresh.
        """
        with plain_settings(self):
            settings = self._settings(pretrained=True)
        self._pretraining = Pretraining(settings).fit(X, np.zeros(len(as_frame(X))), groups=groups)
        return self

    def _settings(self, pretrained: bool) -> dict[str, Any]:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        check_settings(given)
        defaults = _PAPER_DEFAULTS
        if pretrained:
            self._check_pretrainable(given)
            defaults = defaults | _FINE_TUNING_DEFAULTS
        elif idle := sorted(given.keys() & _FINE_TUNING_DEFAULTS):
            raise InputError(
                f"Only a pre-trained model uses {', '.join(idle)}. Call pretrain before fit. "
                "A clone, such as a search or a cross-validation makes, is not pre-trained."
            )
        settings: dict[str, Any] = defaults | given
        # A short fit must still have time to train the trees on their final features.
        half = settings["max_steps"] // 2
        for name in settings.keys() & {"anneal_steps", "frozen_steps"} - given.keys():
            settings[name] = min(settings[name], half)
        return settings

    def _check_pretrainable(self, given: dict[str, Any]) -> None:
        if not isinstance(self.interactions, Integral) or self.interactions:
            raise InputError("Pre-training is for a GAM without pairs. Pass interactions=0.")
        if given.get("head") == "mean":
            raise InputError("Pre-training needs a head that can be trained. Pass head='linear'.")

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        self.settings_ = settings = self._settings(self._pretraining is not None)
        pairs = chosen_pairs(self.interactions, self.schema_)
        self.__dict__.pop("network_", None)
        if self._pretraining is not None:
            self.additive_ = self._fine_tune(settings, rows, validation, device)
            return
        self._train_network(pairs, settings, rows, validation, device)

    def _train_network(
        self,
        pairs: object,
        settings: dict[str, Any],
        rows: Rows,
        validation: Rows | None,
        device: torch.device,
    ) -> None:
        if pairs not in ("auto", 0):
            raise InputError(
                "In NODE-GAM each tree chooses its own pair, so interactions must be "
                "'auto' or 0. A count or a list of pairs needs the grid GAM."
            )
        if pairs and settings["depth"] < 2:
            raise InputError("Pairs need depth=2 or more. Raise depth, or pass interactions=0.")
        build = partial(NodeGAM, pairs=bool(pairs), attention_dim=settings["attention_dim"])
        self._train_trees(build, settings, rows, validation, device)
        assert isinstance(self.network_, NodeGAM)
        self.additive_ = tabulate(
            self._network_scores,
            self.schema_,
            self.loss_.link,
            self._classes(),
            rows.X,
            rows.weight,
            self.network_.pairs(),
            **self._bin_options(rows),
        )
        self._always_present = ~np.isnan(rows.X).any(axis=0)

    def _decision(self, X: Any) -> np.ndarray:
        # A network that was fine-tuned predicts from its tables.
        if hasattr(self, "network_") and "fine_tuning_rate" not in self.settings_:
            return TabularEstimator._decision(self, X)
        return super()._decision(X)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """The network's scores, except that only the tables can leave out a value never met."""
        scores = self._network_scores(X)
        categories = np.array([column.kind == "category" for column in self.schema_.columns], bool)
        novel = (np.isnan(X) & self._always_present).any(axis=1) | (X[:, categories] < 0).any(
            axis=1
        )
        if novel.any():
            scores[novel] = super()._scores(X[novel])
        return scores


class NodeGAMClassifier(Classifier, _NodeGAM):
    """A sum of oblivious trees on one or two features each, for classes.

    `interactions` is `"auto"` for NODE-GA2M, or 0.
    """


class NodeGAMRegressor(Regressor, _NodeGAM):
    """As `NodeGAMClassifier`, for a quantity."""
