"""From the configuration, a preset and the cards to the models and data sets of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gambench.benchmark import reference
from gambench.benchmark.config import Config, Preset, load_config, load_presets
from gambench.benchmark.job import Job
from gambench.benchmark.run import TableLayout
from gambench.benchmark.table_layout import choose_tables
from gambench.core.cards import Cards, DatasetCard, ModelCard, digest, load_cards, look_up
from gambench.data.supplied import absent, pinned
from gambench.errors import InputError

_GROUPS = ("GAM", "GA2M", "full")
# Raised when a user's table may get other stratified folds. Built-in cards have versions for that.
_SPLIT_VERSION = 2


@dataclass(frozen=True)
class Plan:
    """The configuration with its names looked up: all that experiments list their jobs from.

    Attributes
    ----------
    config : Config
    preset : Preset
    cards : Cards
        All that are known, whether chosen or not.
    models, datasets : dict
        The chosen cards by name, in table order.
    tables : tuple of TableLayout
    absent : dict
        For each data set that the user has yet to supply, how to.
    """

    config: Config
    preset: Preset
    cards: Cards
    models: dict[str, ModelCard]
    datasets: dict[str, DatasetCard]
    tables: tuple[TableLayout, ...]
    absent: dict[str, str]

    @property
    def root(self) -> Path:
        return self.config.results_dir or Path("results", self.config.preset)

    def writing_to(self, root: Path) -> "Plan":
        return replace(self, config=self.config.model_copy(update={"results_dir": root}))

    def published_files(self) -> list[Path]:
        files = (*self.config.published, self.root / "published.csv")
        return [file for file in files if file.exists()]

    def is_own(self, dataset: str) -> bool:
        """Whether the data set's card is the user's."""
        return self.cards.datasets[dataset] in self.cards.own

    def folds(self, dataset: str) -> range:
        n_folds = self.datasets[dataset].split.folds
        return range(min(n_folds, self.config.folds or self.preset.folds or n_folds))

    def models_on(self, dataset: str) -> list[str]:
        tables = [table for table in self.tables if dataset in table.datasets]
        return [name for name in self.models if any(name in table.models for table in tables)]

    def card(self, dataset: str, model: str) -> ModelCard:
        """The model's card as this preset has it for this data set."""
        presets = [name for name in (self.config.preset, self.preset.settings_from) if name]
        return self.cards.models[model].under(presets, dataset)

    def fits_once(self, model: str) -> bool:
        """Whether the model skips the second fit, and so predicts no validation rows."""
        skips = not self.preset.second_fit or model in self.preset.fit_once
        return skips and self.models[model].validation == "unused"

    def job(
        self,
        dataset: str,
        model: str,
        fold: int,
        changes: Mapping[str, Any] | None = None,
        second_fit: bool = True,
    ) -> Job:
        """The job that fits `model` with its card's settings, and these `changes` to them."""
        data, card, seed = self.datasets[dataset], self.card(dataset, model), self.config.seed
        settings: dict[str, Any] = {**card.settings, **(changes or {})}
        if card.gpu:
            settings["device"] = self.config.device
        if card.monotone and data.monotone:
            settings["monotone_constraints"] = data.monotone
        validation: Any = card.validation
        if validation == "unused":
            validation = "second_fit" if second_fit and not self.fits_once(model) else "skipped"
        estimator, fingerprint = card.estimator_for(data.task), self._fingerprints[dataset]
        key = digest([fingerprint, card.version, estimator, settings, seed, validation])
        options = data.table_options()
        return Job(dataset, model, fold, key, estimator, settings, seed + fold, validation, options)

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        found = {name: card.fingerprint() for name, card in self.datasets.items()}
        for name, card in self.datasets.items():
            if self.is_own(name) and card.split.method == "stratified":
                found[name] = digest([found[name], _SPLIT_VERSION])
        return found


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
        cards=cards,
        models=models,
        datasets=datasets,
        tables=tuple(replace(t, models=tuple(m for m in models if m in t.models)) for t in tables),
        absent={name: why for name, card in datasets.items() if (why := absent(card, folders))},
    )
    reference.refuse_as_output(plan.root)
    return plan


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
    for file in config.published:
        if not file.is_file():
            raise InputError(f"There is no file {file} of published figures.")
