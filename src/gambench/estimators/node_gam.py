"""NODE-GAM and NODE-GA2M (Chang et al., 2022), by the grid solver or by the paper's algorithm."""

from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import Any, Self, Unpack

import numpy as np
import torch

from gambench.additive.tabulate import tabulate
from gambench.core.schema import as_frame
from gambench.errors import InputError
from gambench.estimators.base import Classifier, Regressor, TabularEstimator
from gambench.estimators.constraints import Interactions, chosen_pairs, directions
from gambench.estimators.fine_tuning import FineTunedEstimator
from gambench.estimators.grid_solver import GridEstimator
from gambench.estimators.node import NODERegressor
from gambench.estimators.pretraining import Pretraining
from gambench.estimators.rows import Rows
from gambench.estimators.settings import check_settings, plain_settings
from gambench.estimators.table_options import DEFAULTS, TableOptions
from gambench.estimators.tabled import TabledEstimator
from gambench.nn.compiled import compiling
from gambench.nn.node import NodeGAM
from gambench.nn.runtime import cpu_threads

# What None stands for under each solver. The paper's are the defaults of the authors' package.
_GRID_DEFAULTS = {"n_trees": 64, "max_steps": 60, "monotone_constraints": None, "compile": "auto"}
_PAPER_DEFAULTS = NODERegressor().get_params() | {
    "attention_dim": 0,
    "anneal_steps": 2000,
    "warmup_steps": 100,
    "decay_steps": 600,
}
_FINE_TUNING_DEFAULTS = {"frozen_steps": 500, "fine_tuning_rate": 5e-4}
_SHARED = {
    "solver",
    "interactions",
    *DEFAULTS,
    "device",
    "n_jobs",
    "random_state",
    "verbose",
}
# On less work than this, a thread spends longer waiting for the others than it saves.
_GRID_VALUES_PER_THREAD = 100_000


class _NodeGAM(TabledEstimator, GridEstimator, FineTunedEstimator):
    solver: str
    interactions: Interactions

    def __init__(
        self,
        *,
        solver: str = "grid",
        interactions: Interactions = "auto",
        monotone_constraints: Mapping[str | int, int] | None = None,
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
        """Train the trees on rows without labels, for `solver="paper"` and `interactions=0`.

        Every later `fit` fine-tunes a copy of them, on the same columns. A clone starts afresh.
        """
        with plain_settings(self):
            settings = self._settings(pretrained=True)
        self._pretraining = Pretraining(settings).fit(X, np.zeros(len(as_frame(X))), groups=groups)
        return self

    def _settings(self, pretrained: bool) -> dict[str, Any]:
        """The solver's settings. One that only the other solver has is refused, not ignored."""
        given = {name: value for name, value in self.get_params().items() if value is not None}
        check_settings(given | {"solver": self.solver})
        defaults, other = (
            (_GRID_DEFAULTS, "paper") if self.solver == "grid" else (_PAPER_DEFAULTS, "grid")
        )
        if pretrained:
            self._check_pretrainable(given)
            defaults = defaults | _FINE_TUNING_DEFAULTS
        elif idle := sorted(given.keys() & _FINE_TUNING_DEFAULTS):
            raise InputError(
                f"Only a pre-trained model uses {', '.join(idle)}. Call pretrain before fit. "
                "A clone, such as a search or a cross-validation makes, is not pre-trained."
            )
        if foreign := sorted(given.keys() - defaults.keys() - _SHARED):
            raise InputError(
                f"solver={self.solver!r} does not use {', '.join(foreign)}. "
                f"Leave that out, or pass solver={other!r}."
            )
        settings: dict[str, Any] = defaults | given
        if self.solver == "paper":
            # A short fit must still have time to train the trees on their final features.
            half = settings["max_steps"] // 2
            for name in settings.keys() & {"anneal_steps", "frozen_steps"} - given.keys():
                settings[name] = min(settings[name], half)
        return settings

    def _check_pretrainable(self, given: dict[str, Any]) -> None:
        if self.solver != "paper":
            raise InputError("The grid solver has no trees to pre-train. Pass solver='paper'.")
        if not isinstance(self.interactions, Integral) or self.interactions:
            raise InputError("Pre-training is for a GAM without pairs. Pass interactions=0.")
        if given.get("head") == "mean":
            raise InputError("Pre-training needs a head that can be trained. Pass head='linear'.")

    def _resolve_device(self) -> torch.device:
        # The grid solver is thousands of small operations, and no GPU has been measured on it.
        if self.solver == "grid" and self.device == "auto":
            return torch.device("cpu")
        return super()._resolve_device()

    def _train(self, rows: Rows, validation: Rows | None, device: torch.device) -> None:
        self.settings_ = settings = self._settings(self._pretraining is not None)
        pairs = chosen_pairs(self.interactions, self.schema_)
        self.__dict__.pop("network_", None)
        if self._pretraining is not None:
            self.additive_ = self._fine_tune(settings, rows, validation, device)
            return
        if self.solver == "paper":
            self._train_network(pairs, settings, rows, validation, device)
            return
        signs = directions(settings["monotone_constraints"], self.schema_, self.task_)
        threads = min(self._threads(), 1 + rows.X.size * self.n_outputs_ // _GRID_VALUES_PER_THREAD)
        # The grid solver takes too few steps for "auto" ever to choose compiling.
        with cpu_threads(threads), compiling(settings["compile"] is True):
            self.additive_ = self._train_grid(
                pairs, signs, settings["n_trees"], settings["max_steps"], rows, validation, device
            )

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
                "With solver='paper' each tree chooses its own pair, so interactions must be "
                "'auto' or 0. A count or a list of pairs needs solver='grid'."
            )
        if pairs and settings["depth"] < 2:
            raise InputError("Pairs need depth=2 or more. Raise depth, or pass interactions=0.")
        build = partial(NodeGAM, pairs=bool(pairs), attention_dim=settings["attention_dim"])
        self._train_trees(build, settings, rows, validation, device)
        assert isinstance(self.network_, NodeGAM)
        self.additive_ = tabulate(
            self._network_scores,
            self.schema_,
            self.task_,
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

    `interactions` is `"auto"`, 0 for a plain GAM, a number of pairs, or a list of them.
    `solver="paper"` trains as the paper does, and alone takes the parameters from `n_layers` to
    `quantile_noise`. After `pretrain`, `fit` trains a new head for `frozen_steps`, then everything,
    at `fine_tuning_rate`. `to_additive()` gives the fitted tables.
    """


class NodeGAMRegressor(Regressor, _NodeGAM):
    """As `NodeGAMClassifier`, for a quantity."""
