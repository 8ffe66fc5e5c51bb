"""The schemas of the workflow's configuration and of its presets."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from gambench.benchmark.run import TableLayout
from gambench.core.cards import HOME, Name, Parameters, Strict, read_yaml, validate

PACKED = "packed_flags"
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
    gpu_partition: str | None
    search: Annotated[int, Field(ge=0, le=1000)] | None
    checkpoint_seconds: Annotated[float, Field(ge=0)]
    reference: Path | None
    published: Annotated[tuple[Path, ...], _ONE_OR_MANY]


class Preset(Strict):
    """The keys of `workflow/presets/<name>.yaml`, or of `presets/<name>.yaml` in a folder of cards.

    Attributes
    ----------
    label, notes, reduced
        What the table says of the run.
    datasets, models : list of str
        Every model runs on every data set.
    tables : list of dict
        In their place, several `{name, label, datasets, models}`. A cell in two trains once. A
        model that no table lists joins them all, and such a data set joins the first.
    folds : int
        How many of the folds run.
    settings_from : str
        A preset whose settings a card uses if it has none for this one.
    second_fit : bool, default=True
        Whether a model that trains on the validation rows is fitted again without them, for the
        model average. The models in `fit_once` are not.
    search : dict
        A number of trials by model, unless `--search` is given.
    studies, federation : dict
        Each study's fields under its name, and those of the federated experiment.
    """

    label: str
    reduced: bool = False
    notes: tuple[str, ...] = ()
    tables: tuple[TableLayout, ...] = ()
    datasets: tuple[Name, ...] = ()
    models: Annotated[tuple[Name, ...], _ONE_OR_MANY] = ()
    folds: PositiveInt | None = None
    second_fit: bool = True
    fit_once: tuple[Name, ...] = ()
    settings_from: Name | None = None
    search: dict[Name, PositiveInt] = Field({})
    federation: Parameters | None = None
    studies: dict[Name, Parameters | None] = {}

    @model_validator(mode="after")
    def _has_one_layout(self) -> Self:
        if bool(self.tables) == bool(self.models) or (self.tables and self.datasets):
            raise ValueError("give either datasets and models, or tables")
        if len({table.name for table in self.tables}) < len(self.tables):
            raise ValueError("two tables have the same name")
        return self

    def with_names(self) -> Self:
        datasets = (*self.datasets, *(name for table in self.tables for name in table.datasets))
        models = (*self.models, *(name for table in self.tables for name in table.models))
        names = {"datasets": datasets, "models": models}
        return self.model_copy(update={key: tuple(dict.fromkeys(names[key])) for key in names})


def pack(flags: Mapping[str, Any]) -> str:
    """A value for the key `PACKED`. Snakemake strips quotes from plain values, reads them as YAML
    or as numbers, and passes them to a cluster's shell."""
    return json.dumps(flags, default=str).encode().hex()


def load_config(changes: Mapping[str, Any]) -> Config:
    changes = dict(changes)
    if PACKED in changes:
        changes |= json.loads(bytes.fromhex(changes.pop(PACKED)))
    defaults = read_yaml(HOME / "workflow" / "config.yaml")
    return validate(Config, {**defaults, **changes}, "the configuration")


def load_presets(*folders: Path) -> dict[str, Preset]:
    """The built-in presets, and those in the `presets` subfolder of each card folder."""
    return {
        path.stem: validate(Preset, read_yaml(path), str(path)).with_names()
        for folder in (HOME / "workflow", *folders)
        for path in sorted(folder.glob("presets/[!.]*.y*ml"))
    }
