"""A plan as its report will see it: labels, keys, notes, and the cells that are left out."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from gambench.benchmark.run import DatasetInfo, Failure, ModelInfo, Run, Study
from gambench.benchmark.studies.plan import study_arms
from gambench.core.cards import ModelCard

if TYPE_CHECKING:
    from gambench.benchmark.plan import Plan


def describe(plan: "Plan", refused: Sequence[Failure]) -> Run:
    datasets = [
        DatasetInfo(
            name=name,
            label=card.label,
            task=card.task,
            target=card.target,
            metric=card.metric,
            folds=tuple(plan.folds(name)),
            credit=card.credit,
            keys={model: plan.cell(name, model, 0).key for model in plan.models_on(name)},
            public=name not in plan.own and not card.access,
        )
        for name, card in plan.datasets.items()
    ]
    absent = [
        Failure(dataset.name, model, fold, key, plan.absent[dataset.name], "absent")
        for dataset in datasets
        if dataset.name in plan.absent
        for model, key in dataset.keys.items()
        for fold in dataset.folds
    ]
    return Run(
        preset=plan.config.preset,
        label=plan.preset.label,
        reduced=plan.preset.reduced,
        notes=(
            *plan.preset.notes,
            *_search_notes(plan),
            *_second_fit_notes(plan),
            *_data_notes(plan),
        ),
        models=tuple(_model(card, plan.searches.get(name)) for name, card in plan.models.items()),
        datasets=tuple(datasets),
        federation=_federation(plan),
        tables=plan.tables if plan.preset.tables else (),
        skipped=(*absent, *(cell for cell in refused if cell.dataset not in plan.absent)),
        studies=study_arms(plan.unsearched()),
    )


def _model(card: ModelCard, n_trials: int | None) -> ModelInfo:
    if not n_trials:
        return ModelInfo(card.name, card.label, card.group, card.note)
    note = (
        f"{card.note} In each fold, the best of {n_trials:,} random settings on that fold's "
        "validation rows. Its time leaves out the search."
    )
    return ModelInfo(card.name, f"{card.label} (searched)", card.group, note.strip())


def _federation(plan: "Plan") -> Study | None:
    keys = {trial.dataset: trial.key for trial in plan.trials()}
    if not (federation := plan.preset.federation) or not keys:
        return None
    published = federation.model_dump()["published"]
    return Study(federation.sites, keys, published, federation.published_note)


def _search_notes(plan: "Plan") -> Iterator[str]:
    """A preset's own notes may say that nothing is tuned."""
    if labels := ", ".join(plan.models[name].label for name in plan.searches):
        yield f"In this run, settings were searched for {labels}, and for no other model."


def _second_fit_notes(plan: "Plan") -> Iterator[str]:
    skipped = "Second fits, which only add validation predictions, were skipped"
    if not plan.preset.second_fit:
        members = ", ".join(plan.models[name].label for name in plan.members())
        # An average that is taken from a reference has the members that it had there.
        own = plan.averages() and not plan.config.reference
        average = f" The average therefore draws only on {members}." if own else ""
        yield f"{skipped}.{average}"
    elif once := ", ".join(c.label for c in plan.models.values() if plan.fits_once(c.name)):
        average = " The average therefore leaves those out." if plan.averages() else ""
        yield f"{skipped} for {once}.{average}"


def _data_notes(plan: "Plan") -> Iterator[str]:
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
