"""How values are written as text, and the marks that stand for no value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from gambench.errors import InputError

TEXT = pd.StringDtype("pyarrow")

# Listed, so that SQL can trim exactly the same ones.
SPACES = " \t\r\n\u00a0\u202f\u3000"
NUMBER = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
# What programs write for no value. Among categories the other marks may be one, as NA is Namibia.
NULL_MARKS = ("", "n/a", "nan", "-nan", "<na>", "null", "\\n", "#na", *_SPREADSHEET_ERRORS)
_MARKS = (*NULL_MARKS, "na", "nat", "none", "?", "-", ".")


@dataclass(frozen=True)
class TextFormat:
    """How a file writes values. With `decimal` given, the other mark may group thousands.

    `grouped` says that a column has whole numbers such as 170.871, which others take for fractions.
    """

    decimal: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    grouped: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        object.__setattr__(self, "missing", tuple(self.missing))
        for mark in self.missing:
            # A frame or a database holds it as a number, which would then get another score.
            if re.fullmatch(NUMBER, mark):
                raise InputError(
                    f"--missing takes text, and {mark} is a number. Empty those cells, or leave "
                    "them: a value that repeats gets an effect of its own."
                )

    @property
    def marks(self) -> tuple[str, ...]:
        """Every text that means no value, in lower case."""
        return (*_MARKS, *(mark.strip(SPACES).lower() for mark in self.missing))

    def means_missing(self, text: pd.Series) -> pd.Series:
        return text.isna() | text.str.strip(SPACES).str.lower().isin(self.marks)

    def present(self, text: pd.Series) -> pd.Series:
        """The cells that hold a value, trimmed."""
        return text[~self.means_missing(text)].str.strip(SPACES)

    def overridden_by(self, other: "TextFormat") -> "TextFormat":
        return TextFormat(
            other.decimal or self.decimal,
            other.date_format or self.date_format,
            tuple(dict.fromkeys(self.missing + other.missing)),
            self.grouped and other.decimal != ".",
        )


@dataclass(frozen=True)
class Reading:
    """How a training file was read, as plain values. `units` and `date_formats` are by column.

    `file` has those of its encoding, separator and sheet that had to be given, and `grouped` names
    the columns whose `TextFormat` is so.
    """

    decimal: str | None = None
    missing: Sequence[str] = ()
    units: dict[str, str] = field(default_factory=dict)
    date_formats: dict[str, str] = field(default_factory=dict)
    file: dict[str, str] = field(default_factory=dict)
    grouped: Sequence[str] = ()


def matches(text: pd.Series, pattern: str) -> pd.Series:
    return text.str.fullmatch(f"(?:{pattern})", case=False).astype(bool)


def cell(text: pd.Series) -> str:
    """The first of these cells, for a message."""
    return f"data row {text.index[0]} has {text.iloc[0][:40]!r}"
