"""scikit-learn's random forest."""

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from gambench.core.links import class_scores
from gambench.core.rows import Rows
from gambench.estimators.base import TabularEstimator
from gambench.estimators.baselines.design import TreeDesign
from gambench.estimators.parameters import parameters
from gambench.estimators.targets import Classifier, Regressor

_LEAST_PROBABILITY = 1e-6  # A unanimous vote still needs finite log-odds.


@parameters
class _Forest(TabularEstimator):
    """The forest's classifier and regressor.

    The defaults are scikit-learn's, as in the NODE-GAM paper.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_depth : int or None
        The greatest depth of a tree. None sets no limit.
    min_samples_leaf : int
        The fewest rows in a leaf.

    Attributes
    ----------
    model_ : RandomForestClassifier or RandomForestRegressor
        The forest, on each number's rank and an indicator for each category.
    """

    n_estimators: int = 100
    max_depth: int | None = None
    min_samples_leaf: int = 1

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        self.design_ = TreeDesign(self.schema_, rows)
        family = RandomForestClassifier if rows.has_classes else RandomForestRegressor
        self.model_ = family(
            self.n_estimators,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            n_jobs=self._threads(),
            random_state=self.random_state,
        ).fit(self.design_(rows.X), rows.y, sample_weight=rows.weight)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        if not len(X):
            return np.empty((0, self.n_outputs_))
        if not is_classifier(self):
            return self.model_.predict(self.design_(X))[:, None]
        logs = np.log(self.model_.predict_proba(self.design_(X)).clip(_LEAST_PROBABILITY))
        return class_scores(logs)


class ForestClassifier(Classifier, _Forest):
    """A random forest, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gambench.estimators.baselines.forest import ForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ForestClassifier(n_estimators=10, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 99, 100]])
    array([0, 1, 2])
    """


class ForestRegressor(Regressor, _Forest):
    """A random forest, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from gambench.estimators.baselines.forest import ForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ForestRegressor(n_estimators=10, random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.3
    True
    """
