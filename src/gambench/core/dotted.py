"""Importing what a card names."""

from importlib import import_module
from typing import Any

from gambench.errors import InputError


def resolve(path: str) -> Any:
    """The class or function at `package.module.name`."""
    module, _, name = path.rpartition(".")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"A card names {path}, which cannot be imported: {error}") from error
