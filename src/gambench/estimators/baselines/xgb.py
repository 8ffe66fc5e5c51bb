"""XGBoost: full trees, and stumps, which make an additive model."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import xgboost

from gambench.additive import Axis
from gambench.additive.rebinning import with_safe_edges
from gambench.additive.tabulate import tabulate
from gambench.core.folds import hold_out
from gambench.core.rows import Rows
from gambench.errors import InputError
from gambench.estimators.additive import AdditiveEstimator
from gambench.estimators.base import Classifier, Regressor, TabularEstimator
from gambench.estimators.baselines.design import TreeDesign
from gambench.estimators.baselines.xgb_device import device_of, gpu_fault
from gambench.estimators.constraints import directions
from gambench.estimators.table_options import TableOptions

_VALIDATION_SHARE = 0.2
_OBJECTIVES = {
    "regression": "reg:squarederror",
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
}


class _Boosting(TabularEstimator):
    max_depth: int
    n_estimators: int
    early_stopping_rounds: int
    learning_rate: float | None
    reg_lambda: float
    tree_method: str
    monotone_constraints: Mapping[str | int, int] | None
    device: str

    def __init__(
        self,
        *,
        n_estimators: int = 50_000,
        early_stopping_rounds: int = 50,
        learning_rate: float | None = None,
        reg_lambda: float = 0.0,
        tree_method: str = "auto",
        monotone_constraints: Mapping[str | int, int] | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        **options: Unpack[TableOptions],
    ) -> None:
        self._store(locals())

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        rng = self._rng()
        self.design_ = TreeDesign(self.schema_, rows)
        parameters = self._parameters(seed=int(rng.integers(2**31)))
        # XGBoost works in float32 and ignores gains under a fixed size, so targets are rescaled.
        regression = self.task_ == "regression"
        self.centre_ = float(rows.y.mean()) if regression else 0.0
        self.unit_ = (float(rows.y.std()) or 1.0) if regression else 1.0
        if validation is None:
            rows, validation = hold_out(rows, _VALIDATION_SHARE, rng)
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
        if self.tree_method not in ("auto", "exact", "hist"):
            raise InputError(f"tree_method is 'auto', 'exact' or 'hist', not {self.tree_method!r}.")
        device = self._resolve_device()
        usual_method = "exact" if device == "cpu" else "hist"
        usual_rate = 1.0 if self.task_ == "regression" else 0.1
        parameters = {
            "objective": _OBJECTIVES[self.task_],
            "max_depth": self.max_depth,
            "learning_rate": usual_rate if self.learning_rate is None else self.learning_rate,
            "reg_lambda": self.reg_lambda,
            "tree_method": usual_method if self.tree_method == "auto" else self.tree_method,
            "device": device,
            "nthread": self._threads(),
            "seed": seed,
        }
        if self.task_ == "multiclass":
            parameters["num_class"] = self.n_outputs_
        if (signs := directions(self.monotone_constraints, self.schema_, self.n_outputs_)).any():
            parameters["monotone_constraints"] = tuple(signs[self.design_.sources].tolist())
        return parameters

    def _resolve_device(self) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise InputError(
                f"device={self.device!r} is not known. Use 'auto', 'cpu', 'cuda' or 'cuda:N'."
            )
        if self.device == "cpu":
            return "cpu"
        if self.device == "auto":
            return "cuda" if self.tree_method != "exact" and not gpu_fault("cuda:0") else "cpu"
        if self.tree_method == "exact":
            raise InputError("tree_method='exact' runs only on the CPU. Use 'hist' on a GPU.")
        if fault := gpu_fault("cuda:0" if self.device == "cuda" else self.device):
            raise InputError(
                f"device={self.device!r} was asked for, but XGBoost cannot use it. {fault} "
                "Use device='auto' to take a GPU only where one works."
            )
        return self.device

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


class _XGB(_Boosting):
    """Boosted trees, by default with the NODE-GAM paper's settings.

    Training stops on a fifth of the rows, or on `X_val`. `learning_rate=None` is 0.1 for classes
    and 1.0 for regression; `tree_method="auto"` is exact on the CPU and `"hist"` on a GPU.
    """

    def __init__(
        self,
        *,
        max_depth: int = 3,
        n_estimators: int = 50_000,
        early_stopping_rounds: int = 50,
        learning_rate: float | None = None,
        reg_lambda: float = 0.0,
        tree_method: str = "auto",
        monotone_constraints: Mapping[str | int, int] | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        **options: Unpack[TableOptions],
    ) -> None:
        self._store(locals())


class _XGBStumps(AdditiveEstimator, _Boosting):
    """Boosted trees of depth one, with the other settings of `XGB`. It predicts from its tables."""

    max_depth = 1

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        super()._fit(rows, validation)
        table = tabulate(
            self._margins,
            self.schema_,
            self.loss_.link,
            self._classes(),
            rows.X,
            rows.weight,
            axes=self._split_axes(),
        )
        # The tables are the model from here on; what is left is the booster's float32 rounding.
        self.additive_ = with_safe_edges(
            replace(table, max_error=0.0), rows.X, **self._bin_options(rows)
        )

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
    __doc__ = _XGB.__doc__


class XGBRegressor(Regressor, _XGB):
    __doc__ = _XGB.__doc__


class XGBStumpsClassifier(Classifier, _XGBStumps):
    __doc__ = _XGBStumps.__doc__


class XGBStumpsRegressor(Regressor, _XGBStumps):
    __doc__ = _XGBStumps.__doc__
