"""A model as one SELECT that SQLite and DuckDB both run, and its check of new rows as another."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from gambench.additive.sql.columns import UNREADABLE, UNREADABLE_TEXT, read_column
from gambench.additive.sql.expressions import case, exact, name, number, switch, text
from gambench.additive.tables import AdditiveTables
from gambench.additive.term import Axis, Term
from gambench.core.schema import Column, drift

TableName = str | Sequence[str]

# Sums and searches branch this widely: deep expressions are refused, and flat searches are slow.
_FAN_OUT = 16
# Otherwise SQLite merges the subquery into its parent, and reads a cell again at each comparison.
_EVERY_ROW = "LIMIT 1000000000000000000 OFFSET 0"
_EPOCH = datetime(1970, 1, 1)


def to_sql(model: AdditiveTables, table: TableName, keep: Sequence[str]) -> str:
    columns = model.schema.columns
    names = ["score" if label is None else f"score_{label}" for label in model.output_labels]
    positions = sorted({position for term in model.terms for position in term.columns})
    read = {f"v{position}": columns[position] for position in positions}
    # No score is better than a wrong one.
    by_mark: dict[str, list[str]] = {}
    for alias, column in read.items():
        by_mark.setdefault(_unreadable(column), []).append(alias)
    refusals = [(f"{mark} IN ({', '.join(own)})", "NULL") for mark, own in by_mark.items()]
    selected = [f"k{place} AS {name(kept)}" for place, kept in enumerate(keep)]
    for output, label in enumerate(names):
        intercept = number(np.atleast_1d(model.intercept)[output])
        parts = [intercept, *(_term(term, columns, output) for term in model.terms)]
        score = _joined(parts, "\n+ ", lambda group: f"({group})")
        selected.append(f"{case(refusals, score)} AS {name(label)}")
    return "SELECT\n" + ",\n".join(selected) + f"\nFROM {_values(table, read, keep)}"


def to_drift_sql(model: AdditiveTables, table: TableName) -> str:
    """The rule of `drift_notes`. A value that makes a score NULL is reported however rare."""
    counts = [_count_faults(column, table) for column in model.schema.columns]
    none = "SELECT '' AS name, '' AS fault, 0 AS n_rows, 1 AS total, 0 AS usual"
    union = _joined([none, *counts], "\nUNION ALL ", lambda group: f"SELECT * FROM ({group}) AS u")
    excess = f"(n_rows - total * (usual + {number(drift.MUCH)} * (1 - usual)))"
    return (
        "SELECT name, fault, n_rows, 1e0 * n_rows / total AS share, usual\n"
        f"FROM ({union}) AS faults\n"
        f"WHERE fault = 'unreadable' OR fault <> '' AND n_rows >= {drift.FEWEST_ROWS} "
        f"AND {excess} > 0 "
        f"AND {excess} * {excess} > {drift.ERRORS**2} * total * usual * (1 - usual)"
        "\nORDER BY name, fault"
    )


def _count_faults(column: Column, table: TableName) -> str:
    usual, strange = column.usual, text(drift.strange_fault(column))
    faults = [(f"v = {_unreadable(column)}", "'unreadable'"), ("v IS NULL", "'missing'")]
    if column.kind == "category":
        faults.append((f"v = {int(column.other_code)}", strange))
    elif usual.low is not None and usual.high is not None:
        low, high = (_limit(column, at) for at in (usual.low, np.nextafter(usual.high, np.inf)))
        faults.append((f"v < {low} OR v >= {high}", strange))
    expected = [("'missing'", number(usual.missing)), (strange, number(usual.strange))]
    return (
        f"SELECT {text(column.name)}, fault, COUNT(*), SUM(COUNT(*)) OVER (), "
        f"COALESCE({switch('fault', expected)}, 0) FROM (SELECT {case(faults, text(''))} AS fault "
        f"FROM {_values(table, {'v': column})}) AS f GROUP BY fault"
    )


def _values(table: TableName, columns: Mapping[str, Column], keep: Sequence[str] = ()) -> str:
    """A subquery with each column's value under its key, and those to `keep` as k0, k1, ..."""
    parts = {f"k{place}": f"t.{name(kept)}" for place, kept in enumerate(keep)}
    values = {alias: alias for alias in parts}
    for alias, column in columns.items():
        own, values[alias] = read_column(column, alias)
        parts |= own
    source = ".".join(map(name, [table] if isinstance(table, str) else table))
    for layer in (parts, values):
        listed = ",\n".join(f"{value} AS {alias}" for alias, value in layer.items()) or "1"
        source = f"(SELECT\n{listed}\nFROM {source} AS t {_EVERY_ROW})"
    return f"{source} AS t"


