"""What the user asks of a model's form: monotone columns, and which pairs it may have."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

import numpy as np

from gambench.core.schema import Schema
from gambench.errors import InputError
from gambench.estimators.parameters import column_name

Interactions = str | int | Sequence[tuple[str | int, str | int]]


def directions(
    constraints: Mapping[str | int, int] | None, schema: Schema, n_outputs: int
) -> np.ndarray:
    """`monotone_constraints` as +1, -1 or 0 for each column in use."""
    if not isinstance(constraints, Mapping | None):
        raise InputError("monotone_constraints must map column names to +1 or -1.")
    signs = dict.fromkeys((column.name for column in schema.columns), 0)
    categories = {column.name for column in schema.columns if column.categories}
    for key, sign in (constraints or {}).items():
        name = column_name(key, schema.names, "monotone_constraints")
        if sign not in (-1, 0, 1):
            raise InputError(f"The constraint on {name!r} must be +1 or -1, not {sign!r}.")
        if sign and n_outputs > 1:
            raise InputError("Monotone constraints need regression or two classes.")
        if sign and name in categories:
            raise InputError(f"Column {name!r} holds categories, so it cannot be monotone.")
        if name in signs:
            signs[name] = sign
    return np.array(list(signs.values()), dtype=int)


def chosen_pairs(interactions: Interactions, schema: Schema) -> str | int | list[tuple[int, int]]:
    """`"auto"`, a count, or the listed pairs as positions among the columns in use."""
    if isinstance(interactions, str) and interactions == "auto":
        return "auto"
    if (
        isinstance(interactions, Integral)
        and not isinstance(interactions, bool)
        and int(interactions) >= 0
    ):
        return int(interactions)
    if isinstance(interactions, str) or not isinstance(interactions, Iterable):
        raise InputError(
            f"interactions must be 'auto', a count or a list of pairs, not {interactions!r}."
        )
    positions = {column.name: position for position, column in enumerate(schema.columns)}
    pairs = set()
    for pair in interactions:
        keys = list(pair) if isinstance(pair, Iterable) and not isinstance(pair, str) else [pair]
        names = {column_name(key, schema.names, "interactions") for key in keys}
        if len(keys) != 2 or len(names) != 2:
            raise InputError(f"Each of interactions must be two different columns, not {pair!r}.")
        if names <= positions.keys():
            first, second = sorted(positions[name] for name in names)
            pairs.add((first, second))
    return sorted(pairs) or 0
