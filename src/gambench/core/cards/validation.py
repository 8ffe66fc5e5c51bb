"""Reading the YAML of cards and presets into frozen fields, with no unknown keys."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from gambench.errors import InputError, did_you_mean

Checked = TypeVar("Checked", bound="Strict")
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
DottedPath = Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")]
Parameters = dict[str, JsonValue]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


class _Loader(yaml.SafeLoader):
    """Reads 1e-5 as a number, as YAML 1.2 does; PyYAML alone makes it text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d{1,3}$"), "-+0123456789"
)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold 'key: value' lines.")
    return content


def validate(kind: type[Checked], content: Mapping[str, Any], where: str) -> Checked:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                known = [field.alias or name for name, field in kind.model_fields.items()]
                faults.append(f"Unknown key {key!r}.{did_you_mean(key, known)}")
            else:
                faults.append(f"{key}: {fault['msg']}.".removeprefix(": "))
        raise InputError(f"In {where}: {' '.join(faults)}") from error
