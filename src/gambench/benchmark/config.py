"""The schemas of the workflow's configuration and of its presets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from gambench.cards import HOME, Name, Strict, read_yaml, validate

_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Names = Annotated[tuple[Name, ...], _ONE_OR_MANY, Field(min_length=1)]


class Config(Strict):
    """workflow/config.yaml holds the defaults and says what each key means."""

    preset: Name
    data_dir: Path
    results_dir: Path | None
    cards: Annotated[tuple[Path, ...], _ONE_OR_MANY]
    models: Names | None
    datasets: Names | None
    folds: PositiveInt | None
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    device: Literal["auto", "cpu", "cuda"]


class Federation(Strict):
    """`columns` names the federated experiment's data sets, and what skews each one's sites."""

    sites: Annotated[tuple[Annotated[int, Field(ge=2)], ...], Field(min_length=1)]
    columns: dict[Name, str]
    published: dict[Name, dict[Literal["linear", "fedavg", "mlp"], float]] = Field({})
    published_note: str = ""


class Preset(Strict):
    label: str
    reduced: bool = False
    notes: tuple[str, ...] = ()
    datasets: tuple[Name, ...]
    models: Names
    folds: PositiveInt | None = None
    second_fit: bool = True
    federation: Federation | None = None


def load_config(changes: Mapping[str, Any]) -> Config:
    defaults = read_yaml(HOME / "workflow" / "config.yaml")
    return validate(Config, {**defaults, **changes}, "the configuration")


def load_presets(*folders: Path) -> dict[str, Preset]:
    """The built-in presets, and those in the `presets` subfolder of each card folder."""
    return {
        path.stem: validate(Preset, read_yaml(path), str(path))
        for folder in (HOME / "workflow", *folders)
        for path in sorted(folder.glob("presets/[!.]*.y*ml"))
    }
