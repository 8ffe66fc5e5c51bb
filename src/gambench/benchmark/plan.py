"""From the configuration, a preset and the cards to the cells of a run.

Snakemake imports this whenever it reads the Snakefile, so it imports no numerical library.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gambench.benchmark import reference
from gambench.benchmark.cell import Cell
from gambench.benchmark.config import Config, Preset, load_config, load_presets
from gambench.benchmark.describe import describe
from gambench.benchmark.layout import choose_tables
from gambench.benchmark.run import Failure, Run, Table
from gambench.benchmark.search import draws
from gambench.benchmark.studies.plan import StudyJob, check_studies, study_jobs
from gambench.benchmark.trials import TrialSpec
from gambench.core.cards import Cards, DatasetCard, ModelCard, digest, load_cards, look_up
from gambench.data.supplied import absent, pinned
from gambench.errors import InputError

_GROUPS = ("GAM", "GA2M", "full")
# Raised when a user's table may get other columns or folds. Built-in cards have versions for that.
_READING_VERSION = 2


@dataclass(frozen=True)
class Plan:
    """`searches` has the number of trials of each searched model. `absent` says, of each data set
    that the user has yet to supply, how to. `own` lists the user's data sets."""

    config: Config
    preset: Preset
    models: dict[str, ModelCard]
    datasets: dict[str, DatasetCard]
    pooled_nam: ModelCard
    tables: tuple[Table, ...]
    searches: dict[str, int]
    absent: dict[str, str]
    own: tuple[str, ...]

    @property
    def root(self) -> Path:
        return self.config.results_dir or Path("results", self.config.preset)

    def writing_to(self, root: Path) -> "Plan":
        return replace(self, config=self.config.model_copy(update={"results_dir": root}))

    def folds(self, dataset: str) -> range:
        n_folds = self.datasets[dataset].split.folds
        return range(min(n_folds, self.config.folds or self.preset.folds or n_folds))

    def models_on(self, dataset: str) -> list[str]:
        tables = [table for table in self.tables if dataset in table.datasets]
        return [name for name in self.models if any(name in table.models for table in tables)]

    def card(self, dataset: str, model: str) -> ModelCard:
        """The model's card as this preset has it for this data set."""
        return self.models[model].under(self._presets(), dataset)

    def _presets(self) -> list[str]:
        return [name for name in (self.config.preset, self.preset.settings_from) if name]

    def cells(self) -> list[Cell]:
        return [
            self.cell(dataset, model, fold)
            for dataset in self.datasets
            for model in self.models_on(dataset)
            for fold in self.folds(dataset)
        ]

    def cell(self, dataset: str, model: str, fold: int) -> Cell:
        """A searched cell has its card's settings, which the winning trial's then replace."""
        cell = self._cell(dataset, model, fold, {})
        if keys := [trial.key for trial in self.candidates(dataset, model, fold)]:
            return replace(cell, key=digest([cell.key, keys, self.datasets[dataset].metric]))
        return cell

    def candidates(self, dataset: str, model: str, fold: int) -> list[Cell]:
        """The trials of a searched cell. Every data set and fold tries the same points."""
        if model not in self.searches:
            return []
        points = draws(self.card(dataset, model).search, self.searches[model], self.config.seed)
        return [self._cell(dataset, model, fold, point) for point in points]

    def _cell(self, dataset: str, model: str, fold: int, drawn: Mapping[str, Any]) -> Cell:
        data, card = self.datasets[dataset], self.card(dataset, model)
        settings: dict[str, Any] = {**card.settings, **drawn}
        if card.gpu:
            settings["device"] = self.config.device
        if card.monotone and data.monotone:
            settings["monotone_constraints"] = data.monotone
        validation: Any = card.validation
        if validation == "unused":
            validation = "skipped" if drawn or self.fits_once(model) else "second_fit"
        if validation == "averages":
            members = self.members(dataset)
            settings["estimators"] = {m: self.cell(dataset, m, fold).key for m in members}
        estimator, seed = card.estimator_for(data.task), self.config.seed
        key = digest(
            [self._fingerprints[dataset], card.version, estimator, settings, seed, validation]
        )
        return Cell(
            dataset,
            model,
            fold,
            key,
            estimator,
            settings,
            seed + fold,
            validation,
            data.table_options(),
        )

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        found = {name: card.fingerprint() for name, card in self.datasets.items()}
        return found | {name: digest([found[name], _READING_VERSION]) for name in self.own}

    def averages(self) -> list[str]:
        return [name for name, card in self.models.items() if card.validation == "averages"]

    def members(self, dataset: str | None = None) -> list[str]:
        """The models that an average draws on: those that predict the validation rows."""
        names = self.models_on(dataset) if dataset else self.models
        return [m for m in names if m not in self.averages() and not self.fits_once(m)]

    def fits_once(self, model: str) -> bool:
        skips = not self.preset.second_fit or model in self.preset.fit_once
        return skips and self.models[model].validation == "unused"

    def trials(self) -> list[TrialSpec]:
        """The federated experiment runs where the preset has one and its model is chosen."""
        federation = self.preset.federation
        columns = federation.columns if federation and "federated_nam" in self.models else {}
        chosen = [
            dataset
            for dataset in self.datasets
            if dataset in columns and dataset not in self.absent
        ]
        return [self.trial(dataset, fold) for dataset in chosen for fold in self.folds(dataset)]

    def trial(self, dataset: str, fold: int) -> TrialSpec:
        federation, seed = self.preset.federation, self.config.seed
        assert federation is not None
        cards = self.models["federated_nam"], self.pooled_nam
        federated, nam = (card.under(self._presets(), dataset).settings for card in cards)
        design = federation.sites, federation.columns[dataset], federated, nam
        versions = [card.version for card in cards]
        key = digest([self.datasets[dataset].fingerprint(), versions, design, seed])
        return TrialSpec(dataset, fold, key, seed + fold, *design)

    @cached_property
    def studies(self) -> dict[tuple[str, str, int], StudyJob]:
        """By data set, arm and fold."""
        return {(j.cell.dataset, j.arm, j.cell.fold): j for j in study_jobs(self.unsearched())}

    def unsearched(self) -> "Plan":
        """For the studies, since a search would read labels that they withhold."""
        return replace(self, searches={})

    def run(self, refused: Sequence[Failure] = ()) -> Run:
        run = describe(self, refused)
        if self.config.reference:
            return reference.borrow(self.config.reference, run, self.cells(), self.root)
        return run


