"""The model file: JSON with a format version. docs/model-file.md lists its fields."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, get_args
from uuid import uuid4

import numpy as np

from gambench.additive.term import Axis, Term
from gambench.errors import InputError
from gambench.schema import Column, Kind, Schema

if TYPE_CHECKING:
    from gambench.additive.model import AdditiveModel

FORMAT = "gambench additive model"
VERSION = 1


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A text file that takes the place of `path` only if the block ends without an error."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if partial.exists():
            partial.unlink()


def save(model: "AdditiveModel", path: Path) -> None:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "task": model.task,
        "classes": model.classes,
        "intercept": model.intercept,
        "max_error": model.max_error,
        "schema": asdict(model.schema),
        "terms": [
            {**vars(term), "axes": [_axis_fields(axis) for axis in term.axes]}
            for term in model.terms
        ],
    }
    with replacing(path) as file:
        file.write(json.dumps(document, default=_plain, allow_nan=False, separators=(",", ":")))


def load(cls: type["AdditiveModel"], path: Path) -> "AdditiveModel":
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a model file: {error}.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a gambench model file.")
    if document.get("version") != VERSION:
        raise InputError(
            f"{path} has format version {document.get('version')!r}, and this gambench reads "
            f"version {VERSION}. If a newer gambench wrote it, upgrade."
        )
    try:
        terms = [
            Term(**{**term, "axes": [Axis(**axis) for axis in term["axes"]]})
            for term in document["terms"]
        ]
        return cls(
            _schema(document["schema"]),
            document["task"],
            document["classes"],
            document["intercept"],
            terms,
            float(document["max_error"]),
        )
    except KeyError as error:
        raise InputError(f"{path} is damaged: the field {error} is missing.") from error
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def _axis_fields(axis: Axis) -> dict[str, Any]:
    bins = {"edges": axis.edges} if axis.groups is None else {"groups": axis.groups}
    return {"column": axis.column, **bins}


def _plain(value: Any) -> Any:
    """Arrays become lists; a class label that JSON lacks, such as a date, becomes text."""
    if isinstance(value, np.ndarray | np.generic):
        return (value.astype(str) if value.dtype.kind in "mM" else value).tolist()
    return str(value)


def _schema(fields: dict[str, Any]) -> Schema:
    columns = tuple(
        Column(column["name"], column["kind"], tuple(column["categories"]))
        for column in fields["columns"]
    )
    for column in columns:
        if (
            column.name not in fields["names"]
            or column.kind not in get_args(Kind)
            or (column.kind == "category") != bool(column.categories)
            or not all(isinstance(text, str) for text in (column.name, *column.categories))
        ):
            raise ValueError(f"column {column.name!r} is not described properly")
    return Schema(tuple(fields["names"]), columns, dict(fields["ignored"]))
