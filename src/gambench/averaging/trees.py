"""Estimators that average over decision trees."""

from dataclasses import field, replace
from functools import partial
from math import exp

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from gambench.averaging import growth
from gambench.averaging.best_trees import best_trees, leaf_paths
from gambench.averaging.cuts import Cuts
from gambench.averaging.graph import Graph, join
from gambench.averaging.leaves import Dirichlet, Leaves, NormalInverseGamma
from gambench.averaging.mixture import Mixture, pool, weigh
from gambench.averaging.quantiles import central_intervals
from gambench.averaging.rules import GreedyMatch, Tree, list_rules
from gambench.core.links import class_scores
from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.errors import InputError
from gambench.estimators.base import TabularEstimator
from gambench.estimators.parameters import parameters
from gambench.estimators.settings import check_settings, number, one_of, whole
from gambench.estimators.targets import Classifier, Regressor

_MOST_BLOCKS_AT_ONCE = 8  # Each holds about 20 MB.
_EXACT_WORK = 2e7  # About a second; enough for ten binary columns.
_LEAST_NOISE = 1e-6
_RULES = {
    "method": one_of("auto", "exact", "sampled"),
    "n_trees": whole(1, 100_000),
    "n_runs": whole(1, 10_000),
    "max_depth": whole(1, 100),
    "max_bins": whole(2, 1024),
    "split_prior": number(lambda v: 1e-6 <= v <= 0.999, "from 1e-06 to 0.999"),
    "depth_decay": number(lambda v: 0 <= v <= 10, "from 0 to 10"),
    "level": number(lambda v: 0 <= v <= 0.9999, "from 0 to 0.9999"),
    "count": whole(1, 50),
}


