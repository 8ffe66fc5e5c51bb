"""Running one cell: fit, predict, score, and leave a record."""

import json
import platform
import resource
import sys
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gambench.benchmark import record
from gambench.benchmark.cell import Cell
from gambench.benchmark.fitting import Fitted, build, fit
from gambench.benchmark.metrics import score
from gambench.benchmark.record import Part, Predictions, Record
from gambench.benchmark.search import Tried
from gambench.core.schema import Reading, category_label
from gambench.data import Dataset
from gambench.data.splits import make_fold

_LIBRARIES = {
    "gambench",
    "numpy",
    "pandas",
    "scipy",
    "sklearn",
    "torch",
    "interpret",
    "pygam",
    "xgboost",
}


def run_cell(cell: Cell, dataset: Dataset, folder: Path, threads: int = 1) -> Record:
    fold = make_fold(dataset, cell.fold)
    classes, y = _targets(dataset)

    def predict(fitted: Fitted, rows: np.ndarray) -> Predictions:
        return Predictions(rows, y[rows], fitted.predict(dataset.X.iloc[rows], classes))

    stops = cell.validation == "stops"
    train = fold.train if stops else fold.whole_train
    scored = fit(build(cell, threads), dataset, train, fold.validation if stops else None, cell)
    parts: dict[Part, Predictions] = {"test": predict(scored, fold.test)}
    peak_mb = _peak_mb()
    if stops:
        parts["validation"] = predict(scored, fold.validation)
    elif cell.validation == "second_fit":
        # The scored fit trained on the validation rows, so it cannot predict them.
        second = fit(build(cell, threads), dataset, fold.train, cell=cell)
        parts["validation"] = predict(second, fold.validation)

    additive = hasattr(scored.estimator, "to_additive") and scored.encoder is None
    if additive:
        model = scored.estimator.to_additive()
        if reading := cell.table_options.get("reading"):
            model = replace(model, schema=model.schema.read_as(Reading(**reading)))
        model.save(folder / record.MODEL)
    saved = {name: compact(part) for name, part in parts.items()}
    record.save_predictions(saved, folder / record.PREDICTIONS)
    metrics = {
        name: score(part, values_at(dataset.weights, part.rows)) for name, part in parts.items()
    }
    result = Record(
        dataset=cell.dataset,
        model=cell.model,
        fold=cell.fold,
        key=cell.key,
        estimator=cell.estimator,
        settings=_settings(scored.estimator),
        seed=cell.seed,
        threads=threads,
        data_sha256=dataset.sha256(),
        versions=library_versions(cell.estimator.partition(".")[0]),
        device=str(getattr(scored.estimator, "device_", "cpu")),
        fit_seconds=scored.seconds,
        peak_mb=peak_mb,
        classes=() if classes is None else tuple(map(category_label, classes)),
        rows={
            "train": len(train),
            "validation": len(fold.validation) if stops else 0,
            "test": len(fold.test),
        },
        metrics=metrics["test"],
        validation_metrics=metrics.get("validation", {}),
        additive=additive,
        files=dataset.files,
    )
    record.save(result, folder / record.RECORD)
    return result


def try_settings(trial: Cell, dataset: Dataset, threads: int = 1) -> Tried:
    """One trial of a search. It reads the training and validation rows, and no others."""
    fold = make_fold(dataset, trial.fold)
    classes, y = _targets(dataset)
    held = fold.validation
    fitted = fit(
        build(trial, threads),
        dataset,
        fold.train,
        held if trial.validation == "stops" else None,
        trial,
    )
    predictions = Predictions(held, y[held], fitted.predict(dataset.X.iloc[held], classes))
    metrics = score(predictions, values_at(dataset.weights, held))
    return Tried(trial.key, metrics, fitted.seconds, settings=trial.settings)


def _targets(dataset: Dataset) -> tuple[np.ndarray | None, np.ndarray]:
    """The classes and each row's position among them, or else None and the values."""
    if dataset.task == "regression":
        return None, dataset.y.to_numpy(dtype=np.float64)
    return np.unique(dataset.y.to_numpy(), return_inverse=True)


def _settings(estimator: Any) -> dict[str, Any]:
    """Its parameters as JSON. `settings_`, where there is one, says what each None stood for."""
    settings = estimator.get_params(deep=False) | getattr(estimator, "settings_", {})
    return json.loads(json.dumps(settings, default=repr))


def values_at(values: pd.Series | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values.to_numpy(dtype=np.float64)[rows]


def compact(part: Predictions) -> Predictions:
    """Single precision halves the file, and is kept to where it hides nothing of the errors."""
    short = part.predicted.astype(np.float32)
    if short.ndim == 1 and np.abs(short - part.predicted).max() > 1e-5 * part.y.std():
        return part
    return Predictions(part.rows, part.y, short)


def _peak_mb() -> float:
    """The most memory that this process has held so far, its imports included."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / (2**20 if sys.platform == "darwin" else 2**10), 1)


def library_versions(package: str) -> dict[str, str]:
    """Python, gambench, and those libraries that this job imported."""
    loaded = sorted((_LIBRARIES | {package}) & sys.modules.keys())
    versions = {name: getattr(sys.modules[name], "__version__", None) for name in loaded}
    versions |= {"python": platform.python_version(), "gambench": metadata.version("gambench")}
    return {name: str(version) for name, version in versions.items() if version}
