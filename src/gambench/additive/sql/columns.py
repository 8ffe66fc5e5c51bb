"""`Column.encode` in SQL: each cell gets the value that Python gives it, or is unreadable.

The two dialects share little beyond casts, CASE, GLOB and text functions, and their casts accept
different things. So text is checked before it is cast, and dates are compared as ISO text.

Unreadable are: text that is no number in the training file's format; as a duration, a number, a
negative one or `7:45 PM`; as a category, binary data, `INTERVAL`, `TIMESTAMPTZ` and floats too
large to print exactly; as a date, a number, an offset other than UTC, and any format but ISO 8601
or a training one of padded digits and short month names.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gambench.additive.sql.expressions import among, case, exact, name, switch, text
from gambench.core.schema import Column
from gambench.core.schema.numbers import CLOCK
from gambench.core.schema.text_format import SPACES
from gambench.core.schema.units import unit_spellings

UNREADABLE = "-1.7e308"
# No trimmed text starts with a space.
UNREADABLE_TEXT = "' unreadable'"

_DIGITS = "0123456789"
_CAST_EXACTLY = ("integer", "real", "DOUBLE", "BOOLEAN", "BIGINT", "INTEGER", "SMALLINT", "TINYINT")
_PRINTED_OTHERWISE = ("blob", "BLOB", "INTERVAL", "TIMESTAMP WITH TIME ZONE")
_DATE_FIELDS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NO_SUCH_DAYS = ("02-30", "02-31", "04-31", "06-31", "09-31", "11-31")


class Expressions(NamedTuple):
    """`parts` are named expressions on the table `t`, and `value` is one on those names.

    The value is a number, a category's code, a date as ISO text, or NULL where it is missing.
    """

    parts: dict[str, str]
    value: str


def read_column(column: Column, alias: str) -> Expressions:
    # Without the table's alias, SQLite would take an absent column for a string.
    cell = f"t.{name(column.name)}"
    if column.kind == "category":
        return _category(column, cell, alias)
    lowered = f"LOWER({_trimmed(cell)})"
    absent = (f"{cell} IS NULL OR {among(lowered, column.text_format.marks)}", "NULL")
    if column.kind == "date":
        iso = case([absent, *_formatted_date(column, cell, lowered)], _iso(lowered))
        return Expressions({alias: iso}, _checked(alias, _is_date(alias), alias, UNREADABLE_TEXT))
    if column.unit == CLOCK:
        return _duration(case([absent], lowered), alias)
    double = f"CAST({cell} AS DOUBLE)"
    # DuckDB keeps NaN apart from NULL, and takes it for the largest number.
    stored = case([(f"{double} > 1e308 AND -{double} > 1e308", "NULL")], double)
    plain = [(among(f"TYPEOF({cell})", _CAST_EXACTLY), stored), absent]
    plain.append((_is_number(lowered), f"CAST({lowered} AS DOUBLE)"))
    if not column.unit and column.text_format.decimal is None:
        return Expressions({alias: case(plain, UNREADABLE)}, alias)
    written = f"{alias}_text"
    as_stored = case(plain, UNREADABLE)
    if column.text_format.grouped:
        misread = f"ABS({double}) < 1000 AND {double} <> ROUND({double})"
        as_stored = case(
            [(_is_number(lowered), case([(misread, UNREADABLE)], as_stored))], as_stored
        )
    parts = {
        alias: case([(_is_text(cell), "NULL")], as_stored),
        written: case([(_is_text(cell), case([absent], _without_unit(lowered, column.unit)))]),
    }
    exponent = "''"
    if column.unit == "%":
        exponent = f"{alias}_exponent"
        parts[exponent] = case([(f"INSTR({lowered}, '%') > 0", "'e-2'")], "''")
    number = _written_number(written, column.text_format.decimal, exponent)
    return Expressions(parts, f"COALESCE({alias}, {number})")


def _trimmed(cell: str) -> str:
    return f"TRIM(CAST({cell} AS TEXT), {text(SPACES)})"


def _is_text(cell: str) -> str:
    return among(f"SUBSTR(TYPEOF({cell}), 1, 4)", ("text", "VARC", "ENUM"))


def _checked(value: str, valid: str, result: str, otherwise: str = UNREADABLE) -> str:
    return case([(f"{value} IS NULL", "NULL"), (valid, result)], otherwise)


def _any_glob(value: str, *patterns: str) -> str:
    return "(" + " OR ".join(f"{value} GLOB {text(pattern)}" for pattern in patterns) + ")"


def _is_number(value: str) -> str:
    misplaced = _any_glob(value, "*[.e]*.*", "*e*e*", "*[-+.0-9][-+]*")
    return (
        f"LTRIM({value}, '{_DIGITS}.e+-') = '' AND {_any_glob(value, '*[0-9]', '*[0-9].')} "
        f"AND NOT {misplaced} AND LTRIM({value}, '+-.') NOT LIKE 'e%'"
    )


def _without_unit(value: str, unit: str | None) -> str:
    branches = []
    for spelt in unit_spellings(unit) if unit else ():
        size, literal = len(spelt), text(spelt)
        before = f"RTRIM(SUBSTR({value}, 1, LENGTH({value}) - {size}))"
        branches += [
            (f"SUBSTR({value}, -{size}) = {literal}", before),
            (f"INSTR({value}, {literal}) = 1", f"LTRIM(SUBSTR({value}, {size + 1}))"),
            (f"INSTR({value}, '-' || {literal}) = 1", f"'-' || SUBSTR({value}, {size + 2})"),
        ]
    return case(branches, value)


def _written_number(value: str, decimal: str | None, exponent: str) -> str:
    group, point = (".", ",") if decimal == "," else (",", ".")
    plain = f"(REPLACE(REPLACE({value}, '{group}', ''), '{point}', '.') || {exponent})"
    whole = f"LTRIM(SUBSTR({value}, 1, INSTR({value} || '{point}', '{point}') - 1), '+-')"
    layout = f"SUBSTR('{group.join(['999'] * 7)}', -LENGTH({whole}))"
    grouped = (
        f"{whole} GLOB '[1-9]*' AND {whole} GLOB REPLACE({layout}, '9', '[0-9]') "
        f"AND NOT {_any_glob(value, f'*{point}*{group}*', '*e*')}"
    ) + f" AND {value} LIKE '%.%'" * (decimal is None)
    valid = f"{_is_number(plain)} AND (INSTR({value}, '{group}') = 0 OR {grouped})"
    return _checked(value, valid, f"CAST({plain} AS DOUBLE)")


def _is_clock(value: str) -> str:
    """Whether it is what follows the hour: minutes, and perhaps seconds and their fraction."""
    minutes = ":[0-5][0-9]"
    return (
        f"({_any_glob(value, minutes, 2 * minutes)} OR {value} GLOB '{2 * minutes}.[0-9]*' "
        f"AND LTRIM(SUBSTR({value}, 8), '{_DIGITS}') = '')"
    )


def _duration(written: str, alias: str) -> Expressions:
    """As pandas, Python and DuckDB print them: 2 days 19:45:00, or only the clock."""
    at = f"INSTR({alias}, ' day')"
    days = case([(f"{at} > 1", f"SUBSTR({alias}, 1, {at} - 1)")], "'0'")
    after_days = f"COALESCE(NULLIF(LTRIM(SUBSTR({alias}, {at} + 4), 's, '), ''), '0:00')"
    clock = case([(f"{at} > 1", after_days)], alias)
    rest = f"LTRIM({clock}, '{_DIGITS}')"
    valid = f"LTRIM({days}, '{_DIGITS}') = '' AND {clock} GLOB '[0-9]*' AND {_is_clock(rest)}"
    fields = {
        86_400: days,
        3600: f"SUBSTR({clock}, 1, INSTR({clock}, ':') - 1)",
        60: f"SUBSTR({rest}, 2, 2)",
        1: f"'0' || SUBSTR({rest}, 5)",
    }
    seconds = " + ".join(f"{size} * CAST({field} AS DOUBLE)" for size, field in fields.items())
    return Expressions({alias: written}, _checked(alias, valid, f"ROUND({seconds}, 6)"))


def _formatted_date(column: Column, cell: str, value: str) -> Iterator[tuple[str, str]]:
    """The branch for the training file's format, if its fields all have a fixed width."""
    tokens = re.findall(r"%.|.", column.text_format.date_format or "")
    pattern, fields, start = "", dict.fromkeys(("%H", "%M", "%S"), "'00'") | {"%d": "'01'"}, 1
    for token in tokens:
        if token in _DATE_FIELDS:
            fields[token] = f"SUBSTR({value}, {start}, {_DATE_FIELDS[token]})"
        elif token == "%b":
            months = ((text(month), f"'{at:02}'") for at, month in enumerate(_MONTHS, 1))
            fields["%m"] = f"COALESCE({switch(f'SUBSTR({value}, {start}, 3)', months)}, '00')"
            pattern, start = f"{pattern}???", start + 3
            continue
        elif token not in "-/.:, T":
            return
        pattern += "[0-9]" * _DATE_FIELDS.get(token, 0) or token.lower()
        start += _DATE_FIELDS.get(token, 1)
    if fields.keys() == _DATE_FIELDS.keys():
        gaps = zip(_DATE_FIELDS, ("'-'", "'-'", "' '", "':'", "':'", "''"), strict=True)
        iso = " || ".join(f"{fields[field]} || {gap}" for field, gap in gaps)
        printed = f"TYPEOF({cell}) NOT LIKE 'DATE' AND TYPEOF({cell}) NOT LIKE 'TIME%'"
        yield f"{printed} AND {value} GLOB {text(pattern)}", iso


