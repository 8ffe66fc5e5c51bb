"""The sections that the studies and the federation give of themselves, as tabs."""

from collections import defaultdict

import pandas as pd

from gambench.benchmark.experiment import Experiment, experiment_names, find_experiment
from gambench.benchmark.record import Results
from gambench.benchmark.study_results import StudyResults
from gambench.render import Section, Tab, Table, escape

_LABELS = {"share": 1.0, "task": None, "labelled_rows": None, "fine_tuning_rate": None}


def experiment_tabs(results: Results) -> list[Tab]:
    """A folder may have a study whose module is not installed. It gets the default section."""
    sections: dict[str, list[Section]] = defaultdict(list)
    studies = []
    for name in results.run.designs:
        kind = find_experiment(name) if name in experiment_names() else Experiment
        study = StudyResults(results, name)
        sections[kind.tab] += kind.sections(study)
        if kind.tab == Experiment.tab:
            studies.append(study)
    if studies:
        every = Table(name="study_scores", values=_every_score(studies))
        sections[Experiment.tab].append(Section("Values", tables=[every]))
    return [Tab(escape.file_name(tab.lower()), tab, own) for tab, own in sorted(sections.items())]


def _every_score(studies: list[StudyResults]) -> pd.DataFrame:
    lines = [
        (study.name, record.dataset, score["method"], record.fold, *labels, metric, value)
        for study in studies
        for record in study.records
        for score in record.scores
        for labels in [[score.get(label, default) for label, default in _LABELS.items()]]
        for metric, value in score["metrics"].items()
    ]
    columns = ["study", "dataset", "method", "fold", *_LABELS, "metric", "value"]
    return pd.DataFrame(lines, columns=columns, dtype=object)
