"""The results folder, which is all that a report reads.

    run.json                              the `Run`: which jobs are expected
    records/<dataset>/<name>/fold<k>/     one job; a cell of the table is named after its model
        record.json                       the `Record`
        predictions.npz                   a cell's test and validation `Predictions`
        model.json.gz                     a cell's `AdditiveModel`, where there is one
        failure.json                      a `Failure`, in place of all these
    records/<dataset>/failure.json        why the data set could not be prepared
    kept/<dataset>.json                   the cells' records of a kept run, or of the reference
    kept/<dataset>.json.xz                their summaries, in place of predictions and models

Nothing here is a pickle.
"""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from gambench.benchmark import migration
from gambench.benchmark.json_files import load, reading, validated
from gambench.benchmark.run import DatasetInfo, Failure, Run
from gambench.core.files import is_intact, replacing
from gambench.errors import InputError

if TYPE_CHECKING:
    import numpy as np

RUN, RECORD, FAILURE = "run.json", "record.json", "failure.json"
PREDICTIONS, MODEL = "predictions.npz", "model.json.gz"
KEPT = "kept"

Part = Literal["test", "validation"]


@dataclass(frozen=True)
class Record:
    """What one finished job did, and how it scored.

    Attributes
    ----------
    dataset, model, fold
        Which job it was. Outside the table, `model` is the job's name, such as "_multitask-nam".
    key : str
        A digest of all that could change the results.
    estimator, settings, seed, threads, device, versions
        The class's dotted path and its parameters, and how and with which libraries it ran.
    data_sha256 : str
        Of the prepared table. `files` has that of each file that the table was read from.
    fit_seconds, peak_mb : float
        Those of a cell's scored fit, or else of the whole job. Memory includes the imports.
    classes : tuple of str
        Names the columns of the probabilities.
    rows : dict
        How many rows the scored fit trained on (train) and stopped on (validation), and test rows.
    metrics, validation_metrics : dict
        On the test and validation rows: rmse, mse, mae and r2, or auc, log_loss,
        calibration_error, accuracy and error. One that is undefined there is left out.
    additive : bool
        Whether the cell saved an `AdditiveModel`.
    weights : dict
        Those of a model average, by model.
    search : dict
        For a searched cell: the number of `trials`, how many were `scored`, their total `seconds`,
        and the `winner`'s number, drawn `settings` and validation `metric` and `value`.
    design : dict
        The job's `design`.
    scores : tuple of dict
        A study's findings. Each has a `method`, its `metrics`, and any labels of the study's own.
        Where a method could not be fitted, `refusal` says why.
    outputs : tuple of str
        A study's files beside the record. If one is lost or damaged, the job runs again.

    Examples
    --------
    >>> first = read_results("results/reference/standard").records[0]
    >>> first.dataset, first.model, first.fold, sorted(first.metrics)
    ('wine', 'node_gam', 0, ['mae', 'mse', 'r2', 'rmse'])
    """

    dataset: str
    model: str
    fold: int
    key: str
    estimator: str
    settings: dict[str, Any]
    seed: int
    threads: int
    data_sha256: str
    versions: dict[str, str]
    device: str
    fit_seconds: float
    peak_mb: float
    classes: tuple[str, ...]
    rows: dict[str, int]
    metrics: dict[str, float]
    validation_metrics: dict[str, float]
    additive: bool
    weights: dict[str, float] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    search: dict[str, Any] = field(default_factory=dict)
    design: dict[str, Any] = field(default_factory=dict)
    scores: tuple[dict[str, Any], ...] = ()
    outputs: tuple[str, ...] = ()


def blank_record(dataset: str, name: str, fold: int, /, **fields: Any) -> Record:
    """A record with these `fields`, which says nothing else."""
    blank: dict[str, Any] = {
        **dict.fromkeys(("estimator", "data_sha256", "device"), ""),
        **{key: {} for key in ("settings", "versions", "rows", "metrics", "validation_metrics")},
        **{"seed": 0, "threads": 1, "fit_seconds": 0, "peak_mb": 0},
        **{"classes": (), "additive": False},
    }
    return validated(Record, blank | fields | {"dataset": dataset, "model": name, "fold": fold})


