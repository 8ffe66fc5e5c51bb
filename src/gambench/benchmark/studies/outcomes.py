"""The records of the studies. They hold scores and counts, and no row or label.

records/<dataset>/_<study>-<method>/fold<k>/
    study.json      the `Outcome`, written last
    shapes.json     the multitask study's `Shapes`
    failure.json    a `Failure`, in their place
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gambench.benchmark import record
from gambench.benchmark.run import Arm, Failure, Run
from gambench.errors import InputError

OUTCOME, SHAPES = "study.json", "shapes.json"
PRETRAINED = "pretrained"
POOLED, SEPARATE, MULTITASK = "pooled", "separate", "multitask"


@dataclass(frozen=True)
class Score:
    """A method's test `metrics`, given a `share` of the labels, on one `task` or else on all rows.

    `rows` counts the labelled rows that it trained and stopped on, and the test rows. `tried` has
    each fine-tuning rate with its error on the validation rows, best first. Where a method cannot
    be fitted to so few rows, `refusal` says why and there are no metrics.
    """

    method: str
    rows: dict[str, int]
    metrics: dict[str, float]
    share: float = 1.0
    task: str | None = None
    tried: tuple[tuple[float, float], ...] = ()
    refusal: str = ""


@dataclass(frozen=True)
class Outcome:
    key: str
    fold: int
    settings: dict[str, Any]
    design: dict[str, Any]
    seed: int
    data_sha256: str
    versions: dict[str, str]
    device: str
    seconds: float
    scores: tuple[Score, ...]


@dataclass(frozen=True)
class Shapes:
    """The single-task model and each task of the multitask one, from `Explanation.to_plain`."""

    pooled: dict[str, Any]
    by_task: dict[str, dict[str, Any]]


def arm_folder(root: Path, dataset: str, arm: str, fold: int | str) -> Path:
    return record.cell_folder(root, dataset, f"_{arm}", fold)


def read_outcomes(root: Path, run: Run) -> tuple[dict[Arm, list[Outcome]], list[Failure]]:
    """The finished folds of each arm, and why the others have no current record."""
    finished: dict[Arm, list[Outcome]] = {arm: [] for arm in run.studies}
    skipped = {(cell.dataset, cell.model): cell for cell in run.skipped}
    failures = []
    for arm in run.studies:
        for fold in arm.folds:
            if isinstance(found := _read(root, run, arm, fold), Outcome):
                finished[arm].append(found)
            elif why := skipped.get((arm.dataset, arm.model)):
                failures.append(replace(found, reason=why.reason, kind=why.kind))
            else:
                failures.append(found)
    return finished, failures


def stale_outcomes(root: Path, run: Run) -> list[Path]:
    """Records that Snakemake may take as done, though they are damaged or have other settings."""
    failures = read_outcomes(root, run)[1]
    paths = (record.cell_folder(root, f.dataset, f.model, f.fold) / OUTCOME for f in failures)
    return [path for path in paths if path.exists()]


def _read(root: Path, run: Run, arm: Arm, fold: int) -> Outcome | Failure:
    folder = arm_folder(root, arm.dataset, arm.name, fold)
    failure = Failure(arm.dataset, folder.parent.name, fold, arm.key, "")
    try:
        if (folder / OUTCOME).exists():
            if (outcome := record.load(Outcome, folder / OUTCOME)).key != arm.key:
                return replace(failure, reason=record.OTHER_SETTINGS)
            if arm.study == "multitask" and run.has_shapes(arm.dataset):
                record.require_intact([folder / SHAPES])
            return outcome
    except InputError as error:
        return replace(failure, reason=str(error))
    # Without a record, a study's job has failed in the ways that a cell's does.
    found = record.outcome(root, arm.dataset, failure.model, fold, arm.key)
    assert isinstance(found, Failure)
    return found
