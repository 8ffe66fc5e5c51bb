"""What a training column is: numbers, dates or categories, and which of those may be named."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from gambench.core.schema.categories import OTHER, UNSEEN, in_order, merging_key, usual_label
from gambench.core.schema.column import Column
from gambench.core.schema.dates import looks_like_dates, read_dates
from gambench.core.schema.frames import by_content, factorize, unwrapped
from gambench.core.schema.numbers import CLOCK, refuse_spoilt_numbers, unit_of
from gambench.core.schema.text_format import NULL_MARKS, SPACES, TextFormat
from gambench.core.schema.usual import Usual, rounded_share


def describe_column(
    values: pd.Series, text_format: TextFormat, categorical: bool = False
) -> Column:
    """A column that names every category. Its name is that of `values`."""
    name, values = str(values.name), unwrapped(values)
    categorical = categorical or isinstance(values.dtype, pd.CategoricalDtype)
    if not categorical:
        content, typed = by_content(values, text_format.decimal)
        words = content == "text" and _only_words(typed, text_format)
        if content == "text" and not words and looks_like_dates(typed, text_format):
            content = "dates"
            text_format = replace(text_format, date_format=read_dates(typed, text_format)[1])
        if content == "dates":
            return Column(name, "date", text_format=text_format)
        if content in ("numbers", "durations"):
            unit = CLOCK if content == "durations" else ""
            return Column(name, "number", unit=unit, text_format=text_format)
        if content == "text" and not words:
            if (found := unit_of(typed, text_format)) is not None:
                return Column(name, "number", unit=found, text_format=text_format)
            refuse_spoilt_numbers(typed, text_format)
    names = as_categories(values, str if categorical else merging_key).cat.categories
    return Column(name, "category", tuple(names), text_format=text_format)


def _only_words(text: pd.Series, text_format: TextFormat) -> bool:
    """Most text has no digit, which spares trying it as dates and numbers."""
    if any(re.search(r"\d", value) for value in text.iloc[:10].dropna().tolist()):
        return False
    words = {value.strip(SPACES).lower() for value in text.dropna().unique().tolist()}
    return not words <= set(text_format.marks) and not re.search(r"\d", "".join(words))


def as_categories(
    values: pd.Series, key_of: Callable[[str], str] = str, marks: Collection[str] = NULL_MARKS
) -> pd.Series:
    """The `category` dtype. Labels with one key take their commonest; `marks` become missing."""
    positions, distinct = factorize(values)
    labels = [usual_label(value) for value in distinct]
    keys = [key_of(label) for label in labels]
    counts = np.bincount(positions[positions >= 0], minlength=len(labels))
    totals = Counter[str]()
    for label, count in zip(labels, counts.tolist(), strict=True):
        totals[label] += count
    spelt: dict[str, str] = {}
    for label, key in sorted(zip(labels, keys, strict=True), key=lambda p: (-totals[p[0]], p[0])):
        if label.lower() not in marks:
            spelt.setdefault(key, label)
    names = in_order(spelt.values())
    if isinstance(values.dtype, pd.CategoricalDtype):
        own_order = factorize(values.drop_duplicates().sort_values())[1]
        names = [name for name in dict.fromkeys(map(usual_label, own_order)) if name in spelt]
    known = pd.Index(names, dtype=object)
    codes = np.append(known.get_indexer([spelt.get(key) for key in keys]), -1)
    categories = pd.Categorical.from_codes(codes[positions], pd.Index(names, dtype=str))
    return pd.Series(categories, values.index, name=values.name)


def pool_rare(
    column: Column, values: pd.Series, codes: np.ndarray, repeats: np.ndarray | None, min_count: int
) -> Column:
    """The column without the names of its categories of under `min_count` rows.

    `codes` are the encoded `values`, and `repeats` how many rows each stands for. The rare
    categories become one, `OTHER`, if together they have enough rows. Otherwise its effect would be
    theirs to see, and every new value's.
    """
    repeats = np.ones(len(values)) if repeats is None else repeats
    counts = np.bincount(
        codes[codes >= 0].astype(np.intp), repeats[codes >= 0], len(column.categories)
    )
    common = [name for name, n in zip(column.categories, counts, strict=True) if n >= min_count]
    named = replace(column, categories=tuple(common))
    if len(common) < len(counts):
        # A rare spelling may find a common category, or be a mark of no value.
        codes = named.encode(values)
    rare, total = repeats[codes == UNSEEN].sum(), repeats.sum()
    if rare >= min_count:
        named = replace(named, categories=(*(n for n in common if n != OTHER), OTHER), pooled=True)
    # The share of rows that are alone in their category estimates that of new categories.
    unnamed = max(rare, counts[counts <= 1].sum())
    missing = repeats[np.isnan(codes)].sum()
    usual = Usual(rounded_share(missing / total), rounded_share(unnamed / total))
    return replace(named, usual=usual)
