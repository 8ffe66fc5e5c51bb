"""Fitting and scoring on one fold, for the jobs of every experiment."""

import json
import platform
import resource
import sys
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from gambench.additive.storage import can_save
from gambench.benchmark import fitting, metrics
from gambench.benchmark.fitting import Fitted
from gambench.benchmark.job import Job
from gambench.benchmark.record import (
    MODEL,
    PREDICTIONS,
    Part,
    Predictions,
    Record,
    blank_record,
    save_predictions,
)
from gambench.core.schema import Reading, category_label
from gambench.core.stopwatch import Stopwatch
from gambench.data import Dataset
from gambench.data.splits import Fold, make_fold

_LIBRARIES = {"numpy", "pandas", "scipy", "sklearn", "torch", "interpret", "pygam", "xgboost"}


class Trainer:
    """What `Experiment.run` works with: one fold, and the job's model to fit to any of its rows.

    Attributes
    ----------
    dataset : Dataset
        The whole table, as `X` and `y`.
    fold : Fold
        The positions of the `train`, `validation` and `test` rows.
    classes : ndarray or None
        None for regression.
    y : ndarray
        Each row's value, or its position in `classes`.
    folder : Path
        Where the job may write files of its own. Only those of public data are kept.
    root : Path
        The results folder, which has the records of the jobs that this one `needs`.
    """

    def __init__(
        self, job: Job, dataset: Dataset, folder: Path, root: Path, threads: int = 1
    ) -> None:
        self.job, self.dataset, self.threads = job, dataset, threads
        self.folder, self.root = folder, root
        self.fold = make_fold(dataset, job.fold)
        self.classes: np.ndarray | None = None
        if dataset.task == "regression":
            self.y = dataset.y.to_numpy(dtype=np.float64)
        else:
            self.classes, self.y = np.unique(dataset.y.to_numpy(), return_inverse=True)
        self._watch, self._device = Stopwatch(), "cpu"

    def build(self, estimator: str | None = None, **settings: Any) -> Any:
        """The job's unfitted estimator, or the one at another dotted path, with more `settings`."""
        job = replace(self.job, settings=self.job.settings | settings)
        return fitting.build(replace(job, estimator=estimator or job.estimator), self.threads)

    def fit(
        self,
        rows: Fold,
        estimator: Any = None,
        *,
        hold_out: bool = False,
        dataset: Dataset | None = None,
    ) -> Fitted:
        """Fit `estimator`, by default the job's. It reads no test row.

        A model that does not stop on the validation rows trains on them too, unless `hold_out`.
        `dataset` is a changed copy of the table to learn from, with its rows in the same order.
        """
        stops = self.job.validation == "stops"
        estimator = self.build() if estimator is None else estimator
        train = rows.train if stops or hold_out else rows.whole_train
        validation = rows.validation if stops else None
        dataset = self.dataset if dataset is None else dataset
        fitted = fitting.fit(estimator, dataset, train, validation, self.job.table_options)
        self._device = str(getattr(estimator, "device_", "cpu"))
        return fitted

    def predict(self, fitted: Fitted, rows: np.ndarray) -> Predictions:
        """The predictions for the rows at these positions, beside their true values."""
        predicted = fitted.predict(self.dataset.X.iloc[rows], self.classes)
        return Predictions(rows, self.y[rows], predicted)

    def score(self, predictions: Predictions) -> dict[str, float]:
        """Every metric that is defined on these rows, with the data set's weights."""
        return metrics.score(predictions, self.weights(predictions.rows))

    def weights(self, rows: np.ndarray) -> np.ndarray | None:
        weights = self.dataset.weights
        return None if weights is None else weights.to_numpy(dtype=np.float64)[rows]

    def record(self, **fields: Any) -> Record:
        """The job's record, with its time, memory and versions so far, and these `fields`.

        They hold what JSON does, or NumPy's numbers and arrays.
        """
        job, one_core = self.job, self.threads == 1 and self._device == "cpu"
        files = (path for path in sorted(self.folder.rglob("*")) if path.is_file())
        measured: dict[str, Any] = {
            "key": job.key,
            "estimator": job.estimator,
            "settings": job.settings,
            "design": job.design,
            "seed": job.seed,
            "threads": self.threads,
            "device": self._device,
            "versions": _library_versions(job.estimator.partition(".")[0]),
            "data_sha256": self.dataset.sha256(),
            "files": self.dataset.files,
            "classes": [] if self.classes is None else list(map(category_label, self.classes)),
            "fit_seconds": self._watch.seconds(one_core=one_core) + fitting.seconds_restored(),
            "peak_mb": _peak_mb(),
            "outputs": [path.relative_to(self.folder).as_posix() for path in files],
        }
        plain = json.loads(json.dumps(fields, default=lambda numbers: numbers.tolist()))
        return blank_record(*job.place, **measured | plain)

    def run_cell(self, **settings: Any) -> Record:
        """Fit, score and save a cell of the comparison table, with more `settings`."""
        fold, stops = self.fold, self.job.validation == "stops"
        scored = self.fit(fold, self.build(**settings))
        parts: dict[Part, Predictions] = {"test": self.predict(scored, fold.test)}
        peak_mb = _peak_mb()
        if stops:
            parts["validation"] = self.predict(scored, fold.validation)
        elif self.job.validation == "second_fit":
            # The scored fit trained on the validation rows, so it cannot predict them.
            second = self.fit(fold, self.build(**settings), hold_out=True)
            parts["validation"] = self.predict(second, fold.validation)
        save_predictions(parts, self.folder / PREDICTIONS)

        additive = self._save_model(scored)
        return self.record(
            settings=_parameters(scored.estimator),
            fit_seconds=scored.seconds,
            peak_mb=peak_mb,
            rows={
                "train": len(fold.train if stops else fold.whole_train),
                "validation": len(fold.validation) if stops else 0,
                "test": len(fold.test),
            },
            metrics=self.score(parts["test"]),
            validation_metrics=self.score(parts["validation"]) if "validation" in parts else {},
            additive=additive,
        )

    def _save_model(self, fitted: Fitted) -> bool:
        """Whether the fit has tables that a file can hold. Without them, it still has a score."""
        if not hasattr(fitted.estimator, "to_additive") or fitted.encoder is not None:
            return False
        if not can_save(model := fitted.estimator.to_additive()):
            return False
        if reading := self.job.table_options.get("reading"):
            model = replace(model, schema=model.schema.read_as(Reading(**reading)))
        model.save(self.folder / MODEL)
        return True


def _parameters(estimator: Any) -> dict[str, Any]:
    """As JSON. `settings_`, where there is one, says what each None stood for."""
    settings = estimator.get_params(deep=False) | getattr(estimator, "settings_", {})
    return json.loads(json.dumps(settings, default=repr))


def _peak_mb() -> float:
    """The most memory that this process has held so far, its imports included."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / (2**20 if sys.platform == "darwin" else 2**10), 1)


def _library_versions(package: str) -> dict[str, str]:
    """Python, gambench, and those libraries that this job imported."""
    loaded = sorted({"gambench", package, *_LIBRARIES} & sys.modules.keys())
    versions = {name: getattr(sys.modules[name], "__version__", None) for name in loaded}
    versions |= {"python": platform.python_version(), "gambench": metadata.version("gambench")}
    return {name: str(version) for name, version in versions.items() if version}
