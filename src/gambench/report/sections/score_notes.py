"""The sentences under a table of scores: how its means are made, and why an entry has none."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from gambench.benchmark.run import DatasetInfo
from gambench.render import METRICS, Entry
from gambench.report.comparison import Comparison

BORROWED, _UNPLANNED = "°", "\N{EN DASH}"
_INSTEAD_OF_A_SCORE = {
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

Measure = tuple[DatasetInfo, str]  # A column's data set and metric.


def instead_of_a_score(comparison: Comparison, dataset: DatasetInfo, model: str) -> Entry:
    if model in comparison.records(dataset):
        return Entry("undefined", emphasis="faint")
    failures = comparison.results.failures
    kinds = [f.kind for f in failures if (f.dataset, f.model) == (dataset.name, model)]
    if failed := kinds.count("failed"):
        return Entry(f"failed {failed}/{len(dataset.folds)}", emphasis="bad")
    return Entry(_INSTEAD_OF_A_SCORE[kinds[0]] if kinds else _UNPLANNED, emphasis="faint")


def remark_on(entry: Entry) -> str:
    """What an entry's numbers do not say."""
    return entry.text if entry.text in _INSTEAD_OF_A_SCORE.values() else entry.mark.strip()


def of_table(
    comparison: Comparison, measures: Sequence[Measure], columns: Sequence[Mapping[str, Entry]]
) -> list[str]:
    """`columns` has the entries of each measure, by model."""
    datasets = list({dataset.name: dataset for dataset, _ in measures}.values())
    run = comparison.run
    return [
        *((_method(datasets), *run.notes) if comparison.results.records else ()),
        *comparison.footnotes(columns[0]),
        *_of_marks([entry for column in columns for entry in column.values()]),
        *(run.reference.notes if run.reference else ()),
        *(note for measure in measures for note in _of_undefined(comparison, *measure)),
        *_of_failures(comparison, datasets),
    ]


def _method(datasets: Sequence[DatasetInfo]) -> str:
    sizes = defaultdict(list)
    for dataset in datasets:
        sizes[len(dataset.folds)].append(dataset.label)
    if sizes.keys() == {1}:
        return "One fold, so there is no standard deviation."
    if len(sizes) == 1:
        return f"Mean ± standard deviation over {next(iter(sizes))} folds."
    each = "; ".join(f"{size} for {', '.join(labels)}" for size, labels in sizes.items())
    return f"Mean ± standard deviation over folds ({each})."


def _of_marks(entries: Sequence[Entry]) -> Iterator[str]:
    if any(entry.text == _UNPLANNED for entry in entries):
        yield f"A dash ({_UNPLANNED}): the run does not have this model on this data set."
    if any("folds" in entry.mark for entry in entries):
        yield "A mean over fewer folds says so. It is neither ranked nor marked as best."
    if any(BORROWED in entry.mark for entry in entries):
        yield f"{BORROWED} From an earlier run. Its times and memory may be another machine's."


def _of_undefined(comparison: Comparison, dataset: DatasetInfo, metric: str) -> Iterator[str]:
    scores, short = comparison.scores(dataset, metric), defaultdict(list)
    for model, records in comparison.records(dataset).items():
        if (defined := len(scores.get(model, ()))) < len(records):
            short[defined].append(model)
    for defined, models in short.items():
        yield (
            f"{METRICS[metric].label} on {dataset.label} is defined in only {defined} of "
            f"{len(dataset.folds)} folds, for {_names(comparison, dataset, models)}."
        )


def _of_failures(comparison: Comparison, datasets: Sequence[DatasetInfo]) -> Iterator[str]:
    """One sentence for all the models and data sets that share their folds and reason."""
    results, shared = comparison.results, defaultdict(list)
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
            alike[kind, where, reason].append(model)
        for (kind, where, reason), models in alike.items():
            rest = f"{where}: {_names(comparison, dataset, models)}. {reason}"
            shared[kind, rest].append(dataset.label)
    for (kind, rest), labels in shared.items():
        yield f"{_OPENINGS[kind]} {', '.join(labels)}{rest}".rstrip()
    averaged = {own.dataset for own in results.records if own.weights}
    for dataset in datasets:
        if dataset.name in averaged and any(f.dataset == dataset.name for f in results.failures):
            yield f"On {dataset.label}, an average leaves a model out where it has no score."


def _names(comparison: Comparison, dataset: DatasetInfo, models: Sequence[str]) -> str:
    if len(models) == len(dataset.keys) > 1:
        return "every model"
    return ", ".join(comparison.model_labels[model] for model in models)
