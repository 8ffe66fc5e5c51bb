"""Numbers from text: decimal marks, units and clock times, without guessing where it is unclear."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from gambench.core.schema.text_format import NUMBER, TextFormat, cell, matches
from gambench.core.schema.units import (
    CURRENCY,
    MOST_NUMBERED_LEVELS,
    ROWS_SEARCHED,
    commonest_unit,
    without_unit,
)
from gambench.errors import InputError

# The unit of durations and times of day, which are read as seconds.
CLOCK = "h:mm:ss"

_NUMBER_LIKE = (
    rf"(?:\W{{0,3}}|(?:{CURRENCY}) ?)\d[\d.,' ]*(?:e[+-]?\d+)?"
    r"(?: [^\d ]{1,7}|\W{0,3}|[kmc]?[gm]|ml|lbs?)"
)
_CLOCK_TIME = (
    r"(?:(?P<days>-?\d+) days?,? ?)?(?:(?P<sign>[+-]?)(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?)?"
)
_GROUPED_BY_DOTS = r"[+-]?[1-9]\d{0,2}\.\d{3}"
_CHUNK = 16_384
# For each exponent of a float32, the finest power of ten that is coarser than its precision.
_DECIMAL_SCALES = 10.0 ** np.floor((150 - np.arange(512) % 256) * np.log10(2)).clip(0, 21)


def as_floats(values: pd.Series) -> np.ndarray:
    """A float32 becomes the number that it prints as, which is what a CSV file of it would hold."""
    if values.dtype.kind != "f" or getattr(values.dtype, "subtype", values.dtype).itemsize != 4:
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    single = values.to_numpy(dtype=np.float32, na_value=np.nan)
    double = single.astype(np.float64)
    for start in range(0, len(single), _CHUNK):
        given, wide = single[start : start + _CHUNK], double[start : start + _CHUNK]
        scale = _DECIMAL_SCALES.take(given.view(np.uint32) >> 23)
        # One more digit always suffices, but for the tiniest numbers, which stay as they are.
        scale *= 1 + 9.0 * ((np.rint(wide * scale) / scale).astype(np.float32) != given)
        printed = np.rint(wide * scale) / scale
        np.copyto(wide, printed, where=printed.astype(np.float32) == given)
    return double


def unit_of(text: pd.Series, text_format: TextFormat) -> str | None:
    """The unit of text that spells numbers, "" if it has none, or None if it is no quantity."""
    text = text.drop_duplicates()
    if text.str.match(r"\s*0\d").any() and _matches_all(text_format.present(text), r"\d+"):
        return None  # Leading zeros mark codes.
    if _plain_floats(text, text_format) is not None:
        return ""
    text = text_format.present(text)
    if len(text) and _plain_floats(text, text_format) is not None:
        return ""
    if _matches_all(text, _CLOCK_TIME) and text.str.contains(":").any():
        return CLOCK
    unit = commonest_unit(text)
    return unit if _matches_all(_bare(text, text_format, unit), NUMBER) else None


def refuse_spoilt_numbers(text: pd.Series, text_format: TextFormat) -> None:
    """Decimal commas or a stray word would turn a measurement into categories, or an identifier."""
    distinct = text_format.present(text.drop_duplicates())
    bare = without_unit(distinct, commonest_unit(distinct))
    numbers = distinct[matches(bare, rf"{_NUMBER_LIKE}|{_CLOCK_TIME}")]
    if numbers.empty or (matches(numbers, r"\d+").all() and matches(numbers, r"0\d+").any()):
        return
    text = text_format.present(text)
    numbers = text[text.isin(numbers)]
    many = numbers.nunique() > MOST_NUMBERED_LEVELS
    # A measurement may be absent in most rows, but then under only a word or two.
    spoilt = many and text.nunique() - numbers.nunique() <= 2
    if spoilt or (
        len(numbers) > len(text) / 2 and (many or matches(numbers, r".*\d[.,']\d.*").any())
    ):
        clock = numbers.str.contains(":").mean() > 0.5
        unit = CLOCK if clock else commonest_unit(numbers.drop_duplicates())
        try:
            read_numbers(text, text_format, unit)
        except InputError as error:
            raise InputError(
                f"{error} If it is no quantity, list it in --categorical (categorical_features) "
                "or --drop."
            ) from None


def read_numbers(text: pd.Series, text_format: TextFormat, unit: str) -> np.ndarray:
    """A cell may leave out its unit, but may not have another. 79% is 0.79, as in a workbook."""
    if text_format.decimal is None:
        _refuse_unclear_dots(text)
    if unit != CLOCK and (numbers := _plain_floats(text, text_format)) is not None:
        return numbers
    absent = text_format.means_missing(text).to_numpy()
    text, numbers = text_format.present(text), np.full(len(text), np.nan)
    if unit == CLOCK:
        plain, readable = text, matches(text, _CLOCK_TIME)
    elif (floats := _plain_floats(text, text_format)) is not None:
        numbers[~absent] = floats
        return numbers
    else:
        plain = _bare(text, text_format, unit)
        plain = plain.mask(matches(plain, "true"), "1").mask(matches(plain, "false"), "0")
        readable = matches(plain, NUMBER)
    if not readable.all():
        raise InputError(_fault(text[~readable], text_format, unit))
    numbers[~absent] = _seconds(plain) if unit == CLOCK else parse_floats(plain)
    if unit == "%":
        _refuse_unsigned_percentages(text, numbers[~absent])
    return numbers


def has_dotted_thousands(cells: pd.Series, text_format: TextFormat) -> bool:
    """Whether a column of numbers has only whole ones, and some are written as 170.871."""
    if text_format.decimal != "," or not isinstance(cells.dtype, pd.StringDtype):
        return False
    text = text_format.present(cells)
    return bool(matches(text, _GROUPED_BY_DOTS).any() and not text.str.contains(",").any())


def refuse_misread_thousands(name: str, numbers: np.ndarray) -> None:
    """170.000 has become 170 by then, so the numbers cannot be mended."""
    if (misread := (np.abs(numbers) < 1000) & (numbers != numbers.round())).any():
        raise InputError(
            f"Column {name!r} holds {numbers[misread][0]}, but in the training file it had whole "
            "numbers with dots between thousands. Read the file that way, as with "
            "pandas.read_csv(decimal=',', thousands='.'), or round the column."
        )


def _matches_all(text: pd.Series, pattern: str) -> bool:
    # Most text fails on its first rows, which spares reading the rest.
    return bool(matches(text.iloc[:10], pattern).all() and matches(text, pattern).all())


def _plain_floats(text: pd.Series, text_format: TextFormat) -> np.ndarray | None:
    """Most columns are plain numbers, which need none of the slower work."""
    if text_format.decimal != ",":
        with suppress(ValueError):
            parse_floats(text.iloc[:10])
            return parse_floats(text)
    return None


def parse_floats(text: pd.Series) -> np.ndarray:
    return text.astype("float64[pyarrow]").to_numpy(dtype=np.float64, na_value=np.nan)


def _bare(text: pd.Series, text_format: TextFormat, unit: str) -> pd.Series:
    """Without the unit or marks between thousands, and with a decimal point."""
    given, text = text, without_unit(text, unit)
    group, point = ("[. ']", ",") if text_format.decimal == "," else ("[, ']", r"\.")
    # Unless the decimal mark is known, only a point after them shows that commas group thousands.
    fraction = rf"(?:{point}\d*)" + "?" * (text_format.decimal is not None)
    grouped = matches(text, rf"[+-]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+{fraction}")
    text = text.mask(grouped, text.str.replace(group, "", regex=True))
    if text_format.decimal == ",":
        # The marks swap, so that a point left over is not read as a decimal point.
        text = text.str.replace(".", "'").str.replace(",", ".")
    # Dividing by 100 can miss the float that the fraction itself is read as.
    return text.mask(given.str.contains("%", regex=False), text + "e-2") if unit == "%" else text


def _seconds(text: pd.Series) -> np.ndarray:
    positions, distinct = pd.factorize(text.str.lower())
    seconds = []
    for value in distinct.tolist():
        found = re.fullmatch(_CLOCK_TIME, value)
        assert found is not None
        days, hours, minutes = (int(found[part] or 0) for part in ("days", "hours", "minutes"))
        if found["half"]:
            hours = hours % 12 + 12 * (found["half"] == "p")
        clock = 3600 * hours + 60 * minutes + float(found["seconds"] or 0)
        seconds.append(86_400 * days + (-clock if found["sign"] == "-" else clock))
    return np.array(seconds, dtype=np.float64).round(6)[positions]


def _refuse_unsigned_percentages(text: pd.Series, numbers: np.ndarray) -> None:
    """79 beside 80% would be read as 7,900%."""
    signed = text.str.contains("%", regex=False)
    if signed.any() and (unclear := ~signed & (np.abs(numbers) > 1)).any():
        raise InputError(
            f"Column {text.name!r} holds percentages, but {cell(text[unclear])}, without the "
            "sign. Add it, or write the value as a fraction."
        )


def _refuse_unclear_dots(text: pd.Series) -> None:
    """730 beside 1.599, and never 1.6 or 0.730: the dot may well group thousands."""
    head = text.iloc[:ROWS_SEARCHED].dropna()
    if not matches(head, rf"{_GROUPED_BY_DOTS}|[+-]?\d{{0,3}}").all():
        return
    has_dot = text.str.contains(".", regex=False, na=False)
    dotted, whole = text[has_dot], text[~has_dot].dropna()
    if (
        len(dotted)
        and matches(dotted, _GROUPED_BY_DOTS).all()
        and matches(whole, r"\d{3}").any()
        and float(dotted.astype(float).median()) < 100
    ):
        raise InputError(
            f"In column {text.name!r}, {dotted.iloc[0]} could be a fraction or thousands. "
            "Pass --decimal . for the first, or --decimal , for the second. In Python, convert "
            "the column to numbers."
        )


def _fault(unreadable: pd.Series, text_format: TextFormat, unit: str) -> str:
    value = unreadable.iloc[0]
    wanted = "times such as 19:45" if unit == CLOCK else f"numbers in {unit}" if unit else "numbers"
    bare = _bare(unreadable.iloc[:1], TextFormat(), unit).iloc[0]
    if not re.search(r"\d", value):
        advice = (
            f"If that means no value, pass --missing {value[:40]!r} (na_values in "
            "pandas.read_csv); otherwise correct it."
        )
    elif unit == CLOCK or not re.fullmatch(r"[+-]?[\d.,'\s]*\d(?:[eE][+-]?\d+)?", bare):
        advice = "Correct it." if unit else "Write it as a plain number, or mark it as missing."
    elif text_format.decimal is None:
        advice = (
            "Pass --decimal , if the file has decimal commas, or --decimal . if it has decimal "
            "points and groups thousands. In Python, convert the column to numbers."
        )
    else:
        other = "." if text_format.decimal == "," else ","
        advice = f"That does not fit --decimal {text_format.decimal} so try --decimal {other}"
    return f"Column {unreadable.name!r} should hold {wanted}, but {cell(unreadable)}. {advice}"
