"""The card of a model: its estimator, its settings, and what presets change in them."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, NonNegativeInt, PositiveInt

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
    bytes_per_row: NonNegativeInt | None = None
    search: Space | None = None


class EstimatorPair(Strict):
    classification: DottedPath
    regression: DottedPath


class ModelCard(Strict):
    """The keys of `models/<name>.yaml`. Only `group` and `estimator` are required.

    Attributes
    ----------
    estimator : str or dict
        A dotted path, to which `Classifier` or `Regressor` is added, or `{classification: PATH,
        regression: PATH}`. Its module may lie beside the card. If its tags set `input_tags.string`
        it gets the raw frame, and its `to_additive()` is drawn. Any other gets standardised numbers
        and one-hot categories, at most 100 a column. A classifier needs `predict_proba`.
    group : "GAM", "GA2M" or "full"
        Its part of the table, where `label`, `note` and `order` are its name, footnote and place.
    settings : dict
        The estimator's arguments. It also gets `random_state` and `n_jobs`, if it has them.
    presets : dict
        By preset, other `settings`, settings by data set under `datasets`, `search` or resources.
    search : dict
        The values that `--search` draws for each setting, uniformly and without repeats.
        `{"n_layers, n_trees": [[2, 500], [4, 250]]}` sets two together.
    validation : "unused", "stops" or "averages"
        "stops" if `fit` takes `X_val` and `y_val`, and "averages" for a model average. An "unused"
        model trains on the validation rows too, and a second fit without them predicts them.
    gpu, monotone : bool
        Whether it takes `device`, or `monotone_constraints`. `gpu: if_asked` needs `--device cuda`.
    threads, mem_mb, minutes : int
        What a job asks for. By default one thread, and what earlier records suggest.
    bytes_per_value, bytes_per_row : int, default=24 and 0
        The memory that it needs for each value of the table, and besides that for each row.
    version : int
        Raise it to train again after editing an estimator that does not lie beside the card.
    """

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
    bytes_per_row: NonNegativeInt = 0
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
