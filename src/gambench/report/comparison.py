"""A run's records, arranged for comparing its models. Every section reads them from here."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gambench.benchmark.record import Record, Results
from gambench.benchmark.run import DatasetInfo
from gambench.render import Figure, Panel, escape, footnotes, model_styles

ByFold = dict[int, float]
_TRUTH = "gambench.estimators.truth."


class Comparison:
    """Models go by name, in table order. The `rivals` are all but the known true functions.

    A model counts on the folds that it has finished, and not at all where one of them failed,
    since the others would flatter it.
    """

    def __init__(self, results: Results) -> None:
        run = results.run
        self.results, self.run, self.datasets = results, run, run.datasets
        self.label = run.title
        self.styles = model_styles(run.models)
        self.model_labels = {model.name: model.label for model in run.models}
        self.dataset_labels = {dataset.name: dataset.label for dataset in run.datasets}
        self.truths = sorted({r.model for r in results.records if r.estimator.startswith(_TRUTH)})
        self.rivals = [model for model in self.styles if model not in self.truths]
        failed = {(f.dataset, f.model) for f in results.failures if f.kind == "failed"}
        self._records = defaultdict(list)
        for record in results.records:
            if (record.dataset, record.model) not in failed:
                self._records[record.dataset, record.model].append(record)

    def records(self, dataset: DatasetInfo) -> dict[str, list[Record]]:
        """Of each model that counts on this data set."""
        return {m: own for m in self.styles if (own := self._records.get((dataset.name, m)))}

    def scores(self, dataset: DatasetInfo, metric: str = "") -> dict[str, ByFold]:
        """Of each model that has any; by default in the metric that heads the data set's column."""
        found: dict[str, ByFold] = {}
        for model, records in self.records(dataset).items():
            for record in records:
                if math.isfinite(value := _score(record, metric or dataset.metric)):
                    found.setdefault(model, {})[record.fold] = value
        return found

    def rival_scores(self, dataset: DatasetInfo) -> dict[str, ByFold]:
        return {m: folds for m, folds in self.scores(dataset).items() if m in self.rivals}

    def n_rows(self, dataset: DatasetInfo) -> tuple[int, int]:
        """How many rows a fold tests on, and how many the data set has."""
        counts = [r.rows for r in self.results.records if r.dataset == dataset.name]
        fullest = max(counts, key=lambda rows: sum(rows.values()), default={"test": 0})
        return fullest["test"], sum(fullest.values())

    def by_table(self) -> dict[str, "Comparison"]:
        """One for each of a preset's several tables, by its name. Else this one, named ""."""
        results, found = self.results, {}
        for table in self.run.tables:
            datasets = tuple(
                replace(dataset, keys=keys)
                for name in table.datasets
                for dataset in self.datasets
                if dataset.name == name
                if (keys := {m: key for m, key in dataset.keys.items() if m in table.models})
            )
            if cells := {(dataset.name, model) for dataset in datasets for model in dataset.keys}:
                label = f"{table.label} ({self.run.label})"
                run = replace(self.run, label=label, datasets=datasets, tables=())
                records = tuple(r for r in results.records if (r.dataset, r.model) in cells)
                failures = tuple(f for f in results.failures if (f.dataset, f.model) in cells)
                own = replace(results, run=run, records=records, failures=failures)
                found[table.name] = Comparison(own)
        return found or {"": self}

    def footnotes(self, models: Iterable[str]) -> list[str]:
        return footnotes(self.styles[model] for model in models)

    def figure(
        self,
        name: str,
        title: str,
        panels: Sequence[Panel],
        caption: str,
        models: Sequence[str],
        *,
        dataset: DatasetInfo | None = None,
        n_columns: int = 3,
        legend: bool = False,
    ) -> Figure:
        """A figure of these `models`, which names its run, and goes into its data set's folder."""
        if dataset:
            name, title = f"{escape.file_name(dataset.name)}/{name}", f"{dataset.label}: {title}"
        caption = " ".join([f"{self.label}.", caption, *self.footnotes(models)])
        styles = [self.styles[model] for model in models] if legend else []
        return Figure(title, panels, caption, name, n_columns, styles)

    def describe_means(self, dataset: DatasetInfo, marks: str = "") -> str:
        """What a data set's charts average over, and what their `marks`, such as bands, show."""
        n_folds = len(dataset.folds)
        if n_folds == 1:
            return "One fold"
        counts = {self.model_labels[m]: len(own) for m, own in self.records(dataset).items()}
        fewer = ", ".join(f"{label}: {n}" for label, n in counts.items() if n < n_folds)
        means = f"Means over {n_folds} folds" + (fewer and f" ({fewer})")
        return f"{means}; {marks} are ± 1 standard deviation" if marks else means

    def borrows(self, records: Iterable[Record]) -> bool:
        """Whether any of these comes from an earlier run."""
        return any(self.run.borrows(own.dataset, own.model, own.fold) for own in records)


def _score(record: Record, metric: str) -> float:
    scores = {"fit_seconds": record.fit_seconds, "peak_mb": record.peak_mb, **record.metrics}
    # Not every record states these two, but they follow exactly.
    scores.setdefault("mse", scores.get("rmse", math.nan) ** 2)
    scores.setdefault("error", 1 - scores.get("accuracy", math.nan))
    return scores.get(metric, math.nan)
