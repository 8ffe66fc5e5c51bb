"""Taking a run's cells from a kept folder, where they are the very cells that it would train."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from gambench.benchmark import record
from gambench.benchmark.job import Job
from gambench.benchmark.record import Record, Results
from gambench.benchmark.run import Reference, Run
from gambench.core.files import replacing
from gambench.errors import InputError

# It lists the files that `gambench keep` wrote, and so marks a kept folder.
MANIFEST = "kept.json"

_TAKEN = "Taken from an earlier run"
_OWN = "Already in the results folder"
_OTHER_KEY = "Not taken from the reference, which has other settings or another data set card"
_OTHER_DATA = "Not taken from the reference, which had other data"
_AVERAGE_STAYS = "Still the reference's average of its own models, without those trained here"
_NO_AVERAGE = "Left out, since the reference keeps no predictions to average"


def refuse_as_output(root: Path) -> None:
    if (root / MANIFEST).exists():
        raise InputError(
            f"{root} is a kept folder, which no run writes to. Choose another results folder, and "
            f"pass --reference {root} to build on it."
        )


def borrow(folder: Path, run: Run, cells: Iterable[Job], root: Path) -> Run:
    """`run`, taking from the kept `folder` those of its `cells` that have the same key there.

    The records already in `root` tell which data this run has.
    """
    if not (folder / MANIFEST).exists():
        raise InputError(
            f"{folder} is not a kept folder, such as results/reference/standard. "
            "'gambench keep' makes one from a run."
        )
    results = record.read_results(folder)
    theirs = {(r.dataset, r.model, r.fold): r for r in results.records}
    by_dataset = defaultdict(list)
    for cell in cells:
        by_dataset[cell.dataset].append(cell)
    verdicts = [v for own in by_dataset.values() for v in _judge(own, theirs, root)]
    if verdicts and all(verdict == _OTHER_KEY for _, verdict in verdicts):
        raise InputError(
            f"No cell of {folder} has this run's settings. It is preset {results.run.preset!r}. "
            "The preset, the seed, the device and the cards all have to agree with it."
        )

    folds: dict[str, dict[str, tuple[int, ...]]] = {}
    keys = {dataset.name: dict(dataset.keys) for dataset in run.datasets}
    for cell, verdict in verdicts:
        if verdict in (_TAKEN, _AVERAGE_STAYS):
            own = folds.setdefault(cell.dataset, {})
            own[cell.model] = (*own.get(cell.model, ()), cell.fold)
            keys[cell.dataset][cell.model] = theirs[cell.dataset, cell.model, cell.fold].key
        elif verdict == _NO_AVERAGE:
            keys[cell.dataset].pop(cell.model, None)
    return replace(
        run,
        datasets=tuple(replace(dataset, keys=keys[dataset.name]) for dataset in run.datasets),
        reference=Reference(_digest(results), folds, _notes(run, verdicts)),
    )


def copy_in(folder: Path, root: Path) -> None:
    """So that the results folder can be redrawn without its reference."""
    for path in (folder / record.KEPT).glob("*"):
        with replacing(root / record.KEPT / path.name) as partial:
            shutil.copyfile(path, partial)


def is_copied_in(folder: Path, root: Path) -> bool:
    copies = {path: root / record.KEPT / path.name for path in (folder / record.KEPT).glob("*")}
    return all(c.is_file() and c.read_bytes() == path.read_bytes() for path, c in copies.items())


def _judge(
    cells: Sequence[Job], theirs: dict[tuple[str, str, int], Record], root: Path
) -> list[tuple[Job, str]]:
    """What becomes of one data set's cells. Those that are simply new are not listed."""
    outcomes = (record.read_record(root, *cell.place, cell.key) for cell in cells)
    ours = {(own.model, own.fold): own for own in outcomes if isinstance(own, Record)}
    hashes = {own.data_sha256 for own in ours.values()}
    verdicts, averages = [], defaultdict(list)
    for cell in cells:
        found = theirs.get((cell.dataset, cell.model, cell.fold))
        if cell.validation == "averages":
            averages[cell.model].append((cell, found))
        elif found and found.key != cell.key:
            verdicts.append((cell, _OTHER_KEY))
        elif found and hashes - {found.data_sha256}:
            verdicts.append((cell, _OTHER_DATA))
        elif found:
            verdicts.append((cell, _OWN if (cell.model, cell.fold) in ours else _TAKEN))
    taken = {cell.model for cell, verdict in verdicts if verdict == _TAKEN}
    for folds in averages.values():
        if taken.isdisjoint(folds[0][0].settings["estimators"]):
            continue
        if all(found and found.key == cell.key for cell, found in folds):
            verdict = _TAKEN
        elif all(found and _same_method(cell, found) for cell, found in folds):
            verdict = _AVERAGE_STAYS
        else:
            verdict = _NO_AVERAGE
        verdicts += [(cell, verdict) for cell, _ in folds]
    return verdicts


def _same_method(average: Job, found: Record) -> bool:
    settings = {name: value for name, value in average.settings.items() if name != "estimators"}
    return average.estimator == found.estimator and settings.items() <= found.settings.items()


def _notes(run: Run, verdicts: Sequence[tuple[Job, str]]) -> tuple[str, ...]:
    """A sentence for each verdict and set of models, naming the data sets that share them."""
    notes = []
    for verdict in (_TAKEN, _AVERAGE_STAYS, _NO_AVERAGE, _OTHER_KEY, _OTHER_DATA):
        cells = {(cell.dataset, cell.model) for cell, own in verdicts if own == verdict}
        alike = defaultdict(list)
        for dataset in run.datasets:
            if models := [m.label for m in run.models if (dataset.name, m.name) in cells]:
                alike[", ".join(models)].append(dataset.label)
        notes += [f"{verdict}: {who}, on {', '.join(where)}." for who, where in alike.items()]
    return tuple(notes) or ("No cell was taken from the reference.",)


def _digest(results: Results) -> str:
    content = hashlib.sha256()
    for path in sorted((results.root / record.KEPT).glob("*")):
        content.update(path.read_bytes())
    return content.hexdigest()[:16]
