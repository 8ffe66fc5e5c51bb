"""One column of a model: what it holds, how it is written, and its values as numbers."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from gambench.core.schema.categories import UNSEEN, Matcher, category_label
from gambench.core.schema.dates import as_seconds, read_dates
from gambench.core.schema.frames import by_content, factorize
from gambench.core.schema.numbers import CLOCK, as_floats, read_numbers, refuse_misread_thousands
from gambench.core.schema.text_format import TEXT, TextFormat
from gambench.core.schema.usual import Usual
from gambench.errors import InputError

Kind = Literal["number", "date", "category"]

# The categories that pandas.read_csv turns into missing values.
_LOST_BY_PANDAS = ("NA", "None")


@dataclass(frozen=True)
class Column:
    """If `pooled`, the last of `categories` stands for every value that is not among the others.

    `unit` is what text writes beside each number, such as "%", or `CLOCK` for durations. It is
    None where that is not known, as in a file of format 1.
    """

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    pooled: bool = False
    unit: str | None = None
    text_format: TextFormat = field(default_factory=TextFormat)
    usual: Usual = field(default_factory=Usual, compare=False)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.categories[: -1 if self.pooled else None], self.text_format.marks)

    @property
    def other_code(self) -> float:
        """The code of a value that is none of the named categories."""
        return len(self.categories) - 1.0 if self.pooled else UNSEEN

    @cached_property
    def blank_code(self) -> float:
        """NaN, unless training had no missing value and just one category that pandas reads so."""
        lost = [name for name in _LOST_BY_PANDAS if name in self.matcher.exact]
        return self.matcher.exact[lost[0]] if len(lost) == 1 and not self.usual.missing else np.nan

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.kind == "category":
            positions, distinct = factorize(values)
            codes = np.array([*map(self.matcher.code, distinct), np.nan])
            codes[codes == UNSEEN] = self.other_code
            codes[np.isnan(codes)] = self.blank_code
            return codes[positions]
        content, values = by_content(values, self.text_format.decimal)
        if self.kind == "date":
            if content == "numbers" and self.text_format.date_format:
                content, values = "text", values.map(category_label, "ignore").astype(TEXT)
            if content == "dates":
                return as_seconds(values)
            if content == "text":
                return read_dates(values, self.text_format)[0]
        elif content == "text":
            return read_numbers(values, self.text_format, self._unit_of(values))
        elif content == "durations" and self.unit in (CLOCK, None):
            return values.to_numpy() / np.timedelta64(1, "s")
        elif content in ("numbers", "booleans") and self.unit != CLOCK:
            numbers = as_floats(values)
            if self.text_format.grouped:
                refuse_misread_thousands(self.name, numbers)
            return numbers
        if values.isna().all():
            return np.full(len(values), np.nan)
        held = "durations" if self.unit == CLOCK else f"{self.kind}s"
        raise InputError(
            f"Column {self.name!r} should hold {held}, but holds {content} such as "
            f"{values.dropna().iloc[0]}. Convert it."
        )

    def _unit_of(self, text: pd.Series) -> str:
        """A workbook's fractions are percentages once it is saved as CSV."""
        fractions = not self.unit and self.usual.high is not None and self.usual.high <= 2
        return "%" if fractions and text.str.contains("%", regex=False).any() else self.unit or ""

    def to_plain(self) -> dict[str, Any]:
        """For JSON, without the optional fields that have their default."""
        defaults = asdict(Column("", self.kind))
        return {
            "spelling" if key == "text_format" else key: value
            for key, value in asdict(self).items()
            if key in ("name", "kind", "categories") or value != defaults[key]
        }

    @classmethod
    def from_plain(cls, fields: Mapping[str, Any]) -> "Column":
        column = cls(
            fields["name"],
            fields["kind"],
            tuple(fields["categories"]),
            bool(fields.get("pooled")),
            fields.get("unit"),
            TextFormat(**fields.get("spelling", {})),
            Usual(**fields.get("usual", {})),
        )
        texts = (column.name, *column.categories, column.unit or "")
        if (
            column.kind not in get_args(Kind)
            or (column.kind == "category") != bool(column.categories)
            or not all(
                isinstance(text, str) for text in (*texts, column.text_format.date_format or "")
            )
        ):
            raise ValueError(f"column {column.name!r} is not described properly")
        return column
