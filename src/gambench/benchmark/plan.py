"""From the configuration, a preset and the cards to the cells of a run.

Snakemake imports this whenever it reads the Snakefile, so it imports no numerical library.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gambench.benchmark.cell import Cell
from gambench.benchmark.config import Config, Preset, load_config, load_presets
from gambench.benchmark.record import DatasetInfo, ModelInfo, Run, Study
from gambench.benchmark.trials import TrialSpec
from gambench.cards import DatasetCard, ModelCard, digest, load_cards, look_up
from gambench.errors import InputError

_GROUPS = ("GAM", "GA2M", "full")


@dataclass(frozen=True)
class Plan:
    config: Config
    preset: Preset
    models: dict[str, ModelCard]
    datasets: dict[str, DatasetCard]
    pooled_nam: ModelCard

    @property
    def root(self) -> Path:
        return self.config.results_dir or Path("results", self.config.preset)

    def folds(self, dataset: str) -> range:
        n_folds = self.datasets[dataset].split.folds
        return range(min(n_folds, self.config.folds or self.preset.folds or n_folds))

    def cells(self) -> list[Cell]:
        return [
            self.cell(dataset, model, fold)
            for dataset in self.datasets
            for model in self.models
            for fold in self.folds(dataset)
        ]

    def cell(self, dataset: str, model: str, fold: int) -> Cell:
        data, card = self.datasets[dataset], self.models[model]
        settings: dict[str, Any] = card.settings_for(self.config.preset, dataset)
        if card.gpu:
            settings["device"] = self.config.device
        if card.monotone and data.monotone:
            settings["monotone_constraints"] = data.monotone
        validation: Any = card.validation
        if validation == "unused":
            validation = "second_fit" if self.preset.second_fit else "skipped"
        if validation == "averages":
            settings["estimators"] = {m: self.cell(dataset, m, fold).key for m in self.members()}
        estimator, seed = card.estimator_for(data.task), self.config.seed
        key = digest([data.fingerprint(), card.version, estimator, settings, seed, validation])
        return Cell(dataset, model, fold, key, estimator, settings, seed + fold, validation)

    def averages(self) -> list[str]:
        return [name for name, card in self.models.items() if card.validation == "averages"]

    def members(self) -> list[str]:
        """The models that an average draws on: those that predict the validation rows."""
        kinds = ("stops", "unused") if self.preset.second_fit else ("stops",)
        return [name for name, card in self.models.items() if card.validation in kinds]

    def trials(self) -> list[TrialSpec]:
        """The federated experiment runs where the preset has one and its model is chosen."""
        federation = self.preset.federation
        columns = federation.columns if federation and "federated_nam" in self.models else {}
        chosen = [dataset for dataset in self.datasets if dataset in columns]
        return [self.trial(dataset, fold) for dataset in chosen for fold in self.folds(dataset)]

    def trial(self, dataset: str, fold: int) -> TrialSpec:
        federation, seed = self.preset.federation, self.config.seed
        assert federation is not None
        cards = self.models["federated_nam"], self.pooled_nam
        federated, nam = (card.settings_for(self.config.preset, dataset) for card in cards)
        design = federation.sites, federation.columns[dataset], federated, nam
        versions = [card.version for card in cards]
        key = digest([self.datasets[dataset].fingerprint(), versions, design, seed])
        return TrialSpec(dataset, fold, key, seed + fold, *design)

    def threads(self, model: str) -> int:
        card = self.models[model]
        return card.override(self.config.preset).threads or card.threads

    def mem_mb(self, model: str) -> int:
        card = self.models[model]
        return card.override(self.config.preset).mem_mb or card.mem_mb

    def run(self) -> Run:
        models = [ModelInfo(m.name, m.label, m.group, m.note) for m in self.models.values()]
        datasets = [
            DatasetInfo(
                name=name,
                label=card.label,
                task=card.task,
                target=card.target,
                metric="rmse" if card.task == "regression" else "auc",
                folds=tuple(self.folds(name)),
                credit=card.credit,
                keys={model: self.cell(name, model, 0).key for model in self.models},
            )
            for name, card in self.datasets.items()
        ]
        return Run(
            preset=self.config.preset,
            label=self.preset.label,
            reduced=self.preset.reduced,
            notes=(*self.preset.notes, *self._notes()),
            models=tuple(models),
            datasets=tuple(datasets),
            federation=self._study(),
        )

    def _study(self) -> Study | None:
        keys = {trial.dataset: trial.key for trial in self.trials()}
        if not (federation := self.preset.federation) or not keys:
            return None
        published = federation.model_dump()["published"]
        return Study(federation.sites, keys, published, federation.published_note)

    def _notes(self) -> list[str]:
        notes = []
        if not self.preset.second_fit:
            notes.append("Second fits, which only add validation predictions, were skipped.")
            if self.averages():
                members = ", ".join(self.models[name].label for name in self.members())
                notes[-1] += f" The average therefore draws only on {members}."
        free = ", ".join(card.label for card in self.models.values() if not card.monotone)
        for card in self.datasets.values():
            if card.monotone and free:
                notes.append(f"Fitted to {card.label} without its monotone constraints: {free}.")
            if card.weight is not None:
                notes.append(
                    f"Fits and scores on {card.label} are weighted by {card.weight}; "
                    "the plots of predictions are not."
                )
        return notes


def make_plan(changes: Mapping[str, Any]) -> Plan:
    """Check the configuration and every card, and choose what runs.

    The user's own cards join the preset's, unless the configuration lists models or data sets.
    """
    config = load_config(changes)
    cards = load_cards(*config.cards)
    presets = load_presets(*config.cards)
    preset = look_up(config.preset, presets, "preset")
    for card in cards.models.values():
        for name, override in card.presets.items():
            look_up(name, presets, f"preset (in card {card.name})")
            for dataset in override.datasets:
                look_up(dataset, cards.datasets, f"data set (in card {card.name})")

    own_models = [card.name for card in cards.own if isinstance(card, ModelCard)]
    own_datasets = [card.name for card in cards.own if isinstance(card, DatasetCard)]
    models = [
        look_up(name, cards.models, "model")
        for name in config.models or (*preset.models, *own_models)
    ]
    models.sort(key=lambda card: (_GROUPS.index(card.group), card.order, card.name))
    datasets = {
        name: look_up(name, cards.datasets, "data set")
        for name in config.datasets or (*preset.datasets, *own_datasets)
    }
    if not datasets:
        raise InputError(f"Preset {config.preset!r} has no data set. Name one with --datasets.")
    plan = Plan(config, preset, {card.name: card for card in models}, datasets, cards.models["nam"])
    if plan.averages() and not plan.members():
        raise InputError(
            f"Model {plan.averages()[0]} has nothing to average. Add models that predict the "
            f"validation rows in preset {config.preset!r}, such as xgb and nam."
        )
    return plan
