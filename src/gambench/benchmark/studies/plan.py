"""From a preset's studies to their jobs. Snakemake imports this, so it needs no numerical library.

An arm runs where its data set and its model card are among those chosen for the run.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gambench.benchmark.cell import Cell
from gambench.benchmark.run import Arm
from gambench.benchmark.studies.design import Studies
from gambench.benchmark.studies.outcomes import PRETRAINED, arm_folder
from gambench.core.cards import Cards, digest, look_up
from gambench.errors import InputError

if TYPE_CHECKING:
    from gambench.benchmark.plan import Plan


@dataclass(frozen=True)
class StudyJob:
    """One fold of an arm. `cell` is the table's cell with the study's settings and key.

    The job takes about as long as `work` such cells, and as much memory as one.
    """

    study: str
    method: str
    cell: Cell
    design: dict[str, Any]
    work: float

    @property
    def arm(self) -> str:
        return f"{self.study}-{self.method}"

    def folder(self, root: Path) -> Path:
        return arm_folder(root, self.cell.dataset, self.arm, self.cell.fold)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "StudyJob":
        fields = json.loads(text)
        return cls(**fields | {"cell": Cell(**fields["cell"])})


def check_studies(studies: Studies, cards: Cards) -> None:
    """A misspelt name would otherwise pass for one that the run leaves out."""
    datasets = [*studies.multitask.columns] if studies.multitask else []
    if study := studies.self_supervision:
        datasets += study.shares
        for name in (*study.baselines, *study.settings):
            if look_up(name, cards.models, "model (in the studies)").validation == "averages":
                raise InputError(f"Model {name} averages others, so it is no baseline of a study.")
    for name in datasets:
        look_up(name, cards.datasets, "data set (in the studies)")


def study_jobs(plan: "Plan") -> list[StudyJob]:
    return [*_self_supervision(plan), *_multitask(plan)]


def study_arms(plan: "Plan") -> tuple[Arm, ...]:
    folds: dict[Arm, list[int]] = {}
    for job in study_jobs(plan):
        arm = Arm(job.study, job.method, job.cell.dataset, job.cell.model, job.cell.key)
        folds.setdefault(arm, []).append(job.cell.fold)
    return tuple(replace(arm, folds=tuple(own)) for arm, own in folds.items())


def _self_supervision(plan: "Plan") -> Iterator[StudyJob]:
    if (study := plan.preset.studies.self_supervision) is None:
        return
    for dataset, shares in study.shares.items():
        for method in (PRETRAINED, *study.baselines):
            model = "node_gam" if method == PRETRAINED else method
            design: dict[str, Any] = {"shares": sorted(set(shares))}
            work = len(shares)
            if method == PRETRAINED:
                design |= {"rates": study.rates, "fine_tuning": study.fine_tuning}
                work = 1 + len(shares) * len(study.rates)
            changes = study.settings.get(model, {})
            for cell in _cells(plan, dataset, model, changes, design)[: study.folds]:
                yield StudyJob("self_supervision", method, cell, design, work)


def _multitask(plan: "Plan") -> Iterator[StudyJob]:
    if (study := plan.preset.studies.multitask) is None:
        return
    for dataset, column in study.columns.items():
        design = {"column": column, "n_subnets": study.n_subnets}
        for cell in _cells(plan, dataset, "nam", {}, design):
            yield StudyJob("multitask", "nam", cell, design, 3 + study.n_subnets)


def _cells(
    plan: "Plan", dataset: str, model: str, changes: dict[str, Any], design: dict[str, Any]
) -> list[Cell]:
    if dataset not in plan.datasets or model not in plan.models:
        if plan.config.datasets or plan.config.models:
            return []
        raise InputError(
            f"The preset's studies need {model} on {dataset}. List both in the preset itself."
        )
    return [
        replace(cell, key=digest([cell.key, changes, design]), settings=cell.settings | changes)
        for cell in (plan.cell(dataset, model, fold) for fold in plan.folds(dataset))
    ]
