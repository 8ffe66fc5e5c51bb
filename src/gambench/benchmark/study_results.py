"""One study's part of a results folder, as its `sections` read it."""

from collections import defaultdict
from typing import Any

import numpy as np

from gambench.benchmark.record import Record, Results
from gambench.benchmark.run import DatasetInfo
from gambench.render import METRICS, Section, Table, score_entry

SPREAD = "Means over folds; ± is one standard deviation."


class StudyResults:
    """Only methods whose every fold has finished count, since a few folds could flatter one.

    Attributes
    ----------
    results : Results
        The whole folder.
    name : str
        That of the experiment.
    design : dict
        The preset's section for it.
    records : list of Record
        Method by method, and fold by fold.
    datasets : list of DatasetInfo
        Those that have records.
    """

    def __init__(self, results: Results, name: str) -> None:
        self.results, self.name, self.design = results, name, results.run.designs.get(name, {})
        own = {(arm.dataset, arm.name) for arm in results.run.arms if arm.experiment == name}
        self._failures = [f for f in results.study_failures if (f.dataset, f.model) in own]
        finished = own - {(failure.dataset, failure.model) for failure in self._failures}
        self.records = [r for r in results.study_records if (r.dataset, r.model) in finished]
        self.datasets = [d for d in results.run.datasets if self.records_on(d)]

    def records_on(self, dataset: DatasetInfo) -> list[Record]:
        return [record for record in self.records if record.dataset == dataset.name]

    def scores(self, dataset: DatasetInfo, **labels: Any) -> list[dict[str, Any]]:
        """Those with these labels, such as `method="ebm"`, fold by fold."""
        every = (score for record in self.records_on(dataset) for score in record.scores)
        return [score for score in every if labels.items() <= score.items()]

    def distinct(self, dataset: DatasetInfo, label: str) -> list[Any]:
        """The values that a label takes, in the order of the scores."""
        return list(dict.fromkeys(score[label] for score in self.scores(dataset)))

    def values(self, dataset: DatasetInfo, metric: str | None = None, **labels: Any) -> np.ndarray:
        """Those scores' `metric`, by default the data set's own. NaN where it has no value."""
        scores = self.scores(dataset, **labels)
        return np.array([own["metrics"].get(metric or dataset.metric, np.nan) for own in scores])

    def missing(self) -> list[str]:
        """A sentence for each data set and reason that jobs have no record."""
        methods: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for failure in self._failures:
            method = failure.model[1:].removeprefix(f"{self.name}-")
            methods[failure.dataset, failure.reason][method] = None
        return [
            f"No scores on {dataset} for {', '.join(own)}. {reason}"
            for (dataset, reason), own in methods.items()
        ]

    def labels(self) -> list[str]:
        """The keys of the scores that hold one plain value, beside `method`."""
        entries = (entry for r in self.records for score in r.scores for entry in score.items())
        plain = (key for key, value in entries if not isinstance(value, dict | list | tuple))
        return [key for key in dict.fromkeys(plain) if key not in ("method", "refusal")]

    def default_section(self) -> Section:
        """A row for each method and each combination of the labels."""
        keys, rows = ["method", *self.labels()], []
        for dataset in self.datasets:
            groups = defaultdict(list)
            for score in self.scores(dataset):
                names = tuple(str(score.get(key, "")) for key in keys)
                groups[names].append(score["metrics"].get(dataset.metric, np.nan))
            for names, values in groups.items():
                entry = score_entry(np.array(values), dataset.metric)
                rows.append([heading(dataset), *names, entry])
        title, *columns = (key.replace("_", " ").capitalize() for key in (self.name, *keys))
        table = self.table(f"{title}: test scores", ["Data set", *columns, "Test"], rows, [SPREAD])
        return Section(title, tables=[table])

    def table(self, title: str, header: list[str], rows: list[Any], notes: list[str]) -> Table:
        """The study's main table, whose rows are grouped by their first column.

        Its notes gain the run's label and what is `missing`.
        """
        notes = [f"{self.results.run.title}. {notes[0]}", *notes[1:], *self.missing()]
        return Table(title, header, rows, notes, f"study_{self.name}", n_labels=2, grouped=True)


def heading(dataset: DatasetInfo) -> str:
    return f"{dataset.label} ({METRICS[dataset.metric].heading})"
