"""Random search: a job for each trial, and then the table's cell with the best settings.

Each fold has its own search, since one fold's validation rows are the others' test rows.
"""

import json
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gambench.benchmark.experiment import Experiment
from gambench.benchmark.job import Job
from gambench.benchmark.plan import Plan
from gambench.benchmark.record import Record, read_record
from gambench.benchmark.run import ModelInfo, Run
from gambench.core.cards import digest
from gambench.errors import InputError

if TYPE_CHECKING:
    from gambench.benchmark.trainer import Trainer


class Search(Experiment):
    """Runs as `--search` or the preset's `search` asks. The comparison lists each winner."""

    def jobs(self, plan: Plan) -> Iterator[Job]:
        if plan.config.search and not _trial_counts(plan):
            raise InputError(
                "None of these models has a space to search. Give its card a 'search'."
            )
        for dataset in plan.datasets:
            for model in plan.models_on(dataset):
                for fold in plan.folds(dataset):
                    yield from _trials(plan, dataset, model, fold)

    @staticmethod
    def run(job: Job, trainer: "Trainer") -> Record:
        if job.needs:
            settings, search = choose(trainer.root, job)
            return replace(trainer.run_cell(**settings), search=search)
        fitted = trainer.fit(trainer.fold, hold_out=True)
        metrics = trainer.score(trainer.predict(fitted, trainer.fold.validation))
        return trainer.record(fit_seconds=fitted.seconds, validation_metrics=metrics)

    def annotate(self, plan: Plan, run: Run) -> Run:
        if not (counts := _trial_counts(plan)):
            return run
        models = tuple(_searched(m, counts[m.name]) if m.name in counts else m for m in run.models)
        labels = ", ".join(plan.models[name].label for name in counts)
        # A preset's own notes may say that nothing is tuned.
        note = f"In this run, settings were searched for {labels}, and for no other model."
        return replace(run, models=models, notes=(*run.notes, note))


def with_search(plan: Plan, cell: Job) -> Job:
    """`cell`, or if its model is searched, the job that fits the best trial in its place."""
    if not (needs := {trial.name: trial.key for trial in _trials(plan, *cell.place)}):
        return cell
    metric = plan.datasets[cell.dataset].metric
    key = digest([cell.key, list(needs.values()), metric])
    return replace(cell, key=key, experiment="search", design={"metric": metric}, needs=needs)


def choose(root: Path, winner: Job) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that did best on the validation rows, and the `Record.search` that says so."""
    metric = winner.design["metric"]
    found = (read_record(root, winner.dataset, n, winner.fold, k) for n, k in winner.needs.items())
    trials = {number: own for number, own in enumerate(found) if isinstance(own, Record)}
    values = {
        number: trial.validation_metrics[metric]
        for number, trial in trials.items()
        if metric in trial.validation_metrics
    }
    if not values:
        reason = next((own["refusal"] for trial in trials.values() for own in trial.scores), "")
        raise InputError(f"No trial of the search has a validation {metric}. {reason}".strip())
    best = (max if metric == "auc" else min)(values, key=values.__getitem__)
    settings = trials[best].settings
    return settings, {
        "trials": len(winner.needs),
        "scored": len(values),
        "seconds": sum(trial.fit_seconds for trial in trials.values()),
        "winner": best,
        "settings": {
            name: value
            for name, value in settings.items()
            if (name, value) not in winner.settings.items()
        },
        "metric": metric,
        "value": values[best],
    }


def draws(space: Mapping[str, Sequence[Any]], count: int, seed: int) -> list[dict[str, Any]]:
    """`count` different points of a card's space, or all of them. A larger count only adds some."""
    distinct = {
        names: list({json.dumps(choice): choice for choice in space[names]}.values())
        for names in sorted(space)
    }
    sizes = [len(choices) for choices in distinct.values()]
    # Of this generator's methods, only random() is sure to stay the same between versions.
    rng = random.Random(seed)
    picked: dict[tuple[int, ...], None] = {}
    while len(picked) < min(count, math.prod(sizes)):
        picked[tuple(int(rng.random() * size) for size in sizes)] = None
    return [_settings(distinct, positions) for positions in picked]


def _settings(space: Mapping[str, Sequence[Any]], positions: Sequence[int]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for (names, choices), position in zip(space.items(), positions, strict=True):
        values = choices[position] if "," in names else [choices[position]]
        settings.update(zip(map(str.strip, names.split(",")), values, strict=True))
    return settings


def _points(plan: Plan, dataset: str, model: str) -> list[dict[str, Any]]:
    """Every data set and fold tries the same ones."""
    asked = plan.preset.search.get(model) if plan.config.search is None else plan.config.search
    if not asked or plan.models[model].validation == "averages":
        return []
    space = plan.card(dataset, model).search
    return draws(space, asked, plan.config.seed) if space else []


def _trial_counts(plan: Plan) -> dict[str, int]:
    dataset = next(iter(plan.datasets))
    return {model: count for model in plan.models if (count := len(_points(plan, dataset, model)))}


def _trials(plan: Plan, dataset: str, model: str, fold: int) -> Iterator[Job]:
    for number, point in enumerate(_points(plan, dataset, model)):
        job = plan.job(dataset, model, fold, point, second_fit=False)
        yield replace(job, experiment="search", arm=f"search-{model}-{number}", optional=True)


def _searched(model: ModelInfo, n_trials: int) -> ModelInfo:
    note = (
        f"{model.note} In each fold, the best of {n_trials:,} random settings on that fold's "
        "validation rows. Its time leaves out the search."
    )
    return replace(model, label=f"{model.label} (searched)", note=note.strip())