@dataclass(frozen=True)
class Kept:
    """The records of one data set in a kept folder."""

    records: tuple[Record, ...]


@dataclass(frozen=True)
class Predictions:
    """`rows` are positions in the prepared table.

    For regression `y` and `predicted` hold values. Otherwise `y` holds positions in
    `Record.classes`, and `predicted` is `(n_rows, n_classes)` probabilities.
    """

    rows: "np.ndarray"
    y: "np.ndarray"
    predicted: "np.ndarray"


@dataclass(frozen=True)
class Results:
    """A results folder, in which each expected job has either a record or a failure.

    Attributes
    ----------
    root : Path
    run : Run
        The preset, its models and data sets, and the jobs expected.
    records : tuple of Record
        The finished cells of the comparison table.
    failures : tuple of Failure
        Its other cells.
    study_records, study_failures
        The same for the jobs of the studies and the federation.

    Examples
    --------
    >>> results = read_results("results/quick")  # doctest: +SKIP
    >>> test = results.predictions(results.records[0])  # doctest: +SKIP
    >>> residuals = test.y - test.predicted  # doctest: +SKIP
    """

    root: Path
    run: Run
    records: tuple[Record, ...]
    failures: tuple[Failure, ...]
    study_records: tuple[Record, ...] = ()
    study_failures: tuple[Failure, ...] = ()

    def folder(self, record: Record) -> Path:
        """Where the record and its `outputs` lie."""
        return job_folder(self.root, record.dataset, record.model, record.fold)

    def is_kept(self, record: Record) -> bool:
        """Whether the cell has only a summary, and neither predictions nor a model."""
        return self.run.kept or self.run.borrows(record.dataset, record.model, record.fold)

    def predictions(self, record: Record, part: Part = "test") -> Predictions | None:
        """None for a kept cell, and for validation rows where the run skipped their fit."""
        if self.is_kept(record):
            return None
        return load_predictions(self.folder(record) / PREDICTIONS, part)

    def model_path(self, record: Record) -> Path | None:
        """The file for `AdditiveModel.load`, if the model is additive and the cell is not kept."""
        return self.folder(record) / MODEL if record.additive and not self.is_kept(record) else None


def job_folder(root: Path, dataset: str, name: str, fold: int | str) -> Path:
    return root / "records" / dataset / name / f"fold{fold}"


def job_log(root: Path, dataset: str, name: str, fold: int | str) -> Path:
    return root / "logs" / dataset / name / f"fold{fold}.log"


def dataset_failure(root: Path, dataset: str) -> Path:
    return root / "records" / dataset / FAILURE


def kept_records(root: Path, dataset: str) -> Path:
    return root / KEPT / f"{dataset}.json"


def kept_summaries(root: Path, dataset: str) -> Path:
    return root / KEPT / f"{dataset}.json.xz"


def read_results(root: str | Path) -> Results:
    """Read a results folder or a kept one.

    Parameters
    ----------
    root : str or Path
        The folder, which holds `run.json`.

    Returns
    -------
    Results
        Every expected job. One whose record is damaged or out of date counts as failed.

    Examples
    --------
    >>> results = read_results("results/reference/standard")
    >>> sorted({record.fold for record in results.records if record.model == "ebm"})
    [0, 1, 2, 3, 4]
    """
    root = Path(root)
    if not (root / RUN).is_file():
        raise InputError(f"{root} is not a results folder, such as results/quick: it has no {RUN}.")
    return collect(root, read_run(root))


def read_run(root: Path) -> Run:
    return load(Run, root / RUN, migration.upgrade_run)


def collect(root: Path, run: Run) -> Results:
    """What `root` holds of the jobs that `run` expects."""
    # A record that an earlier run left counts, even if this run could not have made it.
    skipped = {(job.dataset, job.model, job.fold): job for job in run.skipped}

    def split(found: list[Record | Failure]) -> tuple[tuple[Record, ...], tuple[Failure, ...]]:
        failures = (own for own in found if isinstance(own, Failure))
        return (
            tuple(own for own in found if isinstance(own, Record)),
            tuple(skipped.get((f.dataset, f.model, f.fold), f) for f in failures),
        )

    cells = [found for dataset in run.datasets for found in _cells(root, run, dataset)]
    studies = [
        read_record(root, arm.dataset, arm.name, fold, arm.key, run.has_shapes(arm.dataset))
        for arm in run.arms
        for fold in arm.folds
    ]
    return Results(root, run, *split(cells), *split(studies))


