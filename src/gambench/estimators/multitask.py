"""The multitask NAM (Agarwal et al., 2021): related tasks that share their features' networks."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gambench.additive import AdditiveModel
from gambench.core.schema import Schema
from gambench.core.training_data import TrainingData
from gambench.errors import InputError
from gambench.estimators.nam import NAMEstimator
from gambench.estimators.parameters import column_name, parameters
from gambench.estimators.targets import Classifier, Regressor
from gambench.nn.runtime import Runtime
from gambench.nn.solvers.nam import fit_multitask_nam

MOST_TASKS = 100


@parameters
class _MultitaskNAM(NAMEstimator):
    """What the classifier and the regressor share.

    Each column has `n_subnets` networks, and each task its own weighted sum of them and its own
    intercept. Where a row has several targets, give it one line for each, and keep those lines
    together with `groups`.

    Parameters
    ----------
    task_column : str or int
        The column of `X` that says which of 2 to 100 tasks a row is of. It must be set. A row of no
        known task is refused.
    n_subnets : int
        The number of networks of each column.

    Attributes
    ----------
    tasks_ : tuple of str
        The tasks, as text.

    References
    ----------
    Agarwal et al. (2021). Neural Additive Models: Interpretable Machine Learning with Neural Nets.
    """

    task_column: str | int | None = None
    n_subnets: int = 3

    def _schema_of(self, frame: pd.DataFrame, y: np.ndarray, repeats: np.ndarray | None) -> Schema:
        """The task is a category, and the last column in use."""
        if self.task_column is None:
            raise InputError("Set task_column to the column of X that names each row's task.")
        name = column_name(self.task_column, list(frame.columns), "task_column")
        schema = super()._schema_of(frame.astype({name: "category"}), y, repeats)
        columns = sorted(schema.columns, key=lambda column: column.name == name)
        if name in schema.ignored or not 2 <= len(columns[-1].categories) <= MOST_TASKS:
            raise InputError(
                f"task_column {name!r} has {frame[name].nunique():,} distinct values in "
                f"{len(frame):,} rows. It must name from 2 to {MOST_TASKS} tasks of many rows each."
            )
        if columns[-1].pooled or (columns[-1].encode(frame[name]) < 0).any():
            raise InputError(
                f"task_column {name!r} has a task of under min_count={self.min_count} rows, which "
                "the model would name. Leave its rows out, or lower min_count."
            )
        if len(columns) == 1:
            raise InputError(f"X has no column of use besides task_column {name!r}.")
        return replace(schema, columns=tuple(columns))

    def _tasks(self, X: np.ndarray) -> np.ndarray:
        """Each encoded row's position in `tasks_`."""
        if unknown := np.count_nonzero(~(X[:, -1] >= 0)):
            column = self.schema_.columns[-1]
            raise InputError(
                f"In {unknown:,} rows, {column.name!r} is missing or is none of the tasks "
                f"{list(column.categories)}."
            )
        return X[:, -1].astype(np.intp)

    def _solve(self, data: TrainingData, runtime: Runtime) -> None:
        *columns, last = self.schema_.columns
        self.tasks_ = last.categories
        for rows in filter(None, (data.rows, data.validation)):
            # This refuses a row of no known task.
            self._tasks(rows.X)
        ignored = self.schema_.ignored | {last.name: "task"}
        data = replace(data, schema=Schema(self.schema_.names, tuple(columns), ignored))
        models, history = fit_multitask_nam(data, len(self.tasks_), self.settings_, runtime)
        self.additive_by_task_ = dict(zip(self.tasks_, models, strict=True))
        self._keep_history(history)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        tasks, scores = self._tasks(X), np.empty((len(X), self.n_outputs_))
        for task, model in enumerate(self.additive_by_task_.values()):
            scores[tasks == task] = model.scores(X[tasks == task, :-1], self._threads())
        return scores

    def to_additive_by_task(self) -> dict[str, AdditiveModel]:
        """The tables that score each task's rows.

        Returns
        -------
        dict of str to AdditiveModel
            For each of `tasks_`, a model centred on that task's rows. It ignores `task_column`.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        >>> model = MultitaskNAMRegressor(task_column="sex", hidden_sizes=(8,), max_steps=10)
        >>> list(model.fit(X, y).to_additive_by_task())
        ['1', '2']
        """
        check_is_fitted(self)
        return dict(self.additive_by_task_)


class MultitaskNAMClassifier(Classifier, _MultitaskNAM):
    """A NAM for each of several related tasks, which share their classes.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = MultitaskNAMClassifier(task_column="sex", hidden_sizes=(8,), max_steps=10)
    >>> model.fit(X, y > 140).predict_proba(X).shape
    (442, 2)
    """


class MultitaskNAMRegressor(Regressor, _MultitaskNAM):
    """A NAM for each of several related quantities, whose units may differ.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = MultitaskNAMRegressor(task_column="sex", hidden_sizes=(8,), max_steps=10)
    >>> model.fit(X, y).predict(X).shape
    (442,)
    """
