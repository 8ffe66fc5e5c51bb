"""The sections that the studies and the federation give of themselves, as tabs."""

from collections import defaultdict

import pandas as pd

from gambench.benchmark.experiment import Experiment, experiment_names, find_experiment
from gambench.benchmark.record import Results
from gambench.benchmark.study_results import StudyResults
from gambench.errors import InputError
from gambench.render import Section, Tab, Table, escape

# Columns that study_scores.csv always has, and what they hold where a study says nothing.
_LABELS = {"share": 1.0, "task": None, "labelled_rows": None, "fine_tuning_rate": None}


def experiment_tabs(results: Results) -> list[Tab]:
    sections: dict[str, list[Section]] = defaultdict(list)
    studies = []
    for name in results.run.designs:
        if name not in experiment_names():
            raise InputError(
                f"{results.root} has the study {name!r}, which this gambench lacks, so it stays as "
                f"it is. To redraw it, add its file as gambench/benchmark/experiments/{name}.py."
            )
        kind, study = find_experiment(name), StudyResults(results, name)
        sections[kind.tab] += kind.sections(study)
        if kind.tab == Experiment.tab:
            studies.append(study)
    if studies:
        every = Table(name="study_scores", values=_every_score(studies))
        sections[Experiment.tab].append(Section("Values", tables=[every]))
    return [Tab(escape.file_name(tab.lower()), tab, own) for tab, own in sorted(sections.items())]


def _every_score(studies: list[StudyResults]) -> pd.DataFrame:
    own = [label for study in studies for label in study.labels()]
    labels = list(dict.fromkeys([*_LABELS, *own]))
    lines = [
        [study.name, record.dataset, score["method"], record.fold]
        + [score.get(label, _LABELS.get(label)) for label in labels]
        + [metric, value]
        for study in studies
        for record in study.records
        for score in record.scores
        for metric, value in score["metrics"].items()
    ]
    columns = ["study", "dataset", "method", "fold", *labels, "metric", "value"]
    return pd.DataFrame(lines, columns=columns, dtype=object)
