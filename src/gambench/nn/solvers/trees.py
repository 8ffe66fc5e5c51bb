"""The paper's algorithm, for NODE, NODE-GAM and NODE-GA2M alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gambench.additive import AdditiveModel
from gambench.additive.tabulate import tabulate
from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.core.training_data import TrainingData
from gambench.nn.node import Architecture, NodeGAM, TreeStack
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.fitting import FittedNetwork, Settings, fit_network, from_settings


@dataclass(frozen=True)
class FittedNodeGAM:
    """A NODE-GAM and its tables. Without `always_present`, the tables are the model."""

    fitted: FittedNetwork
    tables: AdditiveModel
    #: For each column, whether it had a value in every training row.
    always_present: np.ndarray | None = None

    def scores(self, X: np.ndarray, threads: int) -> np.ndarray:
        """The network's scores, except that only the tables can leave out a value never met."""
        if self.always_present is None:
            return self.tables.scores(X, threads)
        scores = self.fitted.scores(X, threads)
        categories = np.array([c.kind == "category" for c in self.tables.schema.columns], bool)
        novel = ((np.isnan(X) & self.always_present) | ((X < 0) & categories)).any(axis=1)
        if novel.any():
            scores[novel] = self.tables.scores(X[novel], threads)
        return scores


def fit_trees(
    build: Callable[..., TreeStack], data: TrainingData, settings: Settings, runtime: Runtime
) -> FittedNetwork:
    """`build` makes the network, and `settings` has every field of its shape and schedule."""
    return fit_network(partial(build, shape=architecture(data, settings)), data, settings, runtime)


def fit_node_gam(
    data: TrainingData, settings: Settings, runtime: Runtime, *, pairs: bool
) -> FittedNodeGAM:
    """Train a NODE-GAM or, with `pairs`, a NODE-GA2M, and read its tables off."""
    build = partial(NodeGAM, pairs=pairs, attention_dim=settings["attention_dim"])
    fitted, rows = fit_trees(build, data, settings, runtime), data.rows
    tables = tables_of(fitted, data, rows, runtime)
    return FittedNodeGAM(fitted, tables, ~np.isnan(rows.X).any(axis=0))


def tables_of(
    fitted: FittedNetwork, data: TrainingData, rows: Rows, runtime: Runtime
) -> AdditiveModel:
    """A trained NODE-GAM as tables, whose bins and densities are those of `rows`."""
    assert isinstance(fitted.network, NodeGAM)
    score, pairs = partial(fitted.scores, threads=runtime.threads), fitted.network.pairs()
    return tabulate(
        score, data.schema, data.loss.link, data.classes, rows, pairs, min_count=data.min_count
    )


def architecture(data: TrainingData, settings: Settings) -> Architecture:
    """The shape that `settings` ask for, if there is memory to train it."""
    shape = from_settings(Architecture, settings)
    outputs = shape.n_trees * (data.loss.n_outputs + shape.extra_outputs)
    links = shape.n_trees * outputs * shape.n_layers * (shape.n_layers - 1) / 2
    leaves = shape.n_layers * outputs * 2**shape.depth
    require_memory(
        24 * data.rows.X.size + 48 * (links + leaves),
        f"A network of {shape.n_layers} x {shape.n_trees:,} trees on {len(data.rows):,} rows",
        "Use fewer trees or fewer rows.",
    )
    return shape
