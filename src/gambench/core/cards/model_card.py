"""The card of a model: its estimator, its settings, and what presets change in them."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, PositiveInt

from gambench.core.cards.validation import DottedPath, Name, Parameters, Strict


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

    settings: Parameters = {}
    datasets: dict[Name, Parameters] = {}
    threads: PositiveInt | None = None
    mem_mb: PositiveInt | None = None
    minutes: PositiveInt | None = None
    bytes_per_value: PositiveInt | None = None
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
    gpu: bool | Literal["if_asked"] = False
    monotone: bool = False
    version: int = 1
    threads: PositiveInt = 1
    mem_mb: PositiveInt | None = None
    minutes: PositiveInt | None = None
    # The table, a copy of its training rows, and those as float64.
    bytes_per_value: PositiveInt = 24
    settings: Parameters = {}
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
