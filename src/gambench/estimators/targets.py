"""`Classifier` and `Regressor`: how an estimator reads its target, and predicts in its terms."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from gambench.core.losses import Loss, log_loss, regression_loss
from gambench.errors import InputError
from gambench.estimators.base import TabularEstimator
from gambench.estimators.docstrings import complete_docstring
from gambench.estimators.inputs import checked_target

MOST_CLASSES = 100


class Classifier(ClassifierMixin, TabularEstimator):
    """The base of every estimator of classes.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted. There may be up to 100.
    """

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        complete_docstring(cls)

    def _learn_target(self, y: np.ndarray) -> None:
        self.classes_ = _class_labels(y)
        self.loss_ = log_loss(len(self.classes_))

    def _encode_target(self, y: np.ndarray) -> np.ndarray:
        codes = pd.Index(self.classes_).get_indexer(pd.Index(y))
        if (codes < 0).any():
            raise InputError(f"Label {y[codes < 0].tolist()[0]!r} is not in the training rows.")
        return codes

    def decision_function(self, X: Any) -> np.ndarray:
        """Each row's scores, before the link.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Named columns may come in any order.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            The log-odds of `classes_[1]`, or one score a class where there are more than two.

        Examples
        --------
        >>> from gambench import GridGAMClassifier
        >>> X = np.arange(100).reshape(-1, 1) / 100
        >>> model = GridGAMClassifier(random_state=0).fit(X, np.where(X[:, 0] > 0.5, "yes", "no"))
        >>> model.decision_function([[0.1], [0.9]]) > 0
        array([False,  True])
        """
        return self._decision(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each class.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Named columns may come in any order.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.

        Examples
        --------
        >>> from gambench import GridGAMClassifier
        >>> X = np.arange(100).reshape(-1, 1) / 100
        >>> model = GridGAMClassifier(random_state=0).fit(X, np.where(X[:, 0] > 0.5, "yes", "no"))
        >>> model.predict_proba([[0.9]]).round()
        array([[0., 1.]])
        """
        return self._probabilities(X)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Named columns may come in any order.

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        >>> from gambench import GridGAMClassifier
        >>> X = np.arange(100).reshape(-1, 1) / 100
        >>> model = GridGAMClassifier(random_state=0).fit(X, np.where(X[:, 0] > 0.5, "yes", "no"))
        >>> model.predict([[0.1], [0.9]]).tolist()
        ['no', 'yes']
        """
        scores = self._decision(X)
        return self.loss_.link.predict(scores, self.classes_)


class Regressor(RegressorMixin, TabularEstimator):
    """The base of every estimator of a quantity."""

    # For a subclass that does not make it a parameter.
    loss: str | Loss = "squared_error"

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        complete_docstring(cls)

    def _learn_target(self, y: np.ndarray) -> None:
        self.loss_ = regression_loss(self.loss)

    def _encode_target(self, y: np.ndarray) -> np.ndarray:
        y = _numeric_target(y)
        self.loss_.check_target(y)
        return y

    def predict(self, X: Any) -> np.ndarray:
        """Each row's expected target: its score, through the link of `loss_`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Named columns may come in any order.

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        >>> from gambench import GridGAMRegressor
        >>> X = np.arange(100).reshape(-1, 1) / 100
        >>> GridGAMRegressor(random_state=0).fit(X, 10 * X[:, 0]).predict([[0.5]]).round()
        array([5.])
        """
        scores = self._decision(X)
        return self.loss_.link.inverse(scores)


def _class_labels(y: np.ndarray) -> np.ndarray:
    """The sorted labels of a target that a classifier can learn."""
    if y.dtype.kind == "f" and (y != y.round()).any():
        raise InputError(
            f"Unknown label type: y is continuous (it holds {y[y != y.round()][0]}). "
            "Use a regressor, or turn it into classes."
        )
    try:
        classes = np.unique(y)
    except TypeError as error:
        raise InputError("y mixes text and numbers. Use one kind of label.") from error
    if len(classes) == 1:
        raise InputError(f"y has only one class, {y.tolist()[0]!r}; at least two are needed.")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes and the limit is {MOST_CLASSES}. "
            "If it is a quantity, use a regressor."
        )
    return classes


def _numeric_target(y: np.ndarray) -> np.ndarray:
    if y.dtype.kind in "mM":
        raise InputError("y holds dates or durations. Turn it into numbers of days, say.")
    try:
        return checked_target(y.astype(np.float64), len(y), "y")
    except (ValueError, TypeError) as error:
        raise InputError(f"y must hold numbers ({error}). Use a classifier.") from error
