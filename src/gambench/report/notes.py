"""The sentences under a table: how its means are made, and why a cell has none."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from gambench.benchmark.record import Results
from gambench.benchmark.run import DatasetInfo, Run

BORROWED, UNPLANNED = "°", "\N{EN DASH}"
INSTEAD_OF_A_SCORE = {
    "unfinished": "not run",
    "absent": "no data",
    "refused": "too large",
    "uninstalled": "not installed",
}
_OPENINGS = {
    "failed": "Failed on",
    "unfinished": "Not run on",
    "absent": "No data for",
    "refused": "Too large on",
    "uninstalled": "Left out on",
}


def method(datasets: Sequence[DatasetInfo]) -> str:
    sizes = defaultdict(list)
    for dataset in datasets:
        sizes[len(dataset.folds)].append(dataset.label)
    if sizes.keys() == {1}:
        return "One fold, so there is no standard deviation."
    if len(sizes) == 1:
        return f"Mean ± standard deviation over {next(iter(sizes))} folds."
    each = "; ".join(f"{size} for {', '.join(labels)}" for size, labels in sizes.items())
    return f"Mean ± standard deviation over folds ({each})."


def of_marks(run: Run, texts: Collection[str], marks: Sequence[str]) -> Iterator[str]:
    """For a table whose cells have these `texts` and `marks`."""
    if UNPLANNED in texts:
        yield f"A dash ({UNPLANNED}): the run does not have this model on this data set."
    if any("folds" in mark for mark in marks):
        yield "A mean over fewer folds says so. It is neither ranked nor marked as best."
    if any(BORROWED in mark for mark in marks):
        yield f"{BORROWED} From an earlier run. Its times and memory may be another machine's."
    if run.reference:
        yield from run.reference.notes


def of_failures(results: Results, datasets: Sequence[DatasetInfo]) -> Iterator[str]:
    """One sentence for all the models and data sets that share their folds and reason."""
    labels = {model.name: model.label for model in results.run.models}
    shared = defaultdict(list)
    for dataset in datasets:
        folds, alike = defaultdict(list), defaultdict(list)
        for failure in results.failures:
            if failure.dataset == dataset.name:
                reason = "" if failure.kind == "unfinished" else failure.reason
                folds[failure.model, failure.kind, reason].append(str(failure.fold))
        for (model, kind, reason), numbers in folds.items():
            where = f", {'folds' if len(numbers) > 1 else 'fold'} {', '.join(numbers)}"
            if kind != "failed" and len(numbers) == len(dataset.folds):
                where = ""
            alike[kind, where, reason].append(labels[model])
        for (kind, where, reason), models in alike.items():
            shared[kind, f"{where}: {names(models, dataset)}. {reason}"].append(dataset.label)
    for (kind, rest), places in shared.items():
        yield f"{_OPENINGS[kind]} {', '.join(places)}{rest}".rstrip()
    averaged = {own.dataset for own in results.records if own.weights}
    for dataset in datasets:
        if dataset.name in averaged and any(f.dataset == dataset.name for f in results.failures):
            yield f"On {dataset.label}, an average leaves a model out where it has no score."


def names(labels: Sequence[str], dataset: DatasetInfo) -> str:
    return "every model" if len(labels) == len(dataset.keys) > 1 else ", ".join(labels)
