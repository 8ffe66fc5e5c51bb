"""The code that a card names: importing it, and telling when the user has changed it."""

import ast
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import Any

from gambench.errors import InputError


def resolve(path: str) -> Any:
    """The class or function at `package.module.name`."""
    module, _, name = path.rpartition(".")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"A card names {path}, which cannot be imported: {error}") from error


def code_behind(names: Iterable[str], folders: Sequence[Path]) -> dict[str, str]:
    """The SHA-256 of each file in `folders` that importing the dotted `names` would run.

    The files are read and never imported, so planning stays quick.
    """
    found: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        for module in accumulate(waiting.pop().split("."), "{}/{}".format):
            files = (f"{module}/__init__.py", f"{module}.py")
            places = ((name, folder / name) for folder in folders for name in files)
            name, path = next((place for place in places if place[1].is_file()), ("", None))
            if path and name not in found:
                source = path.read_bytes()
                found[name] = hashlib.sha256(source).hexdigest()
                waiting += _imports(source, package=name.split("/")[:-1])
    return found


def _imports(source: bytes, package: list[str]) -> Iterator[str]:
    # The job that imports a faulty file reports it.
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = package[: len(package) + 1 - node.level] if node.level else []
                for alias in node.names:
                    yield ".".join(filter(None, [*start, node.module, alias.name]))
