"""The records of the federated experiment: one trial for each data set and fold.

    records/<dataset>/_federation/fold<k>/
        trial.json                                  the `Trial`, written last
        <sites>-<partition>/<model>.json.gz         fold 0's models, for the figures

No card's name starts with an underscore, so no model's folder is in the way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gambench.benchmark import record
from gambench.benchmark.run import Failure, Run
from gambench.errors import InputError

FOLDER, TRIAL = "_federation", "trial.json"
POOLED, EVEN, LABEL, COLUMN = "pooled", "even", "label", "column"


@dataclass(frozen=True)
class TrialSpec:
    """`federated` and `nam` are the settings of those cards. `column` skews one partition."""

    dataset: str
    fold: int
    key: str
    seed: int
    sites: tuple[int, ...]
    column: str
    federated: dict[str, Any]
    nam: dict[str, Any]


@dataclass(frozen=True)
class Fit:
    """`auc` has train, validation and test. `losses` is the validation loss after each round."""

    n_sites: int
    partition: str
    method: str
    auc: dict[str, float]
    losses: tuple[float, ...]
    importances: dict[str, float]


@dataclass(frozen=True)
class Trial:
    spec: TrialSpec
    settings: dict[str, Any]
    data_sha256: str
    versions: dict[str, str]
    seconds: float
    fits: tuple[Fit, ...]


def trial_folder(root: Path, dataset: str, fold: int | str) -> Path:
    return record.cell_folder(root, dataset, FOLDER, fold)


def model_file(folder: Path, n_sites: int, partition: str, model: str) -> Path:
    return folder / f"{n_sites}-{partition}" / f"{model}.json.gz"


def read_trials(root: Path, run: Run) -> tuple[list[Trial], list[Failure]]:
    """Each trial that `run` expects. One that is absent, damaged or out of date has failed."""
    trials, failures = [], []
    keys = run.federation.keys if run.federation else {}
    for dataset in (dataset for dataset in run.datasets if dataset.name in keys):
        for fold in dataset.folds:
            try:
                folder = trial_folder(root, dataset.name, fold)
                trial = _read(folder, keys[dataset.name])
                if fold == 0 and run.has_shapes(dataset.name):
                    record.require_intact(_model_files(folder, trial))
                trials.append(trial)
            except InputError as error:
                failures.append(Failure(dataset.name, FOLDER, fold, keys[dataset.name], str(error)))
    return trials, failures


def _read(folder: Path, key: str) -> Trial:
    if (folder / record.FAILURE).exists():
        raise InputError(record.load(Failure, folder / record.FAILURE).reason)
    if not (folder / TRIAL).exists():
        raise InputError("The job has not run to its end.")
    if (trial := record.load(Trial, folder / TRIAL)).spec.key != key:
        raise InputError(record.OTHER_SETTINGS)
    return trial


def _model_files(folder: Path, trial: Trial) -> Iterator[Path]:
    for fit in trial.fits:
        stems = [fit.method] if fit.importances else []
        if fit.method == "alone":
            stems = [f"site{site}" for site in range(fit.n_sites)]
        yield from (model_file(folder, fit.n_sites, fit.partition, stem) for stem in stems)
