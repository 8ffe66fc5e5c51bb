"""The names of categories, and how a value finds its category in another type or spelling."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

import numpy as np

from gambench.core.schema.text_format import NUMBER, SPACES

UNSEEN = -1.0
OTHER = "(other)"
# Beyond this a float cannot tell neighbouring codes apart.
LARGEST_EXACT = 2.0**53

_BOOLEANS = {"true": 1.0, "false": 0.0}
# DuckDB and spreadsheets read such answers as booleans.
_ANSWERS = (("true", "yes", "y", "t"), ("false", "no", "n", "f"))
_CURLY = "\N{RIGHT SINGLE QUOTATION MARK}"
_ZONES = ("", "z", "+00", "+00:00")
_Key = TypeVar("_Key", bound=Hashable)


def category_label(value: object) -> str:
    """A value as text, whatever its dtype: 1 and 1.0 agree, as do a date and its midnight."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float | np.floating | Decimal) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return str(moment).removesuffix(" 00:00:00")
    return str(value)


def usual_label(value: object) -> str:
    """Programs differ on padding, on TRUE or true, and on 1 or 1.0."""
    label = category_label(value).strip(SPACES)
    if label.lower() in _BOOLEANS:
        return label.capitalize()
    return label[:-2] if label.endswith(".0") and re.fullmatch(r"-?[0-9]+\.0", label) else label


def lower(text: str) -> str:
    """Letter by letter, as a database does it."""
    return text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)


def merging_key(label: str) -> str:
    """Equal for labels that training takes as one. Short ones may be codes, as in AA, Aa and aa."""
    label = unicodedata.normalize("NFC", label).replace(_CURLY, "'")
    return lower(label) if len(label) > 2 or label.lower() == "no" else label


def in_order(labels: Iterable[str]) -> list[str]:
    """By value if all are numbers, so that 2 comes before 10."""
    labels = sorted(labels)
    return sorted(labels, key=float) if all(map(_is_number, labels)) else labels


class Matcher:
    """Finds a value's category, trying each table in turn. SQL is written from the same tables.

    A spelling that two categories share finds neither.
    """

    def __init__(self, names: Sequence[str], marks: Sequence[str]) -> None:
        self.exact = {name: code for code, name in enumerate(names)}
        self.marks = marks

    @cached_property
    def trimmed(self) -> dict[str, int]:
        """By the text without its padding."""
        names = [(name.strip(SPACES), code) for name, code in self.exact.items()]
        floats = {f"{name}.0": code for name, code in names if re.fullmatch(r"-?[0-9]+", name)}
        return floats | _unshared(names) | self.exact

    @cached_property
    def lowered(self) -> dict[str, int]:
        """By the trimmed text in lower case."""
        own = _unshared((s, code) for name, code in self.exact.items() for s in _spellings(name))
        for yes, no in zip(*_ANSWERS, strict=True):
            if len(self.exact) == 2 and yes in own and no in own:
                for word, words, digit in zip((yes, no), _ANSWERS, "10", strict=True):
                    own = dict.fromkeys((*words, digit, f"{digit}.0"), own[word]) | own
                break
        return own

    @cached_property
    def numbers(self) -> dict[float, int]:
        """By value, so that 7 finds the code 007 whose zeros were lost."""
        values = ((_number(lower(name.strip(SPACES))), code) for name, code in self.exact.items())
        return _unshared((value, code) for value, code in values if value is not None)

    @cached_property
    def fractions(self) -> dict[float, int]:
        """By value in single precision, for numbers that are not whole."""
        return _unshared((float(np.float32(v)), code) for v, code in self.numbers.items() if v % 1)

    def code(self, value: object) -> float:
        """The category's position, NaN for a mark of no value, or `UNSEEN`."""
        label = category_label(value)
        # Files of format 1 name a timestamp in its own zone.
        if (code := self.exact.get(label, self.exact.get(str(value)))) is not None:
            return code
        label = label.strip(SPACES)
        lowered = lower(label)
        code = self.trimmed.get(label, self.lowered.get(lowered))
        if code is None and self.numbers and (number := _number(lowered)) is not None:
            code = self.numbers.get(number)
            if code is None and number % 1:
                code = self.fractions.get(float(np.float32(number)))
        if code is None:
            return np.nan if lowered in self.marks else UNSEEN
        return code


def _unshared(pairs: Iterable[tuple[_Key, int]]) -> dict[_Key, int]:
    codes: dict[_Key, int] = {}
    for key, code in pairs:
        codes[key] = code if codes.get(key, code) == code else -1
    return {key: code for key, code in codes.items() if code >= 0}


def _spellings(name: str) -> list[str]:
    text = lower(name.strip(SPACES))
    if text in ("0", "1"):
        return [text, "true" if text == "1" else "false"]
    # Files of format 1 name bytes as Python prints them.
    if re.fullmatch(r"b'[^']*'", text):
        return [text, text[2:-1]]
    if found := re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:[ t](\d\d:\d\d:\d\d)(?:z|\+00:00)?)?", text):
        day, clock = found[1], found[2] or "00:00:00"
        moments = [f"{day}{gap}{clock}{zeros}" for gap in " t" for zeros in ("", ".000000")]
        spelt = [moment + zone for moment in moments for zone in _ZONES]
        return [*spelt, day] if clock == "00:00:00" else spelt
    typed = (text.replace(_CURLY, "'"), text.replace("'", _CURLY))
    return [text, *(unicodedata.normalize(form, own) for own in typed for form in ("NFC", "NFD"))]


def _is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def _number(text: str) -> float | None:
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    return float(text) if _is_number(text) and abs(float(text)) < LARGEST_EXACT else None
