"""The parameters that say how a table is read. Every estimator takes them, as `**options`."""

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from numbers import Integral
from typing import Any, TypedDict

from gambench.core.schema import MIN_COUNT
from gambench.errors import InputError, did_you_mean

Columns = Sequence[str | int] | None


class TableOptions(TypedDict, total=False):
    """docs/inputs.md says what each means."""

    categorical_features: Columns
    keep_columns: Columns
    min_count: int
    weight_meaning: str | None


DEFAULTS: dict[str, Any] = {
    "categorical_features": None,
    "keep_columns": None,
    "min_count": MIN_COUNT,
    "weight_meaning": None,
}


def spell_out_options(constructor: Callable[..., None]) -> None:
    """List the options in the signature, which is where scikit-learn and `help` look for them."""
    own = signature(constructor)
    if "options" in own.parameters and own.parameters["options"].kind is Parameter.VAR_KEYWORD:
        named = [parameter for name, parameter in own.parameters.items() if name != "options"]
        named += [Parameter(key, Parameter.KEYWORD_ONLY, default=v) for key, v in DEFAULTS.items()]
        constructor.__signature__ = own.replace(parameters=named)  # type: ignore[attr-defined]


def check_options(min_count: object, weight_meaning: object) -> None:
    if not isinstance(min_count, Integral) or isinstance(min_count, bool) or int(min_count) < 1:
        raise InputError(f"min_count must be a whole number of at least 1, not {min_count!r}.")
    if not isinstance(weight_meaning, str | None) or weight_meaning not in (
        None,
        "relative",
        "counts",
    ):
        raise InputError(f"weight_meaning must be 'relative' or 'counts', not {weight_meaning!r}.")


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