def make_plan(changes: Mapping[str, Any]) -> Plan:
    """Check the configuration and every card, and choose what runs.

    The user's own cards join the preset's, unless the configuration lists models or data sets.
    """
    config = load_config(changes)
    cards = load_cards(*config.cards)
    presets = load_presets(*config.cards)
    preset = look_up(config.preset, presets, "preset")
    _check_names(config, cards, presets)

    own_models = [card.name for card in cards.own if isinstance(card, ModelCard)]
    own_datasets = [card.name for card in cards.own if isinstance(card, DatasetCard)]
    tables = choose_tables(preset, config, own_models, own_datasets)
    if not tables:
        raise InputError(f"Preset {config.preset!r} has no data set. Name one with --datasets.")
    ranked = sorted(cards.models.values(), key=lambda c: (_GROUPS.index(c.group), c.order, c.name))
    models = {c.name: c for c in ranked if any(c.name in table.models for table in tables)}
    folders = [config.data_dir, *config.cards]
    names = dict.fromkeys(name for table in tables for name in table.datasets)
    datasets = {name: pinned(cards.datasets[name], folders) for name in names}
    plan = Plan(
        config=config,
        preset=preset,
        models=models,
        datasets=datasets,
        pooled_nam=cards.models["nam"],
        tables=tuple(replace(t, models=tuple(m for m in models if m in t.models)) for t in tables),
        searches={},
        absent={name: why for name, card in datasets.items() if (why := absent(card, folders))},
        own=tuple(own_datasets),
    )
    reference.refuse_as_output(plan.root)
    for dataset in datasets:
        averages = [name for name in plan.averages() if name in plan.models_on(dataset)]
        if averages and not plan.members(dataset):
            raise InputError(
                f"Model {averages[0]} has nothing to average. Add models that predict the "
                f"validation rows in preset {config.preset!r}, such as xgb and nam."
            )
    return replace(plan, searches=_searches(plan))


def _check_names(config: Config, cards: Cards, presets: Mapping[str, Preset]) -> None:
    for card in cards.models.values():
        for name, override in card.presets.items():
            look_up(name, presets, f"preset (in card {card.name})")
            for dataset in override.datasets:
                look_up(dataset, cards.datasets, f"data set (in card {card.name})")
    preset = presets[config.preset]
    for name in (*(config.models or preset.models), *preset.fit_once, *preset.search):
        look_up(name, cards.models, "model")
    for name in config.datasets or preset.datasets:
        look_up(name, cards.datasets, "data set")
    if preset.settings_from:
        look_up(preset.settings_from, presets, "preset")
    check_studies(preset.studies, cards)
    for file in config.published:
        if not file.is_file():
            raise InputError(f"There is no file {file} of published figures.")


def _searches(plan: Plan) -> dict[str, int]:
    """A space is the same for every data set, and may have fewer points than were asked for."""
    asked, dataset = plan.config.search, next(iter(plan.datasets))
    counts = plan.preset.search if asked is None else dict.fromkeys(plan.models, asked)
    spaces = {m: plan.card(dataset, m).search for m in plan.models if m not in plan.averages()}
    searches = {
        name: len(draws(space, counts[name], plan.config.seed))
        for name, space in spaces.items()
        if space and counts.get(name)
    }
    if asked and not searches:
        raise InputError("None of these models has a space to search. Give its card a 'search'.")
    return searches
