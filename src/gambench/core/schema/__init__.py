"""What each column of a table is, and the one place where raw values become numbers.

An encoded column is float64. Numbers stay as they are, durations are seconds, dates are seconds
since 1970 in UTC, a category is its position in `Column.categories` or `UNSEEN`, and a missing
value is NaN. docs/inputs.md gives the rules.
"""

from gambench.core.schema.categories import OTHER, UNSEEN, category_label
from gambench.core.schema.column import Column, Kind
from gambench.core.schema.frames import as_frame, has_names
from gambench.core.schema.table import MIN_COUNT, Schema
from gambench.core.schema.text_format import TEXT, Reading, TextFormat

__all__ = [
    "MIN_COUNT",
    "OTHER",
    "TEXT",
    "UNSEEN",
    "Column",
    "Kind",
    "Reading",
    "Schema",
    "TextFormat",
    "as_frame",
    "category_label",
    "has_names",
]
