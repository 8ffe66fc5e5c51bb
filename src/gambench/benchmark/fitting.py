"""Fitting the estimator that a card names, be it ours or any other in scikit-learn's style."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from gambench.benchmark.job import Job
from gambench.core.cards import resolve
from gambench.core.checkpoints import active_checkpoints
from gambench.core.stopwatch import Stopwatch
from gambench.data import Dataset
from gambench.errors import InputError, did_you_mean


def build(job: Job, threads: int = 1) -> Any:
    """The unfitted estimator. An InputError says what is wrong with its card."""
    kind = resolve(job.estimator)
    parameters = signature(kind).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in job.settings.keys() - parameters.keys():
            hint = did_you_mean(name, parameters)
            raise InputError(f"Model {job.model}: {kind.__name__} has no setting {name!r}.{hint}")
    estimator = kind(**job.settings)
    if job.validation == "stops" and not has_fit_parameter(estimator, "X_val"):
        raise InputError(
            f"Model {job.model} has 'validation: stops', but {kind.__name__}.fit takes no X_val."
        )
    given = {"random_state": job.seed, "n_jobs": threads, **job.table_options}
    known = estimator.get_params(deep=False).keys() - job.settings.keys()
    return estimator.set_params(**{name: given[name] for name in given.keys() & known})


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    encoder: Any
    seconds: float

    def predict(self, X: pd.DataFrame, classes: np.ndarray | None) -> np.ndarray:
        """Values, or a probability for each of `classes`: 0 for one that training did not meet."""
        rows = X if self.encoder is None else self.encoder.transform(X)
        if classes is None:
            predicted = np.asarray(self.estimator.predict(rows), dtype=np.float64).reshape(len(X))
        else:
            predicted = np.zeros((len(X), len(classes)))
            columns = pd.Index(classes).get_indexer(self.estimator.classes_)
            predicted[:, columns] = self.estimator.predict_proba(rows)
        if not np.isfinite(predicted).all():
            raise InputError("The model predicts NaN or infinity.")
        return predicted


def fit(
    estimator: Any,
    dataset: Dataset,
    train: np.ndarray,
    validation: np.ndarray | None,
    table_options: Mapping[str, Any],
) -> Fitted:
    """Train on the rows at `train`, stopping on those at `validation`. No others are read."""
    X, y = dataset.X.iloc[train], dataset.y.to_numpy()
    extras = {}
    if dataset.weights is not None:
        extras["sample_weight"] = dataset.weights.to_numpy(dtype=np.float64)[train]
    if dataset.groups is not None and has_fit_parameter(estimator, "groups"):
        extras["groups"] = dataset.groups.to_numpy()[train]
    if validation is not None:
        if dataset.task != "regression":
            validation = validation[pd.Series(y[validation]).isin(y[train]).to_numpy()]
        extras |= {"X_val": dataset.X.iloc[validation], "y_val": y[validation]}

    encoder = None
    if not get_tags(estimator).input_tags.string:
        from gambench.benchmark.encoder import Encoder

        encoder = Encoder(X, table_options)
        X = encoder.transform(X)
        if validation is not None:
            extras["X_val"] = encoder.transform(extras["X_val"])
    watch, restored = Stopwatch(), seconds_restored()
    estimator.fit(X, y[train], **extras)
    one_core = getattr(estimator, "n_jobs", 0) == 1 and getattr(estimator, "device_", "") == "cpu"
    seconds = watch.seconds(one_core=one_core) + seconds_restored() - restored
    return Fitted(estimator, encoder, seconds)


def seconds_restored() -> float:
    """Training time that earlier attempts at this job have spent."""
    kept = active_checkpoints()
    return kept.seconds_restored if kept else 0.0