def _cells(root: Path, run: Run, dataset: DatasetInfo) -> list[Record | Failure]:
    name, keys = dataset.name, dataset.keys
    cells = [(m.name, fold) for m in run.models if m.name in keys for fold in dataset.folds]
    own = {
        cell: read_record(root, name, *cell, keys[cell[0]])
        for cell in cells
        if not run.kept and not run.borrows(name, *cell)
    }
    path = kept_records(root, name)
    stored: tuple[Record, ...] = ()
    # A run can copy its reference again, so there damage fails only the cells concerned.
    with nullcontext() if run.kept else suppress(InputError):
        if len(own) < len(cells) and path.exists():
            stored = load(Kept, path).records
    kept = {(found.model, found.fold, found.key): found for found in stored}
    hashes = {found.data_sha256 for found in own.values() if isinstance(found, Record)}

    def kept_record(model: str, fold: int) -> Record | Failure:
        if (found := kept.get((model, fold, keys[model]))) is None:
            reason = f"{KEPT}/{path.name} has no record of it."
        elif hashes - {found.data_sha256}:
            reason = "The reference had other data than this run. Run again to train it here."
        else:
            return found
        return Failure(name, model, fold, keys[model], reason)

    return [own.get(cell) or kept_record(*cell) for cell in cells]


def read_record(
    root: Path, dataset: str, name: str, fold: int, key: str, with_outputs: bool = True
) -> Record | Failure:
    """A job's record if it is whole and has `key`, or else why there is none."""
    folder = job_folder(root, dataset, name, fold)
    try:
        record = _stored(root, dataset, name, fold)
        if record and record.key == key:
            if with_outputs:
                _require_outputs(folder, record)
            return record
        if (unprepared := dataset_failure(root, dataset)).exists():
            failure = load(Failure, unprepared)
            return Failure(dataset, name, fold, key, failure.reason, failure.kind)
        if (folder / FAILURE).exists() and (failure := load(Failure, folder / FAILURE)).key == key:
            return failure
    except InputError as error:
        return Failure(dataset, name, fold, key, str(error))
    if record:
        return Failure(dataset, name, fold, key, "Its record has other settings.")
    return Failure(dataset, name, fold, key, "The job has not run to its end.", "unfinished")


def _stored(root: Path, dataset: str, name: str, fold: int) -> Record | None:
    folder = job_folder(root, dataset, name, fold)
    if (folder / RECORD).exists():
        return load(Record, folder / RECORD)
    if path := migration.old_record(root, folder):
        with reading(path):
            return blank_record(dataset, name, fold, **migration.upgrade_record(path))
    return None


def _require_outputs(folder: Path, record: Record) -> None:
    of_a_cell = [PREDICTIONS, MODEL] if record.additive else [PREDICTIONS]
    for name in record.outputs if record.model.startswith("_") else of_a_cell:
        path = folder / name
        if not path.exists():
            raise InputError(f"{path.name} is absent.")
        if path.suffix in (".npz", ".gz", ".json") and not is_intact(path):
            raise InputError(f"{path.name} is damaged.")


def load_predictions(path: Path, part: Part) -> Predictions | None:
    import numpy as np

    with np.load(path) as arrays:
        if f"{part}_rows" not in arrays:
            return None
        return Predictions(*(arrays[f"{part}_{name}"] for name in ("rows", "y", "predicted")))


def save_predictions(parts: dict[Part, Predictions], path: Path) -> None:
    import numpy as np

    arrays: dict[str, Any] = {}
    for part, own in parts.items():
        # Single precision halves the file, and is kept to where it hides nothing of the errors.
        short = own.predicted.astype(np.float32)
        is_coarse = short.ndim == 1 and np.abs(short - own.predicted).max() > 1e-5 * own.y.std()
        predicted = own.predicted if is_coarse else short
        arrays |= {f"{part}_rows": own.rows, f"{part}_y": own.y, f"{part}_predicted": predicted}
    with replacing(path) as partial:
        np.savez_compressed(partial, allow_pickle=False, **arrays)
