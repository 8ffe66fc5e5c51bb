"""Declaring an estimator's parameters, and reading those that name columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from inspect import get_annotations, signature
from numbers import Integral
from typing import TypeVar, dataclass_transform

from gambench.errors import InputError, did_you_mean

Columns = Sequence[str | int] | None
Class = TypeVar("Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def parameters(estimator: Class) -> Class:
    """Make a dataclass, whose constructor only stores its keywords, as scikit-learn requires.

    The fields of its ancestors are parameters too. The signature lists the class's own first.
    """
    dataclass(kw_only=True, eq=False, repr=False, match_args=False)(estimator)
    constructor = vars(estimator)["__init__"]
    order = ["self", *(name for kind in estimator.__mro__ for name in get_annotations(kind))]
    listed = sorted(signature(constructor).parameters.values(), key=lambda p: order.index(p.name))
    constructor.__signature__ = signature(constructor).replace(parameters=listed)
    return estimator


def column_name(key: str | int, names: Sequence[str], parameter: str) -> str:
    """The column that a parameter refers to, by name or by position."""
    if str(key) in names:
        return str(key)
    if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= key < len(names):
        return names[key]
    hint = did_you_mean(str(key), names)
    raise InputError(f"{parameter} names column {key!r}, which is not in X.{hint}")


def column_names(keys: Columns, names: Sequence[str], parameter: str) -> list[str]:
    listed = () if keys is None else [keys] if isinstance(keys, str) else keys
    return [column_name(key, names, parameter) for key in listed]
