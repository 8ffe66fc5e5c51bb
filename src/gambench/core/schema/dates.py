"""Dates from text. The day and the month are never guessed."""

import re
import warnings
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from gambench.core.schema.text_format import TextFormat, matches
from gambench.errors import InputError

_DATE_LIKE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|\d\d[a-z]{3}[12]\d{3}|[a-z]{3,9} \d\d?, \d{4})(?:[ t,].*)?"
)
_MONTH = (
    r"[12]\d{3}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/(?:19|20)\d\d"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ](?:19|20)\d\d"
)
_ROWS_SEARCHED = 1000


def as_seconds(moments: pd.Series) -> np.ndarray:
    """Since 1970 in UTC, which a time without a zone is taken to be in."""
    if isinstance(moments.dtype, pd.DatetimeTZDtype):
        moments = moments.dt.tz_convert(None)
    # Microseconds reach year 9999, which often stands for "no end"; nanoseconds stop at 2262.
    micros = moments.to_numpy(dtype="M8[us]")
    return (micros - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def looks_like_dates(text: pd.Series, text_format: TextFormat) -> bool:
    head = text_format.present(text.dropna().iloc[:_ROWS_SEARCHED])
    if head.empty:
        head = text_format.present(text).iloc[:_ROWS_SEARCHED]
    if matches(head, _DATE_LIKE).sum() > len(head) / 2:
        return True
    form = text_format.date_format
    if form and len(head) and _parse(head, form).notna().all():
        return True
    # Every one must be a month: 2019-20 is a season, and 1000-12 a code.
    return bool(matches(head, _MONTH).any() and matches(text_format.present(text), _MONTH).all())


def read_dates(text: pd.Series, text_format: TextFormat) -> tuple[np.ndarray, str | None]:
    """Seconds, and the format of the cells that are not ISO 8601.

    That is the given format, or the only one of day-first and month-first that fits.
    """
    seconds, form = np.full(len(text), np.nan), text_format.date_format
    left = ~text_format.means_missing(text).to_numpy()
    rest = text_format.present(text)
    # The given format comes first, as it may put the day before the month after a year.
    for known in filter(None, (form, "ISO8601")):
        dates = _parse(rest, known)
        if known != form:
            dates = dates.where(matches(rest, r"\d{4}\D.*|\d{8}(?:t.*)?"))
        seconds[left] = as_seconds(dates)
        rest = rest[dates.isna().to_numpy()]
        left = left & np.isnan(seconds)
    if rest.empty:
        return seconds, form
    readings = {guess: as_seconds(_parse(rest, guess)) for guess in _guesses(rest.iloc[0], form)}
    whole = {guess: dates for guess, dates in readings.items() if not np.isnan(dates).any()}
    if whole:
        first, last = whole[min(whole)], whole[max(whole)]
        if np.array_equal(first, last):
            seconds[left] = first
            return seconds, min(whole) if len(whole) == 1 else None
        at, fault = (first != last).argmax(), "could have the day or the month first"
    else:
        at = min(
            (np.isnan(dates) for dates in readings.values()), key=sum, default=left[left]
        ).argmax()
        fault = f"does not fit {form}" if form else "is not a date in a known format"
    raise InputError(
        f"Column {text.name!r} should hold dates, but {rest.iloc[at][:40]!r} in data row "
        f"{rest.index[at]} {fault}. Pass the format, such as --date-format %d/%m/%Y (%y for a "
        "year of two digits), or --missing if it means no value. In Python, convert the column "
        "with pandas.to_datetime. If these are codes, list it in --categorical "
        "(categorical_features)."
    )


def _guesses(value: str, given: str | None) -> set[str]:
    if given:
        return set()
    if re.fullmatch(_MONTH, value, re.IGNORECASE):
        return {"%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%B-%Y"}
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(value, day_first) for day_first in (False, True)}
    forms = {guess for guess in guesses if guess and not guess.startswith("%Y")}
    # May is both its full name and its short one.
    return forms | {form.replace("%B", "%b") for form in forms}


def _parse(text: pd.Series, form: str) -> pd.Series:
    try:
        dates = pd.to_datetime(text, format=form, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(f"{form!r} is not a date format: {error}") from error
    if dates.dt.unit != "ns":
        return dates
    # Before version 3, pandas always reads to the nanosecond, and so loses years such as 9999.
    lost = dates.isna().to_numpy()
    codes, values = pd.factorize(text[lost], use_na_sentinel=False)
    moments = dates.dt.tz_convert(None).to_numpy(dtype="M8[us]")
    moments[lost] = np.array([_far_date(value, form) for value in values], dtype="M8[us]")[codes]
    return pd.Series(moments, text.index).dt.tz_localize("UTC")


def _far_date(value: str, form: str) -> datetime | None:
    """In UTC, if it lies beyond the years that nanoseconds can count."""
    try:
        date = (
            datetime.fromisoformat(value) if form == "ISO8601" else datetime.strptime(value, form)
        )
        date = date.replace(tzinfo=None) - (date.utcoffset() or timedelta())
    except (ValueError, TypeError, OverflowError):
        return None
    return None if pd.Timestamp.min.year < date.year < pd.Timestamp.max.year else date
