"""The unit that text writes beside its numbers: $618.33, 79%, 120mmHg."""

import re
from collections import Counter

import pandas as pd

CURRENCY = r"(?:us|[acnrs]|au|ca|hk|nz)?\$|[€£¥₹₩]|usd|eur|gbp|chf|cad|aud|jpy|cny|inr"
_JOINED_UNITS = r"%|‰|°[CF]?|[$€£¥₹₩]|[kmc]?[gm]|ml|lbs?|min|ms|h|s"
_WITH_UNIT = (
    rf"[+-]?(?:(?P<before>(?i:{CURRENCY})) ?)?[+-]?[\d.,' ]*\d"
    rf"(?: ?(?P<joined>{_JOINED_UNITS})| (?P<word>[^\W\d][\w/²³]*))?"
)
# Other endings may make a code, such as seat 12C, a rank or an address, unless many share one.
_WITH_ENDING = r"[+-]?[\d.,' ]*\d ?(?!(?i:th|am|pm)$)([kK]|[^\W\d_][^\d_]{1,15})"
# A few numbers among words, such as 0, 1, 2 and 3+, are levels rather than a spoilt measurement.
MOST_NUMBERED_LEVELS = 10
ROWS_SEARCHED = 1000


def unit_spellings(unit: str) -> list[str]:
    """In lower case and longest first: months, then month."""
    unit = unit.lower()
    singular = unit.removesuffix("s")
    return [f"{singular}s", singular] if singular.isalpha() and len(singular) > 1 else [unit]


def _usual_signs(text: pd.Series) -> pd.Series:
    return text.str.replace("\u2212", "-").str.replace("[\u00a0\u202f]", " ", regex=True)


def commonest_unit(distinct: pd.Series) -> str:
    values = _usual_signs(distinct.iloc[:ROWS_SEARCHED]).tolist()

    def endings(pattern: str) -> tuple[str, Counter[str]]:
        found = filter(None, map(re.compile(pattern).fullmatch, values))
        counts = Counter(unit for match in found for unit in match.groups() if unit)
        return max(sorted(counts), key=counts.__getitem__, default=""), counts

    unit, counts = endings(_WITH_UNIT)
    # Among plain numbers, a word changes what one means: 2 million, or 3 weeks among days.
    if unit and (2 * counts.total() >= len(values) or not unit[-1].isalnum()):
        return unit
    unit, counts = endings(_WITH_ENDING)
    return unit if counts[unit] > max(len(values) / 2, MOST_NUMBERED_LEVELS) else ""


def without_unit(text: pd.Series, unit: str) -> pd.Series:
    text = _usual_signs(text)
    if not unit:
        return text
    either = "|".join(map(re.escape, unit_spellings(unit)))
    return text.str.replace(rf"(?i)^([+-]?)(?:{either}) *| *(?:{either})$", r"\1", regex=True)