def _iso(value: str) -> str:
    """Without a zone that means UTC. Any other stays, and makes the date unreadable."""
    dashed = f"REPLACE({value}, '/', '-')"
    marked = f"REPLACE({dashed}, 't', ' ') || '|'"
    for zone in ("z", "+00:00", "+00"):
        marked = f"REPLACE({marked}, '{zone}|', '|')"
    month = (f"LENGTH({value}) = 7", f"{dashed} || '-01'")
    return case([month, (f"{value} GLOB '*[ t]*'", f"RTRIM({marked}, '|')")], dashed)


def _is_date(value: str) -> str:
    day, year = f"SUBSTR({value}, 6, 5)", f"CAST(SUBSTR({value}, 1, 4) AS INTEGER)"
    leap = f"{year} % 4 = 0 AND ({year} % 100 > 0 OR {year} % 400 = 0)"
    hour = _any_glob(f"SUBSTR({value}, 11, 3)", " [01][0-9]", " 2[0-3]")
    valid = (
        f"{day} BETWEEN '01' AND '13' AND SUBSTR({value}, 9, 2) BETWEEN '01' AND '31' "
        f"AND NOT {among(day, _NO_SUCH_DAYS)} AND ({day} <> '02-29' OR {leap}) "
        f"AND (LENGTH({value}) = 10 OR {hour} AND {_is_clock(f'SUBSTR({value}, 14)')})"
    )
    return case([(f"{value} GLOB '{'9999-99-99*'.replace('9', '[0-9]')}'", valid)], "FALSE")


