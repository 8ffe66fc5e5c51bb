"""The model file: JSON with a format version."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gambench.additive.tables import AdditiveTables
from gambench.additive.term import Axis, Term
from gambench.core.files import replacing
from gambench.core.links import Identity, Logit, Softmax
from gambench.core.schema import Schema
from gambench.errors import InputError

FORMAT = "gambench additive model"
VERSION = 2
# The links that a file can name, by what its field `task` holds.
_LINKS = {"regression": Identity(), "binary": Logit(), "multiclass": Softmax()}

Model = TypeVar("Model", bound=AdditiveTables)


def can_save(model: AdditiveTables) -> bool:
    return model.link in _LINKS.values()


def save(model: AdditiveTables, path: Path) -> None:
    if not can_save(model):
        raise InputError(
            f"A model with the link {model.link.name!r} cannot be saved, since a model file holds "
            "no code. Pickle the model, or export its scores with to_sql."
        )
    task = next(name for name, link in _LINKS.items() if link == model.link)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "task": task,
        "classes": model.classes,
        "intercept": model.intercept,
        "max_error": model.max_error,
        "schema": model.schema.to_plain(),
        "terms": [
            {**vars(term), "axes": [axis.to_plain() for axis in term.axes]} for term in model.terms
        ],
    }
    data = json.dumps(document, default=_plain, allow_nan=False, separators=(",", ":")).encode()
    with replacing(path) as partial:
        partial.write_bytes(gzip.compress(data, 6, mtime=0) if path.suffix == ".gz" else data)


def load(cls: type[Model], path: Path) -> Model:
    data = path.read_bytes()
    try:
        document = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not a model file: {error}.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a gambench model file.")
    if document.get("version") not in (1, VERSION):
        raise InputError(
            f"{path} has format version {document.get('version')!r}, and this gambench reads "
            f"versions 1 to {VERSION}. If a newer gambench wrote it, upgrade."
        )
    try:
        if document["task"] not in _LINKS:
            raise ValueError(f"the task {document['task']!r} is not known")
        terms = [
            Term(**{**term, "axes": [Axis(**axis) for axis in term["axes"]]})
            for term in document["terms"]
        ]
        return cls(
            Schema.from_plain(document["schema"]),
            _LINKS[document["task"]],
            document["classes"],
            document["intercept"],
            terms,
            float(document["max_error"]),
        )
    except KeyError as error:
        raise InputError(f"{path} is damaged: the field {error} is missing.") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def _plain(value: Any) -> Any:
    """Arrays become lists; a class label that JSON lacks, such as a date, becomes text."""
    if isinstance(value, np.ndarray | np.generic):
        return (value.astype(str) if value.dtype.kind in "mM" else value).tolist()
    return str(value)