@parameters
class _BayesianTrees(TabularEstimator):
    """The classifier and regressor of Bayesian trees.

    Each tree counts by its posterior probability. Relative weights get a mean of 1. No rows are
    held out, so `groups` and `X_val` are not used. The model is not additive.

    A node picks evenly among its columns, then among their cuts: a round threshold, with missing
    values to either side or alone, or one category against the rest. Class leaves are Dirichlet,
    worth one row a class. Numeric leaves are normal-inverse-gamma, with a variance worth four rows.
    A value that training never met goes down both branches. Rows count as independent, so with
    several rows a patient the trees are too sure of themselves.

    Parameters
    ----------
    method : "auto", "exact" or "sampled"
        "exact" sums over every tree, and refuses a table with too many: it reaches about ten
        binary columns. "sampled" estimates that sum. "auto" is exact where it can be.
    n_trees : int
        The trees drawn in each run of the sampler. A run weighs them, their prunings and their
        recombinations by the posterior, and tends to the exact sum as this grows.
    n_runs : int
        Independent runs, which count equally. On a large table no run comes near the exact sum,
        so the result is an ensemble of probable trees and not the posterior itself.
    split_prior : float
        The prior splits a node at depth d with probability `split_prior / (1 + d) ** depth_decay`.
    depth_decay : float
        How fast that probability falls with depth.
    max_depth : int
        The greatest depth of a tree.
    max_bins : int
        The most bins, or categories, that a column is cut into.

    Attributes
    ----------
    method_ : "exact" or "sampled"
        How the sum was taken.
    run_log_evidence_ : ndarray
        Each run's estimate. If they differ by more than about 1, the runs have not converged.
    leaves_ : Dirichlet or NormalInverseGamma
        The prior of a leaf, which is set from the training rows.
    """

    method: str = "auto"
    n_trees: int = 8
    n_runs: int = 16
    split_prior: float = 0.95
    depth_decay: float = 0.5
    max_depth: int = 24
    max_bins: int = 32

    leaves_: Leaves = field(init=False)

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        check_settings(self.get_params(), _RULES)
        rows = rows.merging_copies()
        threads = min(self._threads(), self.n_runs)
        n_sums = len(self.classes_) if rows.has_classes else 3
        per_row = 90 * rows.X.shape[1] + 24 * n_sums + 80 * threads * min(self.n_trees, 1000)
        require_memory(
            len(rows) * per_row,
            f"Growing trees on {len(rows):,} rows",
            "Use fewer rows, or lower n_trees or n_jobs.",
        )
        relative = rows.weight / rows.weight.max()
        weight = rows.weight if rows.counted else relative / relative.mean()
        self.leaves_ = self._leaf_prior(rows.y, weight)
        self.cuts_ = Cuts(self.schema_, rows, self.max_bins, self.min_count)
        prior = growth.StructurePrior(self.split_prior, self.depth_decay, self.max_depth)
        sums = self.leaves_.row_sums(rows.y, weight)
        grower = growth.Grower(self.cuts_, rows.X, sums, prior, self.leaves_)

        greedy, _ = grower.grow(partial(growth.greedy_split, self.leaves_))
        if isinstance(self.leaves_, NormalInverseGamma):
            self.leaves_ = _with_noise_of(greedy, self.leaves_)
        self.greedy_ = best_trees(greedy, self.leaves_, 1)[0][1]
        runs = self._exact(grower) or Parallel(threads, require="sharedmem")(
            delayed(self._sampled)(grower, rng) for rng in self._rng().spawn(self.n_runs)
        )
        self.mixture_ = pool([mixture for mixture, _ in runs])
        self.run_log_evidence_ = np.array([log_evidence for _, log_evidence in runs])

    def _leaf_prior(self, y: np.ndarray, weight: np.ndarray) -> Leaves:
        if is_classifier(self):
            counts = np.bincount(y, weight) + 1
            return Dirichlet(len(counts) * counts / counts.sum())
        unit = np.abs(y).max() or 1.0  # So that squares stay finite.
        centre = np.average(y / unit, weights=weight)
        deviation = np.sqrt(np.average((y / unit - centre) ** 2, weights=weight))
        return NormalInverseGamma(centre * unit, max(deviation, 1e-15) * unit, noise=1.0)

    def _exact(self, grower: growth.Grower) -> list[tuple[Mixture, float]] | None:
        self.method_ = "sampled"
        if self.method == "sampled":
            return None
        try:
            graph, log_weight = grower.grow(growth.every_split, most_work=_EXACT_WORK)
        except growth.TooLargeError:
            if self.method == "auto":
                return None
            raise InputError(
                f"With {len(self.cuts_):,} possible cuts there are too many trees for "
                "method='exact'. Lower max_depth or max_bins, drop columns, or use method='auto'."
            ) from None
        self.method_ = "exact"
        return [weigh(graph, log_weight, self.leaves_)]

    def _sampled(self, grower: growth.Grower, rng: np.random.Generator) -> tuple[Mixture, float]:
        grown = grower.grow(partial(growth.sampled_splits, self.leaves_, rng), self.n_trees)
        mixture, log_evidence = weigh(*grown, self.leaves_)
        return mixture.without_rare_splits(1e-3 / self.n_trees), log_evidence

    def _scores(self, X: np.ndarray) -> np.ndarray:
        mean = self.mixture_.mean(self.cuts_, X, self.leaves_)
        return class_scores(np.log(mean)) if is_classifier(self) else mean

    def predict_interval(self, X: object, level: float = 0.9) -> np.ndarray:
        """Central intervals: for a new value of the target, or for the probability of each class.

        Parameters
        ----------
        X : frame, array or list of rows
            As for `predict`.
        level : float, default=0.9
            The probability that an interval holds.

        Returns
        -------
        ndarray of shape (n_rows, 2), or (n_rows, n_classes, 2) for a classifier
            The lower and upper ends are on the last axis.

        Examples
        --------
        >>> from gambench import BayesianTreesClassifier
        >>> X, y, counts = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1], [20, 20, 20, 20]
        >>> model = BayesianTreesClassifier(weight_meaning="counts").fit(X, y, counts)
        >>> model.predict_interval([[1, 0]])[0, 1].round(1)
        array([0.9, 1. ])
        """
        encoded = self._encode(X)
        check_settings({"level": level}, _RULES)
        cells, cell_of_row = self.cuts_.cells(encoded)
        blocks = Parallel(min(self._threads(), _MOST_BLOCKS_AT_ONCE), require="sharedmem")(
            delayed(central_intervals)(chances, self.leaves_, self.mixture_.graph.sums, level)
            for chances in self.mixture_.leaf_chances(self.cuts_, cells, self.leaves_)
        )
        return np.concatenate(blocks)[cell_of_row]

    def feature_probabilities(self) -> pd.Series:
        """The probability that the tree splits on each column.

        The prior expects splits, so compare a column with the others, and not with 0.

        Returns
        -------
        Series
            By column name.

        Examples
        --------
        >>> from gambench import BayesianTreesClassifier
        >>> X, y, counts = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1], [20, 20, 20, 20]
        >>> model = BayesianTreesClassifier(weight_meaning="counts").fit(X, y, counts)
        >>> model.feature_probabilities().idxmax()
        'x0'
        """
        check_is_fitted(self)
        used = [column.name for column in self.schema_.columns]
        use = pd.Series(self.mixture_.column_use(self.cuts_), used, name="probability")
        return use.reindex(list(self.schema_.names), fill_value=0.0)

    def top_trees(self, count: int = 3) -> list[Tree]:
        """The most probable trees: of all trees if the sum was exact, or else of those found.

        Parameters
        ----------
        count : int, default=3
            How many, up to 50.

        Returns
        -------
        list of Tree
            Best first. Print one to see its rules.

        Examples
        --------
        >>> from gambench import BayesianTreesClassifier
        >>> X, y, counts = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1], [20, 20, 20, 20]
        >>> model = BayesianTreesClassifier(weight_meaning="counts").fit(X, y, counts)
        >>> model.top_trees(1)[0].rules["rule"].tolist()
        ['x0 < 0.5', 'x0 >= 0.5']
        """
        check_is_fitted(self)
        check_settings({"count": count}, _RULES)
        return [self._in_words(*found) for found in self._best(count)]

    def compare_with_greedy(self, X: object) -> GreedyMatch:
        """How near the greedy tree comes to the most probable one.

        The greedy tree takes the cut that removes most entropy (or variance) at each node, and is
        then pruned to its most probable size.

        Parameters
        ----------
        X : frame, array or list of rows
            The rows on which to compare their predictions.

        Returns
        -------
        GreedyMatch

        Examples
        --------
        >>> from gambench import BayesianTreesClassifier
        >>> X, y, counts = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1], [20, 20, 20, 20]
        >>> model = BayesianTreesClassifier(weight_meaning="counts").fit(X, y, counts)
        >>> model.compare_with_greedy(X).shared_rules
        1.0
        """
        encoded = self._encode(X)
        pair = best_trees(self.greedy_, self.leaves_, 1)[0], self._best(1)[0]
        ours, theirs = (Mixture.of_tree(t).mean(self.cuts_, encoded, self.leaves_) for _, t in pair)
        rules = [set(map(frozenset, leaf_paths(tree).values())) for _, tree in pair]
        return GreedyMatch(
            greedy=self._in_words(*pair[0]),
            best=self._in_words(*pair[1]),
            log_odds=pair[1][0] - pair[0][0],
            shared_rules=len(rules[0] & rules[1]) / len(rules[1]),
            mean_gap=float(np.abs(ours - theirs).max(axis=1).mean()),
        )

    def _best(self, count: int) -> list[tuple[float, Graph]]:
        # The greedy tree goes first, so that it wins a tie.
        return best_trees(join([self.greedy_, self.mixture_.graph]), self.leaves_, count)

    def _in_words(self, log_joint: float, tree: Graph) -> Tree:
        rules = list_rules(tree, self.schema_, self.cuts_, self.leaves_, self._classes())
        if self.method_ != "exact":
            return Tree(rules, log_joint, None)
        return Tree(rules, log_joint, exp(log_joint - self.run_log_evidence_[0]))


def _with_noise_of(greedy: Graph, leaves: NormalInverseGamma) -> NormalInverseGamma:
    """Centre the prior of the noise on what the pruned greedy tree leaves unexplained."""
    # The noise decides the pruning in its turn, and a few rounds settle the two.
    for _ in range(6):
        tree = best_trees(greedy, leaves, 1)[0][1]
        sums = tree.sums[:, list(leaf_paths(tree))]
        noise = leaves.impurity(sums).sum() / leaves.size(sums).sum()
        leaves = replace(leaves, noise=max(float(noise), _LEAST_NOISE))
    return leaves


class BayesianTreesClassifier(Classifier, _BayesianTrees):
    """An average over decision trees, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gambench import BayesianTreesClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BayesianTreesClassifier(n_runs=2, max_depth=3, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 99, 100]])
    array([0, 1, 2])
    """


class BayesianTreesRegressor(Regressor, _BayesianTrees):
    """An average over decision trees, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from gambench import BayesianTreesRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = BayesianTreesRegressor(n_runs=2, max_depth=3, random_state=0).fit(X, y)
    >>> model.predict_interval(X[:5]).shape
    (5, 2)
    """
