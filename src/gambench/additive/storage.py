"""The model file: JSON with a format version. docs/model-file.md lists its fields."""

import gzip
import json
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gambench.additive.term import Axis, Term
from gambench.core.files import replacing
from gambench.core.schema import Schema
from gambench.errors import InputError

if TYPE_CHECKING:
    from gambench.additive.model import AdditiveModel

FORMAT = "gambench additive model"
VERSION = 2


def save(model: "AdditiveModel", path: Path) -> None:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "task": model.task,
        "classes": model.classes,
        "intercept": model.intercept,
        "max_error": model.max_error,
        "schema": model.schema.to_plain(),
        "terms": [
            {**vars(term), "axes": [_axis_fields(axis) for axis in term.axes]}
            for term in model.terms
        ],
    }
    data = json.dumps(document, default=_plain, allow_nan=False, separators=(",", ":")).encode()
    with replacing(path) as partial:
        partial.write_bytes(gzip.compress(data, 6, mtime=0) if path.suffix == ".gz" else data)


def load(cls: type["AdditiveModel"], path: Path) -> "AdditiveModel":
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
        terms = [
            Term(**{**term, "axes": [Axis(**axis) for axis in term["axes"]]})
            for term in document["terms"]
        ]
        return cls(
            Schema.from_plain(document["schema"]),
            document["task"],
            document["classes"],
            document["intercept"],
            terms,
            float(document["max_error"]),
        )
    except KeyError as error:
        raise InputError(f"{path} is damaged: the field {error} is missing.") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def _axis_fields(axis: Axis) -> dict[str, Any]:
    bins = {"edges": axis.edges} if axis.groups is None else {"groups": axis.groups}
    return {"column": axis.column, **bins}


def _plain(value: Any) -> Any:
    """Arrays become lists; a class label that JSON lacks, such as a date, becomes text."""
    if isinstance(value, np.ndarray | np.generic):
        return (value.astype(str) if value.dtype.kind in "mM" else value).tolist()
    return str(value)
