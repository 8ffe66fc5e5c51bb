"""The results folder, which is all that a report reads.

    run.json                              the `Run`: which cells are expected
    records/<dataset>/<model>/fold<k>/
        record.json                       the `Record`, written last
        predictions.npz                   test and validation `Predictions`
        model.json.gz                     the `AdditiveModel`, where there is one
        failure.json                      a `Failure`, in place of the three above
    records/<dataset>/failure.json        why the data set could not be prepared
    kept/<dataset>.json                   the records of a kept run, or of the reference
    kept/<dataset>.json.xz                their summaries, in place of predictions and models

Nothing here is a pickle.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from lzma import LZMAError
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from gambench.benchmark.run import DatasetInfo, Failure, Run
from gambench.core.files import is_intact, replacing, write_text
from gambench.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from pydantic import TypeAdapter

    from gambench.benchmark.search import Tried
    from gambench.benchmark.studies.outcomes import Outcome, Shapes
    from gambench.benchmark.trials import Trial

FORMAT = 1
RUN, RECORD, FAILURE = "run.json", "record.json", "failure.json"
PREDICTIONS, MODEL = "predictions.npz", "model.json.gz"
KEPT = "kept"
OTHER_SETTINGS = "Its record has other settings."

Part = Literal["test", "validation"]


@dataclass(frozen=True)
class Record:
    """One finished cell.

    `metrics` are on the test rows: rmse, mae and r2, or auc, log_loss, calibration_error and
    accuracy. One that is undefined there is left out. `classes` names the columns of the
    probabilities. `rows` counts those that the scored fit trained on (train) and stopped on
    (validation), and the test rows. An average has `weights`, by model. `files` has the SHA-256 of
    each file that the table was read from. A searched cell has `search`: the number of `trials`,
    how many were `scored`, their total `seconds`, and the `winner`'s number, drawn `settings` and
    validation `metric` and `value`.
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
    """Each cell that `run` expects is either in `records` or in `failures`."""

    root: Path
    run: Run
    records: tuple[Record, ...]
    failures: tuple[Failure, ...]

    def folder(self, record: Record) -> Path:
        return cell_folder(self.root, record.dataset, record.model, record.fold)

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


def cell_folder(root: Path, dataset: str, model: str, fold: int | str) -> Path:
    return root / "records" / dataset / model / f"fold{fold}"


def dataset_failure(root: Path, dataset: str) -> Path:
    return root / "records" / dataset / FAILURE


def kept_records(root: Path, dataset: str) -> Path:
    return root / KEPT / f"{dataset}.json"


def kept_summaries(root: Path, dataset: str) -> Path:
    return root / KEPT / f"{dataset}.json.xz"


def read_results(root: Path) -> Results:
    """Every expected cell. One whose record is damaged or out of date counts as failed."""
    if not (root / RUN).is_file():
        raise InputError(f"{root} is not a results folder, such as results/quick: it has no {RUN}.")
    return collect(root, load(Run, root / RUN))


def collect(root: Path, run: Run) -> Results:
    outcomes = [found for dataset in run.datasets for found in _outcomes(root, run, dataset)]
    records = tuple(found for found in outcomes if isinstance(found, Record))
    # A record that an earlier run left counts, even if this run could not have made it.
    skipped = {(cell.dataset, cell.model, cell.fold): cell for cell in run.skipped}
    failures = tuple(
        skipped.get((found.dataset, found.model, found.fold), found)
        for found in outcomes
        if isinstance(found, Failure)
    )
    return Results(root, run, records, failures)


def _outcomes(root: Path, run: Run, dataset: DatasetInfo) -> list[Record | Failure]:
    name, keys = dataset.name, dataset.keys
    cells = [(m.name, fold) for m in run.models if m.name in keys for fold in dataset.folds]
    own = {
        cell: outcome(root, name, *cell, keys[cell[0]])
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

    def kept_outcome(model: str, fold: int) -> Record | Failure:
        if (found := kept.get((model, fold, keys[model]))) is None:
            reason = f"{KEPT}/{path.name} has no record of it."
        elif hashes - {found.data_sha256}:
            reason = "The reference had other data than this run. Run again to train it here."
        else:
            return found
        return Failure(name, model, fold, keys[model], reason)

    return [own.get(cell) or kept_outcome(*cell) for cell in cells]


def outcome(root: Path, dataset: str, model: str, fold: int, key: str) -> Record | Failure:
    folder = cell_folder(root, dataset, model, fold)
    reason = None
    try:
        if (folder / RECORD).exists():
            record = load(Record, folder / RECORD)
            if record.key != key:
                reason = OTHER_SETTINGS
            else:
                files = [PREDICTIONS, MODEL] if record.additive else [PREDICTIONS]
                require_intact(folder / name for name in files)
                return record
        if (unprepared := dataset_failure(root, dataset)).exists():
            failure = load(Failure, unprepared)
            return Failure(dataset, model, fold, key, failure.reason, failure.kind)
        if (folder / FAILURE).exists() and (failure := load(Failure, folder / FAILURE)).key == key:
            return failure
    except InputError as error:
        reason = str(error)
    if reason is None:
        return Failure(dataset, model, fold, key, "The job has not run to its end.", "unfinished")
    return Failure(dataset, model, fold, key, reason)


def require_intact(paths: Iterable[Path]) -> None:
    for path in paths:
        if not is_intact(path):
            raise InputError(f"{path.name} is {'damaged' if path.exists() else 'absent'}.")


Stored = TypeVar("Stored", Run, Record, Failure, Kept, "Trial", "Tried", "Outcome", "Shapes")


def to_json(content: Stored) -> str:
    return json.dumps({"format": FORMAT, **asdict(content)}, indent=1) + "\n"


def save(content: Stored, path: Path) -> None:
    write_text(path, to_json(content))


def load(kind: type[Stored], path: Path) -> Stored:
    with reading(path):
        content = parse(path.read_bytes(), path)
        return _adapter(cast(type, kind)).validate_python(content)


def holds(path: Path, run: Run) -> bool:
    try:
        return load(Run, path) == run
    except (InputError, FileNotFoundError):
        return False


@cache
def _adapter(kind: type) -> "TypeAdapter":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def parse(text: bytes, path: Path) -> dict[str, Any]:
    content = json.loads(text)
    if (version := content["format"]) != FORMAT:
        raise InputError(f"{path} has format {version!r}, and this gambench reads format {FORMAT}.")
    return content


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, LZMAError) as error:
        raise InputError(f"{path} is damaged.") from error


def load_predictions(path: Path, part: Part) -> Predictions | None:
    import numpy as np

    with np.load(path) as arrays:
        if f"{part}_rows" not in arrays:
            return None
        return Predictions(*(arrays[f"{part}_{name}"] for name in ("rows", "y", "predicted")))


def save_predictions(parts: dict[Part, Predictions], path: Path) -> None:
    import numpy as np

    arrays = {
        f"{part}_{name}": values
        for part, predictions in parts.items()
        for name, values in vars(predictions).items()
    }
    with replacing(path) as partial:
        np.savez_compressed(partial, allow_pickle=False, **arrays)