def _unreadable(column: Column) -> str:
    return UNREADABLE_TEXT if column.kind == "date" else UNREADABLE


def _joined(parts: list[str], operator: str, nested: Callable[[str], str]) -> str:
    while len(parts) > _FAN_OUT:
        starts = range(0, len(parts), _FAN_OUT)
        parts = [nested(operator.join(parts[start : start + _FAN_OUT])) for start in starts]
    return operator.join(parts)


def _term(term: Term, columns: Sequence[Column], output: int) -> str:
    """An unseen category gives NULL, which becomes 0."""
    scores = term.scores[..., output]
    first = term.axes[0]
    if len(term.axes) == 1:
        return f"COALESCE({_choose(columns[first.column], first, [*map(number, scores)])}, 0)"
    # A branch for each cell would take DuckDB minutes to plan. Instead the first column picks a
    # row of fixed-width numbers, and the second a place in it.
    second = term.axes[1]
    cells = [[repr(score) for score in row] for row in scores.tolist()]
    width = 1 + max(len(cell) for row in cells for cell in row)
    rows = [text("".join(cell.ljust(width) for cell in row)) for row in cells]
    places = [str(1 + slot * width) for slot in range(second.n_slots)]
    row = _choose(columns[first.column], first, rows)
    place = _choose(columns[second.column], second, places)
    return f"COALESCE(CAST(SUBSTR({row}, {place}, {width}) AS DOUBLE), 0)"


def _choose(column: Column, axis: Axis, results: Sequence[str]) -> str:
    """An expression for `results[slot]`."""
    value = f"v{axis.column}"
    missing = (f"{value} IS NULL", results[-1])
    if axis.groups is not None:
        members = (np.flatnonzero(axis.groups == group) for group in range(axis.n_bins))
        branches = (
            (f"{value} IN ({', '.join(map(str, codes))})", result)
            for codes, result in zip(members, results, strict=False)
            if len(codes)
        )
        return case([missing, *branches])
    assert axis.edges is not None
    cuts = [i for i in range(len(axis.edges)) if results[i] != results[i + 1]]
    limits = [_limit(column, axis.edges[cut]) for cut in cuts]
    return case([missing], _search(value, limits, [*(results[cut] for cut in cuts), results[-2]]))


def _search(value: str, limits: Sequence[str], results: Sequence[str]) -> str:
    """`results[i]` for the first `i` with `value < limits[i]`, otherwise the last result."""
    if not limits:
        return results[0]
    step = -(-len(results) // _FAN_OUT)
    starts = range(0, len(results), step)
    parts = [_search(value, limits[i : i + step - 1], results[i : i + step]) for i in starts]
    below = (f"{value} < {limits[start - 1]}" for start in starts[1:])
    return case(zip(below, parts, strict=False), parts[-1])


def _limit(column: Column, value: float) -> str:
    return _moment(value) if column.kind == "date" else exact(value)


def _moment(seconds: float) -> str:
    """The first microsecond at or after `seconds`, without the zeros that a value may lack."""
    since = timedelta(seconds=float(seconds))
    if since.total_seconds() < seconds:
        since += timedelta(microseconds=1)
    since = min(max(since, datetime.min - _EPOCH), datetime.max - _EPOCH)
    moment = (_EPOCH + since).isoformat(" ", "microseconds").rstrip("0")
    return text(moment.removesuffix(":00.").removesuffix(".").removesuffix(" 00:00"))
