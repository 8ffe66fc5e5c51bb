"""Numbers from text: decimal marks, units and clock times, without guessing where it is unclear."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from gambench.errors import InputError
from gambench.schema.spelling import NUMBER, Spelling, cell, matches

# The unit of durations and times of day, which are read as seconds.
CLOCK = "h:mm:ss"

_CURRENCY = r"[$€£¥₹₩]|usd|eur|gbp|chf"
# Other letters that touch a number make a code, such as seat 12C.
_JOINED_UNITS = r"%|‰|°[CF]?|[$€£¥₹₩]|[kmc]?[gm]|ml|lbs?|min|ms|h|s"
_WITH_UNIT = (
    rf"[+-]?(?:(?P<before>(?i:{_CURRENCY})) ?)?[+-]?[\d.,' ]*\d"
    rf"(?: ?(?P<joined>{_JOINED_UNITS})| (?P<word>[^\W\d][\w/²³]*))?"
)
_NUMBER_LIKE = (
    rf"(?:\W{{0,3}}|(?:{_CURRENCY}) ?)\d[\d.,' ]*(?:e[+-]?\d+)?"
    r"(?: [^\d ]{1,7}|\W{0,3}|[kmc]?[gm]|ml|lbs?)"
)
_CLOCK_TIME = (
    r"(?:(?P<days>-?\d+) days?,? ?)?(?:(?P<sign>[+-]?)(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?)?"
)
_GROUPED_BY_DOTS = r"[+-]?[1-9]\d{0,2}\.\d{3}"
# A few numbers among words, such as 0, 1, 2 and 3+, are levels rather than a spoilt measurement.
_MOST_NUMBERED_LEVELS = 10
_ROWS_SEARCHED = 1000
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


def unit_of(text: pd.Series, spelling: Spelling) -> str | None:
    """The unit of text that spells numbers, "" if it has none, or None if it is no quantity."""
    if text.str.match(r"\s*0\d").any() and _matches_all(spelling.present(text), r"\d+"):
        return None  # Leading zeros mark codes.
    if _plain_floats(text, spelling) is not None:
        return ""
    text = spelling.present(text).drop_duplicates()
    if _matches_all(text, _CLOCK_TIME) and text.str.contains(":").any():
        return CLOCK
    unit = _commonest_unit(_usual_signs(text[:_ROWS_SEARCHED]))
    return unit if _matches_all(_bare(text, spelling, unit), NUMBER) else None


def refuse_spoilt_numbers(text: pd.Series, spelling: Spelling) -> None:
    """Decimal commas or a stray word would turn a measurement into categories, or an identifier."""
    text = spelling.present(text)
    numbers = text[matches(_usual_signs(text), rf"{_NUMBER_LIKE}|{_CLOCK_TIME}")]
    if numbers.empty or (matches(numbers, r"\d+").all() and matches(numbers, r"0\d+").any()):
        return
    many = numbers.nunique() > _MOST_NUMBERED_LEVELS
    # A measurement may be absent in most rows, but then under only a word or two.
    spoilt = many and text.nunique() - numbers.nunique() <= 2
    if spoilt or (
        len(numbers) > len(text) / 2 and (many or matches(numbers, r".*\d[.,']\d.*").any())
    ):
        clock = numbers.str.contains(":").mean() > 0.5
        unit = CLOCK if clock else _commonest_unit(_usual_signs(numbers[:_ROWS_SEARCHED]))
        try:
            read_numbers(text, spelling, unit)
        except InputError as error:
            raise InputError(
                f"{error} If it is no quantity, list it in --categorical (categorical_features) "
                "or --drop."
            ) from None


def read_numbers(text: pd.Series, spelling: Spelling, unit: str) -> np.ndarray:
    """A cell may leave out its unit, but may not have another."""
    if spelling.decimal is None:
        _refuse_unclear_dots(text)
    if unit != CLOCK and (numbers := _plain_floats(text, spelling)) is not None:
        return numbers
    absent = spelling.means_missing(text).to_numpy()
    text, numbers = spelling.present(text), np.full(len(text), np.nan)
    if unit == CLOCK:
        plain, readable = text, matches(text, _CLOCK_TIME)
    else:
        plain = _bare(text, spelling, unit)
        plain = plain.mask(matches(plain, "true"), "1").mask(matches(plain, "false"), "0")
        readable = matches(plain, NUMBER)
    if not readable.all():
        raise InputError(_fault(text[~readable], spelling, unit))
    numbers[~absent] = _seconds(plain) if unit == CLOCK else _floats(plain)
    return numbers


def unit_spellings(unit: str) -> list[str]:
    """In lower case and longest first: months, then month."""
    unit = unit.lower()
    singular = unit.removesuffix("s")
    return [f"{singular}s", singular] if singular.isalpha() and len(singular) > 1 else [unit]


def _matches_all(text: pd.Series, pattern: str) -> bool:
    # Most text fails on its first rows, which spares reading the rest.
    return bool(matches(text.iloc[:10], pattern).all() and matches(text, pattern).all())


def _plain_floats(text: pd.Series, spelling: Spelling) -> np.ndarray | None:
    """Most columns are plain numbers, which need none of the slower work."""
    if spelling.decimal != ",":
        with suppress(ValueError):
            _floats(text.iloc[:10])
            return _floats(text)
    return None


def _floats(text: pd.Series) -> np.ndarray:
    return text.astype("float64[pyarrow]").to_numpy(dtype=np.float64, na_value=np.nan)


def _usual_signs(text: pd.Series) -> pd.Series:
    return text.str.replace("\u2212", "-").str.replace("[\u00a0\u202f]", " ", regex=True)


def _commonest_unit(text: pd.Series) -> str:
    found = (re.fullmatch(_WITH_UNIT, value) for value in text.tolist())
    units = [unit for match in found if match for unit in match.groups() if unit]
    return max(sorted(set(units)), key=units.count, default="")


def _bare(text: pd.Series, spelling: Spelling, unit: str) -> pd.Series:
    """Without the unit or marks between thousands, and with a decimal point."""
    text = _usual_signs(text)
    if unit:
        either = "|".join(map(re.escape, unit_spellings(unit)))
        text = text.str.replace(rf"(?i)^([+-]?)(?:{either}) *| *(?:{either})$", r"\1", regex=True)
    group, point = ("[. ']", ",") if spelling.decimal == "," else ("[, ']", r"\.")
    # Unless the decimal mark is known, only a point after them shows that commas group thousands.
    fraction = rf"(?:{point}\d*)" + "?" * (spelling.decimal is not None)
    grouped = matches(text, rf"[+-]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+{fraction}")
    text = text.mask(grouped, text.str.replace(group, "", regex=True))
    if spelling.decimal == ",":
        # The marks swap, so that a point left over is not read as a decimal point.
        text = text.str.replace(".", "'").str.replace(",", ".")
    return text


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


def _refuse_unclear_dots(text: pd.Series) -> None:
    """730 beside 1.599, and never 1.6 or 0.730: the dot may well group thousands."""
    head = text.iloc[:_ROWS_SEARCHED].dropna()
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


def _fault(unreadable: pd.Series, spelling: Spelling, unit: str) -> str:
    value = unreadable.iloc[0]
    wanted = "times such as 19:45" if unit == CLOCK else f"numbers in {unit}" if unit else "numbers"
    bare = _bare(unreadable.iloc[:1], Spelling(), unit).iloc[0]
    if not re.search(r"\d", value):
        advice = (
            f"If that means no value, pass --missing {value[:40]!r} (na_values in "
            "pandas.read_csv); otherwise correct it."
        )
    elif unit == CLOCK or not re.fullmatch(r"[+-]?[\d.,'\s]*\d(?:[eE][+-]?\d+)?", bare):
        advice = "Correct it." if unit else "Write it as a plain number, or mark it as missing."
    elif spelling.decimal is None:
        advice = (
            "Pass --decimal , if the file has decimal commas, or --decimal . if it has decimal "
            "points and groups thousands. In Python, convert the column to numbers."
        )
    else:
        other = "." if spelling.decimal == "," else ","
        advice = f"That does not fit --decimal {spelling.decimal} so try --decimal {other}"
    return f"Column {unreadable.name!r} should hold {wanted}, but {cell(unreadable)}. {advice}"
