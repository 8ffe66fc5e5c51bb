"""Cards: the YAML files that describe a model or a data set. A card is named after its file."""

from gambench.core.cards.dataset_card import DatasetCard, Size, Source, Split, Url, Wheel
from gambench.core.cards.loading import HOME, Cards, load_cards, look_up
from gambench.core.cards.model_card import ModelCard
from gambench.core.cards.user_code import resolve
from gambench.core.cards.validation import Name, Parameters, Strict, digest, read_yaml, validate

__all__ = [
    "HOME",
    "Cards",
    "DatasetCard",
    "ModelCard",
    "Name",
    "Parameters",
    "Size",
    "Source",
    "Split",
    "Strict",
    "Url",
    "Wheel",
    "digest",
    "load_cards",
    "look_up",
    "read_yaml",
    "resolve",
    "validate",
]