def _category(column: Column, cell: str, alias: str) -> Expressions:
    """The tables of `Matcher`, in its order."""
    matcher, kind = column.matcher, f"TYPEOF({cell})"
    unreadable = [(f"{cell} IS NOT NULL AND {among(kind, _PRINTED_OTHERWISE)}", UNREADABLE_TEXT)]
    if any(label[:1] in "+-." + _DIGITS for label in matcher.trimmed):
        # A float this large is printed without its last digits.
        least = switch(kind, [("'FLOAT'", "1.6e7"), ("'DOUBLE'", "9e15"), ("'real'", "1e15")])
        large = case(
            [(f"ABS(CAST({cell} AS DOUBLE)) BETWEEN {least} AND 1e308", UNREADABLE_TEXT)],
            _trimmed(cell),
        )
        unreadable.append((f"{least} > 0", large))
    if padded := [label for label in matcher.exact if label != label.strip(SPACES)]:
        unreadable.append((among(f"CAST({cell} AS TEXT)", padded), f"CAST({cell} AS TEXT)"))

    lowered = f"LOWER({alias})"
    known = [(text(label), code) for label, code in matcher.trimmed.items()]
    # SQLite's LOWER knows only ASCII, but its GLOB knows every letter.
    accented = [
        (f"LOWER('Ü') = 'Ü' AND {alias} GLOB {text(_in_any_case(label))}", code)
        for label, code in matcher.lowered.items()
        if not label.isascii() and label != label.upper()
    ]
    tables = [
        switch(alias, [(UNREADABLE_TEXT, UNREADABLE), *known]),
        switch(lowered, ((text(label), code) for label, code in matcher.lowered.items())),
        case(accented),
    ]
    if matcher.numbers:
        spelt = [(f"{lowered} = 'true'", 1), (f"{lowered} = 'false'", 0)]
        numeric = [(_is_number(lowered), _by_value(column, f"CAST({alias} AS DOUBLE)"))]
        tables.append(case([(word, matcher.numbers.get(n, "NULL")) for word, n in spelt] + numeric))
    blank = "NULL" if np.isnan(column.blank_code) else int(column.blank_code)
    absent = f"{alias} IS NULL OR {among(lowered, matcher.marks)}"
    tables.append(case([(absent, blank)], int(column.other_code)))
    code = f"COALESCE({', '.join(table for table in tables if table != 'NULL')})"
    return Expressions({alias: case(unreadable, _trimmed(cell))}, code)


def _in_any_case(label: str) -> str:
    forms = ({letter, *(c for c in [letter.upper()] if len(c) == 1)} for letter in label)
    classes = ("".join(sorted(form)) for form in forms)
    return "".join(f"[{own}]" if len(own) > 1 or own in "*?[" else own for own in classes)


def _by_value(column: Column, value: str) -> str:
    matcher, near = column.matcher, []
    for single in sorted({np.float32(number) for number in matcher.numbers if number % 1}):
        low, high = (
            (float(single) + float(np.nextafter(single, np.float32(side)))) / 2
            for side in (-np.inf, np.inf)
        )
        # SQLite prints too few digits to tell apart categories that are this close.
        code = matcher.fractions.get(float(single), UNREADABLE)
        near.append((f"{value} BETWEEN {exact(low)} AND {exact(high)}", code))
    equal = switch(value, ((exact(number), code) for number, code in matcher.numbers.items()))
    return f"COALESCE({equal}, {case([(f'{value} <> ROUND({value})', case(near))])})"
