"""The federated experiment's tables: its scores, the targets, and the published figures."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.study_results import SPREAD, StudyResults
from gambench.render import Entry, Table, format_score, score_entry

METHODS = {
    "linear": "Logistic regression",
    "nam": "Pooled NAM ensemble",
    "one_site": "Pooled NAM",
    "fedavg": "NAM, FedAvg",
    "scaffold": "NAM, SCAFFOLD",
    "shapes": "NAM, shape averaging",
    "mlp": "MLP, FedAvg",
    "alone": "NAM, each site alone",
}
FEDERATED = ("fedavg", "scaffold", "shapes")
_PARTS = ("train", "validation", "test")
_MOST_GAP = {"even": 0.01, "label": 0.02, "column": 0.02}


@dataclass(frozen=True)
class Scenario:
    """A number of sites, and how the rows are dealt to them."""

    n_sites: int
    partition: str
    label: str

    @property
    def labels(self) -> dict[str, int | str]:
        """Those of its scores."""
        return {"n_sites": self.n_sites, "partition": self.partition}


POOLED = Scenario(1, "pooled", "Pooled")


def scenarios(study: StudyResults) -> list[Scenario]:
    column = " or ".join(dict.fromkeys(record.design["column"] for record in study.records))
    how = {"even": "even", "label": "by label", "column": f"by {column}"}
    return [Scenario(n, p, f"{n} sites, {how[p]}") for n in study.design["sites"] for p in how]


def tables(study: StudyResults) -> list[Table]:
    published = _published(study)
    return [_targets(study), _scores(study), *[published] * bool(published.rows)]


def _auc(
    study: StudyResults, dataset: DatasetInfo, scenario: Scenario, method: str, part: str = "test"
) -> np.ndarray:
    return study.values(dataset, f"{part}_auc", method=method, **scenario.labels)


def _targets(study: StudyResults) -> Table:
    rows = []
    for dataset in study.datasets:
        pooled = max(_auc(study, dataset, POOLED, method).mean() for method in ("nam", "one_site"))
        for scenario in scenarios(study):
            alone = _auc(study, dataset, scenario, "alone").mean()
            row: list[str | Entry] = [dataset.label, scenario.label]
            row += [format_score(pooled, "auc"), format_score(alone, "auc")]
            for method in FEDERATED:
                auc = _auc(study, dataset, scenario, method).mean()
                text = format_score(auc, "auc")
                met = pooled - auc <= _MOST_GAP[scenario.partition] and auc > alone
                row.append(f"{text} met" if met else Entry(f"{text} missed", emphasis="bad"))
            rows.append(row)
    header = ["Data set", "Sites", "Pooled", "Alone", "FedAvg", "SCAFFOLD", "Shape mean"]
    notes = [
        "Pooled is the better of the two pooled NAMs.",
        f"Met: at most {_MOST_GAP['even']} below it on even sites, or {_MOST_GAP['label']} on "
        "skewed ones, and above the mean site alone.",
    ]
    table = study.table("Federated NAM: mean test AUC against the targets", header, rows, notes)
    return replace(table, name="federation_targets")


def _scores(study: StudyResults) -> Table:
    pooled, others = list(METHODS)[:3], list(METHODS)[3:]
    rows = []
    for scenario in (POOLED, *scenarios(study)):
        for method in pooled if scenario == POOLED else others:
            row: list[str | Entry] = [scenario.label, METHODS[method]]
            for dataset in study.datasets:
                *seen, test = (_auc(study, dataset, scenario, method, part) for part in _PARTS)
                row += [format_score(own.mean(), "auc") for own in seen]
                row.append(score_entry(test, "auc"))
            rows.append(row)
    header = ["Sites", "Method", *(f"{d.label} {part}" for d in study.datasets for part in _PARTS)]
    notes = [
        SPREAD,
        "The pooled NAM is the federated one with all rows at one site. The ensemble is "
        "NAMClassifier, with its own encoding and schedule.",
        "Each site alone is a mean over sites: on their own training and validation rows, and "
        "on the test rows of all. They use the shared bins.",
    ]
    table = study.table("AUC by sites and method", header, rows, notes)
    return replace(table, name="federation", values=_values(study), folded=True)


def _values(study: StudyResults) -> pd.DataFrame:
    lines = [
        dict(score, dataset=own.dataset, fold=own.fold, sites=score["n_sites"], **score["metrics"])
        for own in study.records
        for score in own.scores
    ]
    columns = ["dataset", "fold", "sites", "partition", "method", *(f"{p}_auc" for p in _PARTS)]
    return pd.DataFrame(lines, columns=columns)


def _published(study: StudyResults) -> Table:
    rows = []
    for dataset in study.datasets:
        for method, theirs in study.design["published"].get(dataset.name, {}).items():
            own = (_auc(study, dataset, s, method) for s in (POOLED, *scenarios(study)))
            means = [values.mean() for values in own if len(values)]
            ours = " to ".join(dict.fromkeys(format_score(end(means), "auc") for end in (min, max)))
            rows.append([dataset.label, METHODS[method], f"{theirs:g}", ours])
    title, notes = "Test AUC beside the published", [study.design["published_note"]]
    header = ["Data set", "Method", "Published", "Here, over the partitions"]
    return Table(title, header, rows, notes, "federation_published", n_labels=2, folded=True)
