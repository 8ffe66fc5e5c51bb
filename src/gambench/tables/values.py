"""From a column of text to numbers, dates or categories, without guessing where it is unclear."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from gambench.errors import InputError
from gambench.schema import category_label

TEXT = pd.StringDtype("pyarrow")

_MISSING = ("", "na", "n/a", "nan", "nat", "<na>", "null", "none", "#n/a", "\\n", "?", "-", ".")
_NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity)"
_NUMBER_LIKE = (
    r"(?:\W{0,3}|(?:usd|eur|gbp|chf) ?)\d[\d.,' ]*(?:e[+-]?\d+)?"
    r"(?: [^\d ]{1,5}|\W{0,3}|[kmc]?[gm]|ml|lbs?)"
)
_GROUPED_BY_DOTS = r"[+-]?[1-9]\d{0,2}\.\d{3}"
_DATE_LIKE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?, \d{4})(?:[ t,].*)?"
)
# A few numbers among words, such as 0, 1, 2 and 3+, are levels rather than a spoilt measurement.
_MOST_NUMBERED_LEVELS = 10


@dataclass(frozen=True)
class Spelling:
    """How a file writes values. With `decimal` given, the other mark may group thousands."""

    decimal: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for mark in self.missing:
            # The saved model would not know the mark, and would read it as a number later.
            if re.fullmatch(_NUMBER, mark):
                raise InputError(
                    f"--missing takes text, and {mark} is a number. Empty those cells, or leave "
                    "them: a value that repeats gets an effect of its own."
                )

    def means_missing(self, text: pd.Series) -> pd.Series:
        marks = [*_MISSING, *(mark.strip().lower() for mark in self.missing)]
        return text.isna() | text.str.strip().str.lower().isin(marks)


def typed(cells: pd.Series, spelling: Spelling, kind: str | None = None) -> pd.Series:
    """The column as floats, dates or the `category` dtype: `kind`, or else what it looks like."""
    if kind == "category" or types.is_bool_dtype(cells):
        return cells if kind in ("number", "date") else as_categories(cells)
    content = types.infer_dtype(cells)
    if content in ("mixed", "bytes"):
        raise InputError(f"Column {cells.name!r} holds lists or binary data. Use --drop.")
    if content not in ("string", "empty"):
        return as_categories(cells) if content in ("boolean", "categorical") and not kind else cells
    text = cells.astype(TEXT)
    if kind != "date" and spelling.decimal is None:
        _refuse_unclear_dots(text)
    if kind != "date" and spelling.decimal != "," and not text.str.match(r"0\d").any():
        # Most columns are plain numbers, which need none of the slower work below.
        with suppress(ValueError):
            return _floats(text)
    text = text[~spelling.means_missing(text)].str.strip()
    if kind == "date" or (
        not kind and _matches(text[:1000], _DATE_LIKE).sum() > len(text[:1000]) / 2
    ):
        return _dates(text, spelling).reindex(cells.index)
    plain = _plain_numbers(text, spelling)
    readable = _matches(plain, _NUMBER)
    if readable.all():
        if not kind and _matches(text, r"0\d+").any() and _matches(text, r"\d+").all():
            return as_categories(cells)  # Leading zeros mark codes.
        return _floats(plain).reindex(cells.index)
    if kind or _is_spoilt_numbers(plain):
        raise InputError(_number_fault(text[~readable], spelling, in_training=not kind))
    return as_categories(cells)


def as_categories(cells: pd.Series, known: Sequence[str] = ()) -> pd.Series:
    """Text categories. A cell that is one of `known`, however it is spelt, becomes that one."""
    codes, distinct = pd.factorize(cells)
    by_spelling = {_usual_spelling(name): name for name in known} | {name: name for name in known}
    labels = []
    for label in map(category_label, distinct):
        usual = _usual_spelling(label)
        labels.append(by_spelling.get(label) or by_spelling.get(usual) or usual or None)
    # Sorted by length first where all are digits, so that 2 comes before 10.
    names = sorted(set(filter(None, labels)), key=lambda name: (name.isdigit() and len(name), name))
    positions = np.append(pd.Index(names, dtype=object).get_indexer(labels), -1)
    values = pd.Categorical.from_codes(positions[codes], pd.Index(names, dtype=str))
    return pd.Series(values, cells.index, name=cells.name)


def _usual_spelling(label: str) -> str:
    """Programs differ on padding, on TRUE or true, and on 1 or 1.0."""
    label = label.strip()
    if label.lower() in ("true", "false"):
        return label.capitalize()
    return re.sub(r"^(-?\d+)\.0$", r"\1", label)


def _refuse_unclear_dots(text: pd.Series) -> None:
    """730 beside 1.599, and never 1.6 or 0.730: the dot may well group thousands."""
    head = text[:1000].dropna()
    if not _matches(head, rf"{_GROUPED_BY_DOTS}|[+-]?\d{{0,3}}").all():
        return
    dotted = text[text.str.contains(".", regex=False, na=False)]
    if len(dotted) and _matches(dotted, _GROUPED_BY_DOTS).all():
        whole = text.drop(dotted.index).dropna()
        if _matches(whole, r"\d{3}").any() and float(dotted.astype(float).median()) < 100:
            raise InputError(
                f"In column {text.name!r}, {dotted.iloc[0]} could be a fraction or thousands. "
                "Pass --decimal . for the first, or --decimal , for the second."
            )


def _floats(text: pd.Series) -> pd.Series:
    return text.astype("float64[pyarrow]").astype(np.float64)


def _matches(text: pd.Series, pattern: str) -> pd.Series:
    return text.str.fullmatch(f"(?:{pattern})", case=False).astype(bool)


def _plain_numbers(text: pd.Series, spelling: Spelling) -> pd.Series:
    text = text.str.replace("\u2212", "-").str.replace("[\u00a0\u202f]", " ", regex=True)
    if spelling.decimal is None:
        return text
    group, point = ("[. ']", ",") if spelling.decimal == "," else ("[, ']", r"\.")
    grouped = _matches(text, rf"[+-]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:{point}\d*)?")
    text = text.mask(grouped, text.str.replace(group, "", regex=True))
    if spelling.decimal == ",":
        # The marks swap, so that a point left over is not read as a decimal point.
        text = text.str.replace(".", "'").str.replace(",", ".")
    return text


def _is_spoilt_numbers(text: pd.Series) -> bool:
    numbers = text[_matches(text, _NUMBER_LIKE)]
    fractions = _matches(numbers, r".*\d[.,']\d.*").any()
    many = numbers.nunique() > _MOST_NUMBERED_LEVELS
    # A measurement may be absent in most rows, but then under only a word or two.
    if many and text.nunique() - numbers.nunique() <= 2:
        return True
    return len(numbers) > len(text) / 2 and (fractions or many)


def _number_fault(unreadable: pd.Series, spelling: Spelling, in_training: bool) -> str:
    value = unreadable.iloc[0]
    fault = (
        f"Column {unreadable.name!r} should hold numbers, but data row {unreadable.index[0]:,} "
        f"has {value[:40]!r}."
    )
    if not re.fullmatch(r"[+-]?[\d.,'\s]*\d(?:[eE][+-]?\d+)?", value):
        advice = f"If that means no value, pass --missing {value[:40]!r}; otherwise correct it."
    elif spelling.decimal is None:
        advice = (
            "Pass --decimal , if the file has decimal commas, or --decimal . if it has decimal "
            "points and groups thousands."
        )
    else:
        advice = f"That does not fit --decimal {spelling.decimal}"
    other = " If it is no quantity, use --categorical or --drop." if in_training else ""
    return f"{fault} {advice}{other}"


def _dates(text: pd.Series, spelling: Spelling) -> pd.Series:
    """ISO 8601, the given format, or the only one of day-first and month-first that fits."""
    iso = _parse_dates(text, "ISO8601").where(_matches(text, r"\d{4}\D.*"))
    rest = text[iso.isna()]
    if rest.empty:
        return iso
    if spelling.date_format:
        formats = {spelling.date_format}
    else:
        with warnings.catch_warnings(action="ignore"):
            guesses = (guess_datetime_format(rest.iloc[0], first) for first in (False, True))
            formats = {guess for guess in guesses if guess and not guess.startswith("%Y")}
    readings = [_parse_dates(rest, form) for form in sorted(formats)]
    whole = [dates for dates in readings if dates.notna().all()]
    if whole and whole[0].equals(whole[-1]):
        return iso.fillna(whole[0])
    if whole:
        row, fault = (whole[0] != whole[-1]).idxmax(), "could have the day or the month first"
    else:
        best = max(readings, key=pd.Series.count, default=iso)
        row, fault = best.isna().idxmax(), "is not a date in a known format"
    raise InputError(
        f"Column {text.name!r} should hold dates, but {text[row][:40]!r} in data row {row:,} "
        f"{fault}. Pass the format, such as --date-format %d/%m/%Y (%y for a year of two "
        "digits), or --missing if it means no value."
    )


def _parse_dates(text: pd.Series, form: str) -> pd.Series:
    try:
        dates = pd.to_datetime(text, format=form, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(f"{form!r} is not a date format: {error}") from error
    return dates.dt.tz_localize(None).dt.as_unit("us")
