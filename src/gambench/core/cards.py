"""Cards: the YAML files that describe a model or a data set. A card is named after its file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import AfterValidator, Field, JsonValue, PositiveInt, ValidationError

from gambench.core.card_code import code_behind
from gambench.core.dataset_card import DatasetCard
from gambench.core.strict import DottedPath, Name, Settings, Strict, digest
from gambench.errors import InputError, did_you_mean

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the Snakefile and the card folders inside the package, a checkout at its root.
HOME = _PACKAGE if (_PACKAGE / "Snakefile").exists() else _PACKAGE.parents[1]


def _check_space(space: dict[str, list[JsonValue]]) -> dict[str, list[JsonValue]]:
    for names, choices in space.items():
        count = len(names.split(","))
        if count > 1 and any(not isinstance(c, list) or len(c) != count for c in choices):
            raise ValueError(f"each choice for {names!r} must be a list of {count} values")
    return space


# The values to try for each setting. Under "a, b", each choice is a pair that sets both.
Space = Annotated[
    dict[str, Annotated[list[JsonValue], Field(min_length=1)]], AfterValidator(_check_space)
]


class Override(Strict):
    """What a preset changes in a model card, for all its data sets and then for single ones."""

    settings: Settings = {}
    datasets: dict[Name, Settings] = {}
    threads: PositiveInt | None = None
    mem_mb: PositiveInt | None = None
    minutes: PositiveInt | None = None
    search: Space | None = None


class EstimatorPair(Strict):
    classification: DottedPath
    regression: DottedPath


class ModelCard(Strict):
    name: Name
    label: str
    group: Literal["GAM", "GA2M", "full"]
    estimator: DottedPath | EstimatorPair
    note: str = ""
    order: int = 1000
    validation: Literal["stops", "unused", "averages"] = "unused"
    gpu: bool = False
    monotone: bool = False
    version: int = 1
    threads: PositiveInt = 1
    mem_mb: PositiveInt | None = None
    minutes: PositiveInt | None = None
    settings: Settings = {}
    search: Space = Field({})
    presets: dict[Name, Override] = {}

    def estimator_for(self, task: str) -> str:
        regression = task == "regression"
        if isinstance(self.estimator, str):
            return self.estimator + ("Regressor" if regression else "Classifier")
        return self.estimator.regression if regression else self.estimator.classification

    def under(self, presets: Sequence[str], dataset: str) -> Self:
        """This card with the changes that the first of `presets` it names makes for `dataset`."""
        override = next((self.presets[name] for name in presets if name in self.presets), None)
        if override is None:
            return self
        changes = override.model_dump(exclude_none=True, exclude={"datasets"})
        changes["settings"] = self.settings | override.settings | override.datasets.get(dataset, {})
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Cards:
    """Every known card; `own` holds those that came from the user's folders."""

    models: dict[str, ModelCard]
    datasets: dict[str, DatasetCard]
    own: tuple[ModelCard | DatasetCard, ...]


def load_cards(*folders: Path) -> Cards:
    """The built-in cards and those in `folders`, which replace any others of the same name."""
    own = tuple(_with_code(card, folders) for folder in folders for card in _cards_in(folder))
    cards = (*_cards_in(HOME / "models"), *_cards_in(HOME / "datasets"), *own)
    return Cards(
        models={card.name: card for card in cards if isinstance(card, ModelCard)},
        datasets={card.name: card for card in cards if isinstance(card, DatasetCard)},
        own=own,
    )


def _with_code(card: ModelCard | DatasetCard, folders: Sequence[Path]) -> ModelCard | DatasetCard:
    """The card, with a `version` that also changes with any code in `folders` that it runs."""
    if isinstance(card, ModelCard):
        named = [card.estimator_for(task) for task in ("binary", "regression")]
    else:
        named = [card.loader]
    if not (code := code_behind(named, folders)):
        return card
    return card.model_copy(update={"version": int(digest([card.version, code]), 16)})


def _cards_in(folder: Path) -> tuple[ModelCard | DatasetCard, ...]:
    places = (folder, folder / "models", folder / "datasets")
    paths = [path for place in places for path in sorted(place.glob("[!.]*.y*ml"))]
    if not paths and not (folder / "presets").is_dir():
        raise InputError(f"There is no card (a .yaml file) in {folder}.")
    return tuple(_read_card(path) for path in paths)


def _read_card(path: Path) -> ModelCard | DatasetCard:
    content = {"label": path.stem, **read_yaml(path), "name": path.stem}
    if "estimator" in content:
        return validate(ModelCard, content, str(path))
    if "target" in content:
        return validate(DatasetCard, content, str(path))
    raise InputError(f"{path} needs 'estimator' (for a model) or 'target' (for a data set).")


class _Loader(yaml.SafeLoader):
    """Reads 1e-5 as a number, as YAML 1.2 does; PyYAML alone makes it text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d{1,3}$"), "-+0123456789"
)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold 'key: value' lines.")
    return content


Checked = TypeVar("Checked", bound=Strict)
Known = TypeVar("Known")


def validate(kind: type[Checked], content: Mapping[str, Any], where: str) -> Checked:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                known = [field.alias or name for name, field in kind.model_fields.items()]
                faults.append(f"Unknown key {key!r}.{did_you_mean(key, known)}")
            else:
                faults.append(f"{key}: {fault['msg']}.".removeprefix(": "))
        raise InputError(f"In {where}: {' '.join(faults)}") from error


def look_up(name: str, known: Mapping[str, Known], what: str) -> Known:
    if name not in known:
        hint = did_you_mean(name, known) or f" Choose from {', '.join(sorted(known))}."
        raise InputError(f"There is no {what} named {name!r}.{hint}")
    return known[name]
