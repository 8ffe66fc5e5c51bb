"""A model as one SELECT that SQLite and DuckDB both run.

Their dialects share little beyond casts, CASE and text functions, so dates are compared as ISO
text, and a category is matched by each spelling that its value gets when cast to text.
"""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np

from gambench.additive.term import Axis, Term
from gambench.errors import InputError
from gambench.schema import BOOLEAN_SPELLINGS, Column

if TYPE_CHECKING:
    from gambench.additive.model import AdditiveModel

# Sums and searches branch this widely: deep expressions are refused, and flat searches are slow.
_FAN_OUT = 16


def to_sql(model: "AdditiveModel", table: str | Sequence[str], keep: Sequence[str]) -> str:
    columns = model.schema.columns
    names = ["score"]
    if model.classes is not None and model.n_outputs > 1:
        names = [f"score_{label}" for label in model.classes.tolist()]
    read = sorted({position for term in model.terms for position in term.columns})
    zoned = " OR ".join(_has_offset(columns[i]) for i in read if columns[i].kind == "date")
    selected = [f"t.{_name(name)}" for name in keep]
    for output, name in enumerate(names):
        intercept = _number(np.atleast_1d(model.intercept)[output])
        score = _sum([intercept, *(_term(term, columns, output) for term in model.terms)])
        if zoned:
            score = f"CASE WHEN {zoned} THEN NULL ELSE\n{score}\nEND"
        selected.append(f"{score} AS {_name(name)}")
    source = ".".join(map(_name, [table] if isinstance(table, str) else table))
    return "SELECT\n" + ",\n".join(selected) + f"\nFROM {source} AS t"


def _sum(parts: list[str]) -> str:
    while len(parts) > _FAN_OUT:
        starts = range(0, len(parts), _FAN_OUT)
        parts = ["(" + "\n+ ".join(parts[start : start + _FAN_OUT]) + ")" for start in starts]
    return "\n+ ".join(parts)


def _term(term: Term, columns: Sequence[Column], output: int) -> str:
    """An unseen category matches no branch, and its NULL becomes 0."""
    scores = term.scores[..., output]
    first = term.axes[0]
    if len(term.axes) == 1:
        return f"COALESCE({_choose(columns[first.column], first, [*map(_number, scores)])}, 0)"
    # A branch for each cell would take DuckDB minutes to plan. Instead the first column picks a
    # row of fixed-width numbers, and the second a place in it.
    second = term.axes[1]
    cells = [[repr(score) for score in row] for row in scores.tolist()]
    width = 1 + max(len(cell) for row in cells for cell in row)
    rows = [_text("".join(cell.ljust(width) for cell in row)) for row in cells]
    places = [str(1 + slot * width) for slot in range(second.n_slots)]
    row = _choose(columns[first.column], first, rows)
    place = _choose(columns[second.column], second, places)
    return f"COALESCE(CAST(SUBSTR({row}, {place}, {width}) AS DOUBLE), 0)"


def _choose(column: Column, axis: Axis, results: Sequence[str]) -> str:
    """An expression for `results[slot]`."""
    text = _as_text(column)
    # DuckDB keeps NaN apart from NULL, and SQLite imports an empty CSV field as empty text.
    blanks = ", ".join(_text(mark) for mark in ("", "nan", "-nan") if mark not in column.categories)
    missing = f"CASE WHEN COALESCE(TRIM({text}), '') IN ({blanks}) THEN {results[-1]}"
    if axis.groups is not None:
        known, by_result = set(column.categories), dict[str, list[str]]()
        for category, group in zip(column.categories, axis.groups, strict=True):
            spellings = [category, *sorted(_other_spellings(category) - known)]
            by_result.setdefault(results[group], []).extend(map(_text, spellings))
        branches = (f"WHEN {text} IN ({', '.join(s)}) THEN {r}" for r, s in by_result.items())
        return f"{missing} {' '.join(branches)} END"
    assert axis.edges is not None
    cuts = [i for i in range(len(axis.edges)) if results[i] != results[i + 1]]
    if column.kind == "date":
        value, limits = _iso(column), [_moment(axis.edges[cut]) for cut in cuts]
    else:
        # With only the shortest digits, SQLite sometimes reads the neighbouring float.
        value = f"CAST(t.{_name(column.name)} AS DOUBLE)"
        limits = [_number(axis.edges[cut], ".18g") for cut in cuts]
    search = _search(value, limits, [*(results[cut] for cut in cuts), results[-2]])
    return f"{missing} ELSE {search} END"


def _search(value: str, limits: Sequence[str], results: Sequence[str]) -> str:
    """`results[i]` for the first `i` with `value < limits[i]`, otherwise the last result."""
    if not limits:
        return results[0]
    step = -(-len(results) // _FAN_OUT)
    starts = range(0, len(results), step)
    parts = [_search(value, limits[i : i + step - 1], results[i : i + step]) for i in starts]
    branches = [
        f"WHEN {value} < {limits[start - 1]} THEN {part}"
        for start, part in zip(starts[1:], parts, strict=False)
    ]
    return f"CASE {' '.join(branches)} ELSE {parts[-1]} END"


def _other_spellings(category: str) -> set[str]:
    """What a boolean, integer or float column gives for this category."""
    if category in BOOLEAN_SPELLINGS:
        return set(BOOLEAN_SPELLINGS[category])
    if not re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*[1-9])?(e[+-]\d+)?", category):
        return set()
    in_sqlite = re.sub(r"^(-?\d+)(?=e|$)", r"\1.0", f"{float(category):.15g}")
    return {repr(float(category)), in_sqlite}


def _as_text(column: Column) -> str:
    # Without the table's alias, SQLite would take an absent column for a string.
    return f"CAST(t.{_name(column.name)} AS TEXT)"


def _iso(column: Column) -> str:
    return f"REPLACE(RTRIM({_as_text(column)}, 'Z'), 'T', ' ')"


def _has_offset(column: Column) -> str:
    """A time outside UTC cannot be compared as text, and no score is better than a wrong one."""
    clock = f"SUBSTR({_as_text(column)}, 12)"
    return f"{clock} LIKE '%-%' OR REPLACE({clock}, '+00', '') LIKE '%+%'"


def _moment(seconds: float) -> str:
    """The first microsecond at or after `seconds`, without the zeros that a value may lack."""
    since = timedelta(seconds=float(seconds))
    if since.total_seconds() < seconds:
        since += timedelta(microseconds=1)
    text = (datetime(1970, 1, 1) + since).isoformat(" ", "microseconds").rstrip("0")
    return _text(text.removesuffix(":00.").removesuffix(".").removesuffix(" 00:00"))


def _number(value: float, style: str = "") -> str:
    """An exponent makes DuckDB read a double, not a decimal."""
    digits = format(float(value), style)
    return digits if "e" in digits else f"{digits}e0"


def _text(text: str, quote: str = "'") -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}.")
    return quote + text.replace(quote, 2 * quote) + quote


def _name(name: str) -> str:
    return _text(name, '"')
