"""Finding the built-in cards and the user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from gambench.core.cards.dataset_card import DatasetCard
from gambench.core.cards.model_card import ModelCard
from gambench.core.cards.user_code import code_behind
from gambench.core.cards.validation import digest, read_yaml, validate
from gambench.errors import InputError, did_you_mean

Known = TypeVar("Known")

_PACKAGE = Path(__file__).parents[2]
# A wheel holds the Snakefile and the card folders inside the package, a checkout at its root.
HOME = _PACKAGE if (_PACKAGE / "Snakefile").exists() else _PACKAGE.parents[1]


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


def look_up(name: str, known: Mapping[str, Known], what: str) -> Known:
    if name not in known:
        hint = f"{did_you_mean(name, known)} Choose from {', '.join(sorted(known))}."
        raise InputError(f"There is no {what} named {name!r}.{hint}")
    return known[name]
