"""The comparison: each model on each data set and fold, and their model average."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from gambench.benchmark.experiment import Experiment
from gambench.benchmark.experiments.search import with_search
from gambench.benchmark.job import Job
from gambench.benchmark.plan import Plan
from gambench.benchmark.record import Record
from gambench.benchmark.run import Run
from gambench.errors import InputError

if TYPE_CHECKING:
    from gambench.benchmark.trainer import Trainer


class ModelComparison(Experiment):
    """Part of every run. Its sections are the body of the report, in `gambench.report`."""

    def jobs(self, plan: Plan) -> Iterator[Job]:
        for dataset in plan.datasets:
            for model in plan.models_on(dataset):
                for fold in plan.folds(dataset):
                    yield _cell(plan, dataset, model, fold)

    @staticmethod
    def run(job: Job, trainer: "Trainer") -> Record:
        if job.validation != "averages":
            return trainer.run_cell()
        from gambench.benchmark.experiments.comparison.average import run_average

        return run_average(job, trainer)

    def annotate(self, plan: Plan, run: Run) -> Run:
        return replace(run, notes=(*run.notes, *_second_fit_notes(plan), *_data_notes(plan)))


def _cell(plan: Plan, dataset: str, model: str, fold: int) -> Job:
    if plan.models[model].validation != "averages":
        return with_search(plan, plan.job(dataset, model, fold))
    needs = {m: _cell(plan, dataset, m, fold).key for m in _members(plan, plan.models_on(dataset))}
    if not needs:
        raise InputError(
            f"Model {model} has nothing to average. Add models that predict the validation rows "
            f"in preset {plan.config.preset!r}, such as xgb and nam."
        )
    return replace(plan.job(dataset, model, fold, {"estimators": needs}), needs=needs)


def _members(plan: Plan, models: Iterable[str]) -> list[str]:
    """Those that an average draws on, since they predict the validation rows."""
    return [m for m in models if plan.models[m].validation != "averages" and not plan.fits_once(m)]


def _second_fit_notes(plan: Plan) -> Iterator[str]:
    skipped = "Second fits, which only add validation predictions, were skipped"
    has_average = any(card.validation == "averages" for card in plan.models.values())
    if not plan.preset.second_fit:
        members = ", ".join(plan.models[name].label for name in _members(plan, plan.models))
        # An average that is taken from a reference has the members that it had there.
        is_own = has_average and not plan.config.reference
        average = f" The average therefore draws only on {members}." if is_own else ""
        yield f"{skipped}.{average}"
    elif once := ", ".join(c.label for c in plan.models.values() if plan.fits_once(c.name)):
        average = " The average therefore leaves those out." if has_average else ""
        yield f"{skipped} for {once}.{average}"


def _data_notes(plan: Plan) -> Iterator[str]:
    for name, card in plan.datasets.items():
        models = (plan.models[model] for model in plan.models_on(name))
        if card.monotone and (free := ", ".join(m.label for m in models if not m.monotone)):
            yield f"Fitted to {card.label} without its monotone constraints: {free}."
        if card.note:
            yield card.note
        if card.weight is not None:
            yield (
                f"Fits and scores on {card.label} are weighted by {card.weight}; "
                "the plots of predictions are not."
            )
