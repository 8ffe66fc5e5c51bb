"""The federated NAM as a scikit-learn estimator, with every site in this process."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from gambench.core.copies import cases_of_table
from gambench.core.rows import expand_counts
from gambench.core.schema import Schema, has_names
from gambench.errors import IdentifierWarning, InputError
from gambench.estimators.additive import AdditiveEstimator
from gambench.estimators.inputs import checked_inputs, has_validation, per_row, validation_target
from gambench.estimators.parameters import column_name, column_names, parameters
from gambench.estimators.settings import TABLE_RULES, check_settings, whole
from gambench.estimators.targets import Classifier, Regressor
from gambench.federated.coordinator import federate, in_process
from gambench.federated.messages import Declared, FederatedSettings
from gambench.federated.site import Site, SiteRows
from gambench.nn.runtime import cpu_threads

_MOST_SITES = 1000


@parameters
class _FederatedNAM(AdditiveEstimator):
    """The federated classifier and regressor.

    Sites send aggregates and parameters, but no rows. That is no privacy guarantee: there is no
    differential privacy and no secure aggregation. Here all sites run in this process, on the CPU;
    `gambench coordinate` and `gambench join` run the same code across machines.

    Parameters
    ----------
    method : "fedavg", "scaffold" or "shapes"
        With "fedavg" each site trains the shared network in each round, and the parameters are
        averaged by site size. "scaffold" also corrects each site's gradients for its drift from
        the others. With "shapes" each site trains alone, and their shapes are averaged once.
    n_rounds : int
        The most rounds.
    local_steps : int
        The steps that a site takes in a round.
    patience_rounds : int
        Training stops after so many rounds without a lower validation loss. The learning rate
        halves after every three.
    hidden_sizes : sequence of int
        The layers of each column's network.
    output_penalty : float
        The penalty on the mean square of each shape.
    learning_rate : float
        The size of the optimiser's steps.
    batch_size : int
        The number of rows in a step.
    n_sites : int
        Unless `fit` is given `sites`, the rows are dealt at random to so many.
    ranges : dict or None
        Columns whose limits were agreed beforehand, such as `{"age": (18, 100)}`. A site tells
        only their kind and their counts.
    categories : dict or None
        The same for categories, such as `{"ward": ["a", "b"]}`.
    min_count : int
        Of any other column, a site tells only what so many of its rows, or groups, share. A
        smaller site is refused. At least 3.

    Attributes
    ----------
    site_models_ : dict of AdditiveModel
        Each site's own model, before averaging, by the site's label.
    history_ : list of float
        The loss on all sites' validation rows after 0, 1, 2, ... rounds. Empty for "shapes".
    best_round_ : int
        The round that was kept.
    """

    method: str = FederatedSettings.method
    n_rounds: int = FederatedSettings.n_rounds
    local_steps: int = FederatedSettings.local_steps
    patience_rounds: int = FederatedSettings.patience_rounds
    hidden_sizes: Sequence[int] = FederatedSettings.hidden_sizes
    output_penalty: float = FederatedSettings.output_penalty
    learning_rate: float = FederatedSettings.learning_rate
    batch_size: int = FederatedSettings.batch_size
    n_sites: int = 1
    ranges: Mapping[str | int, Sequence[Any]] | None = None
    categories: Mapping[str | int, Sequence[Any]] | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sites: Any = None,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train across the sites.

        Parameters
        ----------
        X : frame, array or list of rows
            The rows of all sites.
        y : array-like of shape (n_rows,)
            The target.
        sample_weight : array-like of shape (n_rows,), optional
            Each row's weight. A row of weight 0 is dropped.
        sites : array-like of shape (n_rows,), optional
            Each row's site. By default the rows are dealt at random to `n_sites`.
        groups : array-like of shape (n_rows,), optional
            Each row's patient, say. A group is never split, and counts once towards `min_count`.
        X_val, y_val : optional
            Rows on which every site validates. By default each holds out a fifth of its own.

        Returns
        -------
        self

        Examples
        --------
        >>> from gambench import FederatedNAMRegressor
        >>> X, y = [[dose] for dose in range(5)] * 20, [0.0, 1.0, 4.0, 9.0, 16.0] * 20
        >>> model = FederatedNAMRegressor(n_rounds=1).fit(X, y, sites=["north", "south"] * 50)
        >>> list(model.site_models_)
        ['north', 'south']
        """
        with self._undone_on_failure():
            self._federate(X, y, sample_weight, sites, groups, X_val, y_val)
        if found := [name for name, why in self.schema_.ignored.items() if "identifier" in why]:
            message = (
                f"Left out, as they look like identifiers or hold only rare values: {found}. If "
                "one is neither, name it in keep_columns."
            )
            warnings.warn(IdentifierWarning(message), stacklevel=2)
        return self

    def _federate(
        self, X: Any, y: Any, sample_weight: Any, sites: Any, groups: Any, X_val: Any, y_val: Any
    ) -> None:
        check_settings(self.get_params(), TABLE_RULES | {"n_sites": whole(1)})
        rng = self._rng()
        seed = self.random_state if isinstance(self.random_state, Integral) else rng.integers(2**32)
        settings = FederatedSettings.among(self.get_params() | {"seed": int(seed)})
        table, labels = self._table(X, y, sample_weight, groups, sites, rng)
        self._learn_target(table.y)
        table = replace(table, y=self._checked(table.y))
        names = list(table.X.columns)
        validation = self._validation_table(X_val, y_val, names)

        codes, distinct = pd.factorize(labels)
        by_name = {str(label): label for label in pd.Index(distinct).tolist()}
        if len(by_name) < len(distinct):
            raise InputError("sites mixes text and numbers. Use one kind of label.")
        if len(by_name) > _MOST_SITES:
            raise InputError(f"There are {len(by_name):,} sites and the limit is {_MOST_SITES:,}.")
        regression = not is_classifier(self)
        members = {
            name: Site(table.take(codes == code), regression, validation, self.min_count)
            for code, name in enumerate(by_name)
        }
        if len(members) > 1:
            for name, site in members.items():
                site.require_enough_rows(name)
        with cpu_threads(self._threads()):
            result = federate(in_process(members), list(members), settings, self._declared(names))

        self.additive_ = replace(result.model, classes=self._classes())
        self.site_models_ = {by_name[name]: model for name, model in result.site_models.items()}
        self.history_, self.best_round_ = list(result.losses), result.kept
        self.schema_, self.device_ = result.model.schema, "cpu"
        self._learn_names(names, has_names(X))

    def _table(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, sites: Any, rng: np.random.Generator
    ) -> tuple[SiteRows, np.ndarray]:
        """The rows that have weight, and each one's site."""
        table = SiteRows(*checked_inputs(X, y, sample_weight, groups))
        n_rows = len(table.y)
        kept = np.flatnonzero(table.weight > 0)
        weight = table.weight[kept]
        if counted := self.weight_meaning == "counts":
            kept, weight = expand_counts(table.weight)
        table = replace(table.take(kept), weight=weight)
        if sites is None:
            units = table.groups
            if units is None and counted:
                units = np.arange(len(kept))
            elif units is None:
                units = cases_of_table(table.X, table.y, classes=is_classifier(self))
            codes, distinct = pd.factorize(units, use_na_sentinel=False)
            return table, rng.permutation(len(distinct))[codes] % self.n_sites
        if isinstance(sites, str):
            raise InputError(f"sites takes a label for each row, such as X.pop({sites!r}).")
        labels = per_row(sites, n_rows, "sites")[kept]
        if missing := int(pd.isna(labels).sum()):
            raise InputError(f"sites is missing in {missing:,} rows. Name a site for every row.")
        return table, labels

    def _checked(self, y: np.ndarray) -> np.ndarray:
        """Sites keep their own labels, but a quantity has to be numbers."""
        encoded = self._encode_target(y)
        return y if is_classifier(self) else encoded

    def _validation_table(self, X_val: Any, y_val: Any, names: Sequence[str]) -> SiteRows | None:
        if not has_validation(X_val, y_val):
            return None
        frame = Schema(tuple(names), (), {}).named(X_val)
        y = self._checked(validation_target(y_val, len(frame)))
        return SiteRows(frame, y, np.ones(len(y)))

    def _declared(self, names: Sequence[str]) -> Declared:
        def by_name(parameter: str) -> dict[str, Sequence[Any]]:
            given = getattr(self, parameter) or {}
            return {column_name(key, names, parameter): value for key, value in given.items()}

        return Declared(
            by_name("ranges"),
            by_name("categories"),
            column_names(self.categorical_features, names, "categorical_features"),
            column_names(self.keep_columns, names, "keep_columns"),
        )


class FederatedNAMClassifier(Classifier, _FederatedNAM):
    """A NAM trained across sites that keep their rows, for classes.

    Examples
    --------
    >>> from gambench import FederatedNAMClassifier
    >>> from gambench.data.synthetic import known_shapes
    >>> X = known_shapes("binary", n_rows=200)
    >>> y, hospital = X.pop("y"), ["north", "south"] * 100
    >>> model = FederatedNAMClassifier(n_rounds=2, random_state=0).fit(X, y, sites=hospital)
    >>> model.site_models_["north"]
    AdditiveModel(logit link, 5 main effects, 0 pairs)
    """


class FederatedNAMRegressor(Regressor, _FederatedNAM):
    """A NAM trained across sites that keep their rows, for a quantity.

    Examples
    --------
    >>> from gambench import FederatedNAMRegressor
    >>> from gambench.data.synthetic import known_shapes
    >>> X = known_shapes("regression", n_rows=200)
    >>> y, hospital = X.pop("y"), ["north", "south"] * 100
    >>> model = FederatedNAMRegressor(n_rounds=2, random_state=0).fit(X, y, sites=hospital)
    >>> model.site_models_["north"]
    AdditiveModel(identity link, 5 main effects, 0 pairs)
    """
