"""Dataclasses as JSON files with a format number, checked as they are read."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from lzma import LZMAError
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from gambench.core.files import write_text
from gambench.errors import InputError

FORMAT = 1

Stored = TypeVar("Stored")
Plain = dict[str, Any]

_adapter: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


def save(content: Any, path: Path) -> None:
    write_text(path, json.dumps({"format": FORMAT, **asdict(content)}, indent=1) + "\n")


def load(kind: type[Stored], path: Path, upgrade: Callable[[Plain], Plain] = dict) -> Stored:
    with reading(path):
        return validated(kind, upgrade(parse(path.read_bytes(), path)))


def validated(kind: type[Stored], content: Plain) -> Stored:
    return _adapter(kind).validate_python(content)


def parse(text: bytes, path: Path) -> Plain:
    content = json.loads(text)
    if (version := content["format"]) != FORMAT:
        raise InputError(f"{path} has format {version!r}, and this gambench reads format {FORMAT}.")
    return content


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Say of any fault in the block that `path` is damaged."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, LZMAError) as error:
        raise InputError(f"{path} is damaged.") from error
