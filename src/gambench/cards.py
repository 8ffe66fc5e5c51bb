"""Cards: the YAML files that describe a model or a data set. A card is named after its file."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PositiveInt,
    ValidationError,
    model_validator,
)

from gambench.errors import InputError, did_you_mean

_PACKAGE = Path(__file__).parent
# A wheel holds the Snakefile and the card folders inside the package, a checkout at its root.
HOME = _PACKAGE if (_PACKAGE / "Snakefile").exists() else _PACKAGE.parents[1]

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
DottedPath = Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")]
Settings = dict[str, JsonValue]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Override(Strict):
    """What a preset changes in a model card, for all its data sets and then for single ones."""

    settings: Settings = {}
    datasets: dict[Name, Settings] = {}
    threads: PositiveInt | None = None
    mem_mb: PositiveInt | None = None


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
    mem_mb: PositiveInt = 2000
    settings: Settings = {}
    presets: dict[Name, Override] = {}

    def estimator_for(self, task: str) -> str:
        regression = task == "regression"
        if isinstance(self.estimator, str):
            return self.estimator + ("Regressor" if regression else "Classifier")
        return self.estimator.regression if regression else self.estimator.classification

    def override(self, preset: str) -> Override:
        return self.presets.get(preset, Override())

    def settings_for(self, preset: str, dataset: str) -> Settings:
        override = self.override(preset)
        return self.settings | override.settings | override.datasets.get(dataset, {})


class Wheel(Strict):
    requirement: Annotated[str, Field(pattern=r"^\w[\w.-]*==[\w.]+$")]
    member: str


class Url(Strict):
    """`member` names the file inside the zip archive at `url`, if that is one."""

    url: Annotated[str, Field(pattern=r"^https?://")]
    member: str | None = None


class Source(Strict):
    file: Annotated[str, Field(pattern=r"^[^/\\]+$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    wheel: Wheel | None = None
    urls: tuple[Url, ...] = ()


class Split(Strict):
    method: Literal["stratified", "nodegam"] = "stratified"
    folds: Annotated[int, Field(ge=2)] = 5
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1377


class DatasetCard(Strict):
    name: Name
    label: str
    task: Literal["regression", "binary", "multiclass"]
    target: str
    source: Source | None = None
    loader: DottedPath = "gambench.tables.reader.read_table"
    options: Settings = {}
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    group: str | None = None
    weight: str | None = None
    monotone: dict[str, Literal[-1, 1]] = {}
    split: Split = Split()
    licence: str = ""
    credit: str = ""
    version: int = 1

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.group is not None and self.split.method == "nodegam":
            raise ValueError("the nodegam split ignores groups; use method: stratified")
        if self.source is None and "loader" not in self.model_fields_set:
            raise ValueError("give a source, or a loader that makes the table")
        return self

    def fingerprint(self) -> str:
        """Changes whenever the prepared table or its folds could."""
        prose = {"label", "licence", "credit", "monotone", "source"}
        return digest([self.model_dump(exclude=prose), self.source and self.source.sha256])


@dataclass(frozen=True)
class Cards:
    """Every known card; `own` holds those that came from the user's folders."""

    models: dict[str, ModelCard]
    datasets: dict[str, DatasetCard]
    own: tuple[ModelCard | DatasetCard, ...]


def load_cards(*folders: Path) -> Cards:
    """The built-in cards and those in `folders`, which replace any others of the same name."""
    own = tuple(card for folder in folders for card in _cards_in(folder))
    cards = (*_cards_in(HOME / "models"), *_cards_in(HOME / "datasets"), *own)
    return Cards(
        models={card.name: card for card in cards if isinstance(card, ModelCard)},
        datasets={card.name: card for card in cards if isinstance(card, DatasetCard)},
        own=own,
    )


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
                faults.append(f"Unknown key {key!r}.{did_you_mean(key, kind.model_fields)}")
            else:
                faults.append(f"{key}: {fault['msg']}.".removeprefix(": "))
        raise InputError(f"In {where}: {' '.join(faults)}") from error


def look_up(name: str, known: Mapping[str, Known], what: str) -> Known:
    if name not in known:
        hint = did_you_mean(name, known) or f" Choose from {', '.join(sorted(known))}."
        raise InputError(f"There is no {what} named {name!r}.{hint}")
    return known[name]


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
