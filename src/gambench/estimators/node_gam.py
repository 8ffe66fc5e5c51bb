"""NODE-GAM and NODE-GA2M (Chang et al., 2022)."""

from dataclasses import field
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from gambench.core.schema import Schema, as_frame
from gambench.core.training_data import TrainingData
from gambench.errors import InputError
from gambench.estimators.additive import TabulatedEstimator
from gambench.estimators.constraints import chosen_pairs
from gambench.estimators.node import TreeEstimator
from gambench.estimators.parameters import parameters
from gambench.estimators.pretraining import Pretraining
from gambench.estimators.settings import python_settings
from gambench.estimators.targets import Classifier, Regressor
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.pretraining import fine_tune
from gambench.nn.solvers.trees import fit_node_gam

_ANNEAL_STEPS, _FROZEN_STEPS, _FINE_TUNING_RATE = 2000, 500, 5e-4


@parameters
class _NodeGAM(TabulatedEstimator, TreeEstimator):
    """What the classifier and the regressor share.

    Layers of differentiable oblivious trees, each of which learns to read one column or two. The
    defaults are those of the authors' package. The network predicts, and `to_additive()` is an
    approximation of it, coarsest in pairs, whose `max_error` says how close it is.

    Parameters
    ----------
    interactions : "auto" or 0
        "auto" is NODE-GA2M, in which each tree chooses its own pair of columns. 0 is NODE-GAM.
    attention_dim : int
        The width of the attention between layers. 0 is none.
    anneal_steps : int or None
        The steps until each tree's choice of columns is final. None is 2,000, or half of
        `max_steps` if that is less.
    frozen_steps : int or None
        After `pretrain`: the steps in which only the head learns, which count towards `max_steps`.
        None is 500, or half of `max_steps` if that is less.
    fine_tuning_rate : float or None
        After `pretrain`: the learning rate of `fit`, while `learning_rate` is that of `pretrain`.
        None is 0.0005.

    Attributes
    ----------
    network_ : gambench.nn.node.NodeGAM
        The trained torch module, whose inputs are the columns' normal scores.

    References
    ----------
    Chang, Caruana and Goldenberg (2022). NODE-GAM: Neural Generalized Additive Model for
    Interpretable Deep Learning.
    """

    interactions: str | int = "auto"
    attention_dim: int = 0
    warmup_steps: int = 100
    anneal_steps: int | None = None
    decay_steps: int = 600
    frozen_steps: int | None = None
    fine_tuning_rate: float | None = None

    # No trailing underscore, since scikit-learn would then take the estimator for fitted.
    _pretraining: Pretraining | None = field(default=None, init=False)

    def pretrain(self, X: Any, *, groups: Any = None) -> Self:
        """Train the trees on rows without labels, by reconstructing masked inputs.

        It needs `interactions=0` and a linear head. Every later `fit` fine-tunes a copy of the
        trees on the same columns, and then predicts from its tables. `pickle` and `copy.copy` keep
        the pre-training. `clone`, and so a search or a cross-validation, drops it.

        Of 15% of each row's inputs, nine in ten are set to zero, and a head learns to reconstruct
        them. Between fits, `set_params` may change the schedule and the regularisers, but not the
        sizes. A pickle holds up to 4,096 values of each column, sorted apart, and no row.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Include the labelled rows, since this fixes the categories and the ranges.
        groups : array-like of shape (n_rows,), optional
            Rows that share a value stay on one side of the split that decides when to stop.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = NodeGAMRegressor(interactions=0, n_trees=8, max_steps=20, random_state=0)
        >>> model.pretrain(X).fit(X[:50], y[:50]).predict(X).shape
        (442,)
        """
        with python_settings(self):
            settings = self._settings(pretrained=True)
        self._pretraining = Pretraining(settings).fit(X, np.zeros(len(as_frame(X))), groups=groups)
        return self

    def _settings(self, pretrained: bool = False) -> dict[str, Any]:
        given = super()._settings()
        # A short fit must still have time to train the trees on their final features.
        half = given["max_steps"] // 2
        defaults = {"anneal_steps": min(_ANNEAL_STEPS, half)}
        tuning = {"frozen_steps": min(_FROZEN_STEPS, half), "fine_tuning_rate": _FINE_TUNING_RATE}
        if pretrained or self._pretraining:
            if not isinstance(self.interactions, Integral) or self.interactions:
                raise InputError("Pre-training is for a GAM without pairs. Pass interactions=0.")
            if given["head"] == "mean":
                raise InputError(
                    "Pre-training needs a head that can be trained. Pass head='linear'."
                )
            defaults |= tuning
        elif idle := sorted(name for name in tuning if given[name] is not None):
            raise InputError(
                f"Only a pre-trained model uses {', '.join(idle)}. Call pretrain before fit. "
                "A clone, such as a search or a cross-validation makes, is not pre-trained."
            )
        return given | {name: value for name, value in defaults.items() if given[name] is None}

    def _schema_of(self, frame: pd.DataFrame, y: np.ndarray, repeats: np.ndarray | None) -> Schema:
        if self._pretraining:
            return self._pretraining.schema_for(frame)
        return super()._schema_of(frame, y, repeats)

    def _encode_training(self, frame: pd.DataFrame) -> np.ndarray:
        """A category that pre-training never met stays unseen."""
        return self.schema_.encode(frame) if self._pretraining else super()._encode_training(frame)

    def _solve(self, data: TrainingData, runtime: Runtime) -> None:
        if self._pretraining:
            self._pretraining.check_unchanged(self.settings_)
            self.settings_["anneal_steps"] = 0
            self._model = fine_tune(self._pretraining.trees_, data, self.settings_, runtime)
        else:
            self._model = fit_node_gam(data, self.settings_, runtime, pairs=self._has_pairs())
        self.additive_ = self._model.tables
        self._keep_network(self._model.fitted)

    def _has_pairs(self) -> bool:
        pairs = chosen_pairs(self.interactions, self.schema_)
        if pairs not in ("auto", 0):
            raise InputError(
                "In NODE-GAM each tree chooses its own pair, so interactions must be "
                "'auto' or 0. A count or a list of pairs needs the grid GAM: "
                "GridGAMClassifier or GridGAMRegressor."
            )
        if pairs and self.settings_["depth"] < 2:
            raise InputError("Pairs need depth=2 or more. Raise depth, or pass interactions=0.")
        return bool(pairs)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._model.scores(X, self._threads())


class NodeGAMClassifier(Classifier, _NodeGAM):
    """NODE-GAM or NODE-GA2M, trained as in the paper, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = NodeGAMClassifier(n_trees=8, max_steps=30, random_state=0).fit(X, y)
    >>> model.predict_proba(X).shape
    (150, 3)
    """


class NodeGAMRegressor(Regressor, _NodeGAM):
    """NODE-GAM or NODE-GA2M, trained as in the paper, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = NodeGAMRegressor(interactions=0, n_trees=8, max_steps=30, random_state=0)
    >>> model.fit(X, y).to_additive().contributions(X).shape
    (442, 10)
    """
