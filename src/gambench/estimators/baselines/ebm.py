"""InterpretML's explainable boosting machine."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.base import is_classifier

from gambench.additive import AdditiveModel, Axis, Term
from gambench.additive.rebinning import with_safe_edges
from gambench.additive.term import count_rows
from gambench.core.folds import validation_mask
from gambench.core.memory import require_memory
from gambench.core.rows import Rows
from gambench.estimators.additive import AdditiveEstimator
from gambench.estimators.base import TABLE_OPTIONS
from gambench.estimators.constraints import directions
from gambench.estimators.parameters import parameters
from gambench.estimators.targets import Classifier, Regressor


@parameters
class _EBM(AdditiveEstimator):
    """The EBM classifier and regressor.

    A setting left at None has the library's default. Predictions come from the library's tables,
    with round edges and no bin for one person. Their `spread` is the standard deviation over the
    outer bags. They are not purified; `gambench.additive.purify.purify` does that.

    Parameters
    ----------
    interactions : int, float, str or None
        The number of pairs, or a multiple of the number of columns such as "3x". The library's
        default has pairs: use 0 for a plain GAM.
    outer_bags : int or None
        The number of models that are averaged, each with its own validation rows.
    inner_bags : int or None
        The number of resamples that each boosting step averages.
    max_rounds : int or None
        The most rounds of boosting.
    early_stopping_rounds : int or None
        A bag stops after so many rounds without a lower validation error.
    smoothing_rounds : int or None
        The first rounds of the main effects, which take random cuts.
    interaction_smoothing_rounds : int or None
        The same for pairs.
    greedy_ratio : float or None
        Greedy steps, which go to the term that gains most, for each step that takes terms in turn.
    max_leaves : int or None
        The most leaves of a tree.
    learning_rate : float or None
        The share of each tree that is added.
    max_bins : int or None
        The most bins of a main effect.
    min_samples_leaf : int or None
        The fewest rows in a leaf.
    validation_size : float or None
        The share of the rows that each bag leaves out or, from 1 on, their number. With `X_val`,
        the bags still leave them out, and stop on `X_val`.
    monotone_constraints : dict or None
        +1 or -1 by column name or position: the score only rises, or only falls, with that column.
        Not for categories, nor for more than two classes.

    Attributes
    ----------
    ebm_ : ExplainableBoostingClassifier or ExplainableBoostingRegressor
        The library's fitted model.
    """

    interactions: int | float | str | None = None
    outer_bags: int | None = None
    inner_bags: int | None = None
    max_rounds: int | None = None
    early_stopping_rounds: int | None = None
    smoothing_rounds: int | None = None
    interaction_smoothing_rounds: int | None = None
    greedy_ratio: float | None = None
    max_leaves: int | None = None
    learning_rate: float | None = None
    max_bins: int | None = None
    min_samples_leaf: int | None = None
    validation_size: float | None = None
    monotone_constraints: Mapping[str | int, int] | None = None

    def _fit(self, rows: Rows, validation: Rows | None) -> None:
        require_memory(24 * rows.X.size, f"An EBM on {len(rows):,} rows", "Use fewer rows.")
        rng = self._rng()
        self.ebm_ = self._build(seed=int(rng.integers(2**31)))
        bags = self._bags(rows, validation, rng)
        both = [rows] if validation is None else [rows, validation]
        weight = np.concatenate([part.weight / part.weight.mean() for part in both])
        with warnings.catch_warnings():
            # These concern the library's own plots, which are not used here.
            warnings.filterwarnings("ignore", "Missing values detected|For multiclass we cannot")
            self.ebm_.fit(
                self._frame(np.concatenate([part.X for part in both])),
                np.concatenate([part.y for part in both]),
                sample_weight=None if (weight == 1).all() else weight,
                bags=bags,
            )
        self.additive_ = with_safe_edges(self._export(rows), rows, self.min_count)

    def _build(self, seed: int) -> Any:
        settings = self.get_params() | {"n_jobs": self._threads(), "random_state": seed}
        signs = directions(self.monotone_constraints, self.schema_, self.n_outputs_)
        settings["monotone_constraints"] = signs.tolist() if signs.any() else None
        given = {k: v for k, v in settings.items() if v is not None and k not in TABLE_OPTIONS}
        kinds = ["nominal" if c.categories else "continuous" for c in self.schema_.columns]
        if is_classifier(self):
            return ExplainableBoostingClassifier(feature_types=kinds or None, **given)
        return ExplainableBoostingRegressor(feature_types=kinds or None, **given)

    def _bags(
        self, rows: Rows, validation: Rows | None, rng: np.random.Generator
    ) -> np.ndarray | None:
        """`(n_rows, outer_bags)`: 1 trains, -1 validates, 0 is left out. None lets EBM choose."""
        size, count = self.ebm_.validation_size, self.ebm_.outer_bags
        if validation is None and not (size and (rows.groups is not None or rows.shares_cases)):
            return None
        # The library takes a size from 1 on as a number of rows.
        share = size if size < 1 else min(size, len(rows) - 1) / len(rows)
        held = np.transpose([validation_mask(rows, share, rng) for _ in range(count)])
        if validation is None:
            return np.where(held, -1, 1).astype(np.int8)
        # Each bag still leaves rows out: otherwise all bags would be the same model.
        trains = ~held if count > 1 else np.ones_like(held)
        return np.vstack([trains, np.full((len(validation), count), -1)]).astype(np.int8)

    def _frame(self, X: np.ndarray) -> pd.DataFrame:
        """Categories go in as their codes in text; the last stands for any unseen one."""
        columns: dict[str, Any] = {}
        for position, column in enumerate(self.schema_.columns):
            values: Any = np.ascontiguousarray(X[:, position])
            if n_codes := len(column.categories):
                codes = np.nan_to_num(np.where(values < 0, n_codes, values), nan=-1).astype(int)
                names = pd.Index(np.arange(n_codes + 1).astype(str), dtype=object)
                values = pd.Categorical.from_codes(codes, names).remove_unused_categories()
            columns[f"x{position}"] = values
        return pd.DataFrame(columns or {"constant": np.zeros(len(X))})

    def _export(self, rows: Rows) -> AdditiveModel:
        """The library's own tables. They are not purified, which would change unseen values."""
        terms = []
        for index, columns in enumerate(self.ebm_.term_features_ if self.schema_.columns else ()):
            axes, bins = zip(*(self._axis(column, len(columns)) for column in columns), strict=True)
            shape = (*map(len, bins), self.n_outputs_)
            scores = self.ebm_.term_scores_[index][np.ix_(*bins)].reshape(shape)
            spread = self.ebm_.standard_deviations_[index][np.ix_(*bins)].reshape(shape)
            slots = [axis.slots(rows.X[:, axis.column]) for axis in axes]
            counts = count_rows(axes, slots, rows.weight)
            terms.append(Term(axes, scores, counts, spread if self.ebm_.outer_bags > 1 else None))
        return AdditiveModel(
            self.schema_, self.loss_.link, self._classes(), self.ebm_.intercept_, terms
        )

    def _axis(self, position: int, order: int) -> tuple[Axis, np.ndarray]:
        """An axis of a main effect (order 1) or a pair, and the library's bin for each slot."""
        levels = self.ebm_.bins_[position]
        own = levels[min(order, len(levels)) - 1]
        if categories := self.schema_.columns[position].categories:
            codes = np.arange(len(categories))
            return Axis(position, groups=codes), np.array([*(own[str(c)] for c in codes), 0])
        # The library cuts pairs afresh; a main effect takes those edges too, so that they nest.
        edges = own if order == 2 else np.unique(np.concatenate(levels))
        bins = np.concatenate([[1], 1 + own.searchsorted(edges, side="right"), [0]])
        return Axis(position, edges=edges), bins


class EBMClassifier(Classifier, _EBM):
    """InterpretML's explainable boosting machine, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gambench.estimators.baselines.ebm import EBMClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = EBMClassifier(interactions=0, outer_bags=1, max_rounds=99, n_jobs=1).fit(X, y)
    >>> model.predict(X[[0, 99, 100]])
    array([0, 1, 2])
    """


class EBMRegressor(Regressor, _EBM):
    """InterpretML's explainable boosting machine, for a quantity.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from gambench.estimators.baselines.ebm import EBMRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = EBMRegressor(interactions=0, outer_bags=1, max_rounds=99, n_jobs=1).fit(X, y)
    >>> model.score(X, y) > 0.3
    True
    """
