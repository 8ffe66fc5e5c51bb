"""One decision tree, of a size chosen by cross-validation."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gambench.core.folds import assign_folds
from gambench.core.links import class_scores
from gambench.core.rows import Rows
from gambench.estimators.base import TabularEstimator
from gambench.estimators.baselines.design import TreeDesign
from gambench.estimators.targets import Classifier, Regressor

_FOLDS = 3
_LEAF_SIZES = (1, 5, 20, 80)
_LEAF_COUNTS = np.unique(np.geomspace(2, 4096, 18).round().astype(int)).tolist()


class _CART(TabularEstimator):
    """The CART classifier and regressor.

    It is scikit-learn's entropy (or variance) tree. Three folds of the training rows choose the
    number of leaves and their least size, by log-loss (or squared error). Each leaf counts one more
    row of every class, since a probability of 0 would be an unfair handicap.

    Attributes
    ----------
    model_ : DecisionTreeClassifier or DecisionTreeRegressor
        The tree, on each number's rank and an indicator for each category.
    settings_ : dict
        The chosen `min_samples_leaf` and `max_leaf_nodes`.
    """

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        self.design_ = TreeDesign(self.schema_, rows)
        fold = assign_folds(rows, _FOLDS, self._rng())
        rows = Rows(self.design_(rows.X), rows.y, rows.weight / rows.weight.mean())
        folds = [(rows.take(fold != k), rows.take(fold == k)) for k in np.unique(fold)]
        _, size, count = min(tried for size in _LEAF_SIZES for tried in self._search(folds, size))
        self.settings_ = {"min_samples_leaf": size, "max_leaf_nodes": count}
        self.model_, self.values_ = self._tree(rows, size, count)

    def _search(
        self, folds: list[tuple[Rows, Rows]], size: int
    ) -> Iterator[tuple[float, int, int]]:
        """More and more leaves, until two counts in a row fail to lower the loss."""
        losses = []
        for count in _LEAF_COUNTS:
            losses.append(sum(self._loss(train, held, size, count) for train, held in folds))
            yield losses[-1], size, count
            if np.argmin(losses) < len(losses) - 2:
                return

    def _loss(self, train: Rows, held: Rows, size: int, count: int) -> float:
        tree, values = self._tree(train, size, count)
        leaf = tree.apply(held.X)
        if not held.has_classes:
            return held.weight @ (values[leaf, 0] - held.y) ** 2
        return -held.weight @ values[leaf, held.y]

    def _tree(
        self, rows: Rows, size: int, count: int
    ) -> tuple[DecisionTreeClassifier | DecisionTreeRegressor, np.ndarray]:
        """The tree, and each node's mean or log-probabilities."""
        classes = self._classes()
        tree = DecisionTreeRegressor() if classes is None else DecisionTreeClassifier()
        tree.set_params(
            criterion="squared_error" if classes is None else "entropy",
            min_samples_leaf=size,
            max_leaf_nodes=count,
            random_state=self.random_state,
        ).fit(rows.X, rows.y, sample_weight=rows.weight)
        if classes is None:
            return tree, tree.tree_.value[:, 0]
        counts = np.ones((tree.tree_.node_count, len(classes)))
        np.add.at(counts, (tree.apply(rows.X), rows.y), rows.weight)
        return tree, np.log(counts / counts.sum(axis=1, keepdims=True))

    def _scores(self, X: np.ndarray) -> np.ndarray:
        values = self.values_[self.model_.apply(self.design_(X)) if len(X) else []]
        return class_scores(values) if is_classifier(self) else values


class CARTClassifier(Classifier, _CART):
    """One decision tree of a tuned size, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gambench.estimators.baselines.cart import CARTClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CARTClassifier(random_state=0).fit(X, y)
    >>> model.predict(X[[0, 99, 100]])
    array([0, 1, 2])
    """


class CARTRegressor(Regressor, _CART):
    """One decision tree of a tuned size, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from gambench.estimators.baselines.cart import CARTRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = CARTRegressor(random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.3
    True
    """
