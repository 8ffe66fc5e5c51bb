"""XGBoost: full trees, and stumps, which make an additive model."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xgboost
from sklearn.base import is_classifier

from gambench.additive import Axis
from gambench.additive.rebinning import with_safe_edges
from gambench.additive.tabulate import tabulate
from gambench.core.folds import hold_out
from gambench.core.links import Identity, Logit, Softmax
from gambench.core.rows import Rows
from gambench.estimators.additive import AdditiveEstimator
from gambench.estimators.base import TabularEstimator
from gambench.estimators.baselines.design import TreeDesign
from gambench.estimators.baselines.xgb_device import choose_device, device_of
from gambench.estimators.constraints import directions
from gambench.estimators.parameters import parameters
from gambench.estimators.settings import check_settings, one_of
from gambench.estimators.targets import Classifier, Regressor

_OBJECTIVES = {
    Identity(): "reg:squarederror",
    Logit(): "binary:logistic",
    Softmax(): "multi:softprob",
}


@parameters
class _Boosting(TabularEstimator):
    """What trees and stumps share.

    The defaults are the NODE-GAM paper's. Training stops on a fifth of the rows, or on `X_val`.

    Parameters
    ----------
    n_estimators : int
        The most rounds of boosting.
    early_stopping_rounds : int
        Training stops after so many rounds without a lower validation error.
    learning_rate : float or None
        The share of each tree that is added. None is 0.1 for classes and 1 for a quantity.
    reg_lambda : float
        The penalty on the squares of the leaves' values.
    tree_method : "auto", "exact" or "hist"
        How splits are found. "auto" is "exact" on the CPU and "hist" on a GPU.
    monotone_constraints : dict or None
        +1 or -1 by column name or position: the score only rises, or only falls, with that column.
        Not for categories, nor for more than two classes.
    device : str
        "cpu", "cuda", "cuda:1" and so on, or "auto" for a GPU where one works. A named GPU that
        does not work is an error. The fitted model is always on the CPU.

    Attributes
    ----------
    booster_ : xgboost.Booster
        The trees up to the best round, on each number's rank and an indicator for each category.
    """

    n_estimators: int = 50_000
    early_stopping_rounds: int = 50
    learning_rate: float | None = None
    reg_lambda: float = 0.0
    tree_method: str = "auto"
    monotone_constraints: Mapping[str | int, int] | None = None
    device: str = "auto"
    max_depth = 1

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        rng = self._rng()
        self.design_ = TreeDesign(self.schema_, rows)
        parameters = self._parameters(seed=int(rng.integers(2**31)))
        # XGBoost works in float32 and ignores gains under a fixed size, so targets are rescaled.
        self.centre_ = 0.0 if rows.has_classes else float(rows.y.mean())
        self.unit_ = 1.0 if rows.has_classes else float(rows.y.std()) or 1.0
        if validation is None:
            rows, validation = hold_out(rows, rng)
        booster = xgboost.train(
            parameters,
            self._matrix(rows),
            self.n_estimators,
            evals=[(self._matrix(validation), "validation")],
            early_stopping_rounds=self.early_stopping_rounds,
            verbose_eval=False,
        )
        self.device_ = device_of(booster)
        self.booster_ = booster[: booster.best_iteration + 1]
        self.booster_.set_param({"device": "cpu"})

    def _parameters(self, seed: int) -> dict[str, Any]:
        check_settings(vars(self), {"tree_method": one_of("auto", "exact", "hist")})
        device = choose_device(self.device, self.tree_method)
        usual_method = "exact" if device == "cpu" else "hist"
        usual_rate = 0.1 if is_classifier(self) else 1.0
        parameters = {
            "objective": _OBJECTIVES[self.loss_.link],
            "max_depth": self.max_depth,
            "learning_rate": usual_rate if self.learning_rate is None else self.learning_rate,
            "reg_lambda": self.reg_lambda,
            "tree_method": usual_method if self.tree_method == "auto" else self.tree_method,
            "device": device,
            "nthread": self._threads(),
            "seed": seed,
        }
        if self.n_outputs_ > 1:
            parameters["num_class"] = self.n_outputs_
        if (signs := directions(self.monotone_constraints, self.schema_, self.n_outputs_)).any():
            parameters["monotone_constraints"] = tuple(signs[self.design_.sources].tolist())
        return parameters

    def _matrix(self, rows: Rows) -> xgboost.DMatrix:
        label = (rows.y - self.centre_) / self.unit_
        weight = rows.weight / rows.weight.mean()
        return xgboost.DMatrix(self.design_(rows.X), label, weight=weight, nthread=self._threads())

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._margins(X)

    def _margins(self, X: np.ndarray) -> np.ndarray:
        margins = self.booster_.inplace_predict(self.design_(X), predict_type="margin")
        margins = margins.astype(np.float64).reshape(len(X), self.n_outputs_)
        return margins * self.unit_ + self.centre_


@parameters
class _XGB(_Boosting):
    """The classifier and regressor of full trees.

    Parameters
    ----------
    max_depth : int
        The greatest depth of a tree.
    """

    max_depth: int = 3


class _XGBStumps(AdditiveEstimator, _Boosting):
    """The classifier and regressor of stumps, which predict from their tables."""

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        super()._fit(rows, validation)
        link, axes = self.loss_.link, self._split_axes()
        table = tabulate(self._margins, self.schema_, link, self._classes(), rows, axes=axes)
        # The tables are the model from here on; what is left is the booster's float32 rounding.
        self.additive_ = with_safe_edges(replace(table, max_error=0.0), rows, self.min_count)

    def _split_axes(self) -> list[Axis]:
        """Each number's axis, cut only where a stump splits it."""
        trees = json.loads(self.booster_.save_raw("json"))["learner"]["gradient_booster"]["model"]
        stumps = [tree for tree in trees["trees"] if tree["left_children"][0] != -1]
        columns = self.design_.sources[[stump["split_indices"][0] for stump in stumps]]
        # Ranks below the threshold go left, so the last of them gives the edge.
        cuts = np.ceil([stump["split_conditions"][0] for stump in stumps]) - 1
        axes = []
        for axis in self.design_.axes:
            if axis.edges is None:
                n_categories = len(self.schema_.columns[axis.column].categories)
                axes.append(Axis(axis.column, groups=np.arange(n_categories)))
            else:
                used = np.isin(np.arange(len(axis.edges)), cuts[columns == axis.column])
                axes.append(Axis(axis.column, edges=axis.edges[used]))
        return axes


class XGBClassifier(Classifier, _XGB):
    """XGBoost's boosted trees, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gambench.estimators.baselines.xgb import XGBClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = XGBClassifier(n_estimators=9, device="cpu", random_state=0).fit(X, y)
    >>> model.predict(X[[0, 99, 100]])
    array([0, 1, 2])
    """


class XGBRegressor(Regressor, _XGB):
    """XGBoost's boosted trees, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from gambench.estimators.baselines.xgb import XGBRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = XGBRegressor(n_estimators=9, device="cpu", random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.3
    True
    """


class XGBStumpsClassifier(Classifier, _XGBStumps):
    """Boosted trees of depth one, which make an additive model, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gambench.estimators.baselines.xgb import XGBStumpsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = XGBStumpsClassifier(n_estimators=50, device="cpu", random_state=0).fit(X, y)
    >>> model.predict(X[[0, 99, 100]])
    array([0, 1, 2])
    """


class XGBStumpsRegressor(Regressor, _XGBStumps):
    """Boosted trees of depth one, which make an additive model, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from gambench.estimators.baselines.xgb import XGBStumpsRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = XGBStumpsRegressor(n_estimators=50, device="cpu", random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.3
    True
    """
