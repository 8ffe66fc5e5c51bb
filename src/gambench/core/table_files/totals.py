"""Finding a row of totals by its arithmetic, since a label may be absent or be a real name."""

import re
from collections import defaultdict
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api import types

from gambench.core.schema.numbers import parse_floats
from gambench.errors import InputError

_FEWEST_SUMMED = 5
_ROUNDING = 2e-3  # A sheet adds up more digits than it shows.
_LABEL = r"(?i)\b(?:(?:sub|grand)?tota+l[es]?|sum|summe|somme|suma|gesamt\w*)\b"


def refuse_totals(cells: pd.DataFrame, decimal: str | None) -> None:
    """Raise if a row of `read_cells` adds up the rows above it, below it, or all the others."""
    numbers = {name: _numbers(column, decimal) for name, column in cells.items()}
    sums: dict[int, list[str]] = defaultdict(list)
    with np.errstate(all="ignore"):
        for name, values in numbers.items():
            if values is not None:
                for row in _rows_that_sum(np.nan_to_num(values, posinf=0, neginf=0)):
                    sums[row].append(str(name))
        for row, names in (_outdated_total(cells, numbers) | sums).items():
            if _is_total(cells, numbers, row, names):
                raise InputError(
                    f"Data row {cells.index[row]:,} is a row of totals: its {names[0]!r}, "
                    f"{cells[names[0]].iloc[row]}, adds up other rows. Remove it from the file, "
                    "with any other totals."
                )


def _numbers(cells: pd.Series, decimal: str | None) -> np.ndarray | None:
    """The cells without their units, NaN for words, or None if the column is not of numbers."""
    if types.is_numeric_dtype(cells) and not types.is_bool_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan)
    if not isinstance(cells.dtype, pd.StringDtype):
        return None

    def bare(text: pd.Series) -> pd.Series:
        grouping = "." if decimal == "," else ","
        text = text.str.replace(rf"^[^\w+.,-]+|\D+$|[{grouping}' \xa0]", "", regex=True)
        text = text.str.replace(",", ".")
        return text.where(text.str.fullmatch(r"[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?"))

    with suppress(ValueError):
        if decimal != "," and len(parse_floats(cells[:20])):
            return parse_floats(cells)
    sample = cells[:200].dropna()
    return parse_floats(bare(cells)) if bare(sample).count() > len(sample) / 2 else None


def _rows_that_sum(values: np.ndarray) -> list[int]:
    """Rows far above the usual size that equal the sum of those above, below or around them."""
    sizes, running = np.abs(values), values.cumsum()
    filled = np.flatnonzero(values)
    if len(filled) <= _FEWEST_SUMMED:
        return []
    usual = np.median(sizes[filled[:: len(filled) // 1000 + 1]])
    rows = np.flatnonzero(sizes >= 4 * usual)
    own, above, n_above = values[rows], running[rows] - values[rows], filled.searchsorted(rows)
    found = np.zeros(len(rows), dtype=bool)
    for total, count in (
        (above, n_above),
        (running[-1] - running[rows], len(filled) - 1 - n_above),
        (running[-1] - own, len(filled) - 1),
    ):
        found |= (np.abs(own - total) <= _ROUNDING * sizes[rows]) & (count >= _FEWEST_SUMMED)
    return rows[found].tolist()


def _outdated_total(cells: pd.DataFrame, numbers: dict) -> dict[int, list[str]]:
    """Once rows are filtered the sums are off, but a labelled last row still dwarfs the rest."""
    last = cells[-100:].dropna(how="all")[-1:]
    if last.empty or not re.search(_LABEL, " ".join(map(str, last.iloc[0]))):
        return {}
    row = int(cells.index.get_indexer(last.index)[0])
    names = [
        name
        for name, values in numbers.items()
        if values is not None
        and values[row] > np.nansum(values[:row]) / 2
        and values[row] > 10 * np.nanmax(values[:row], initial=0) > 0
    ]
    return {row: names} if len(names) > 1 else {}


def _is_total(cells: pd.DataFrame, numbers: dict, row: int, summed: list[str]) -> bool:
    """One sum may be chance, so the row's other cells must not be those of an ordinary row."""
    ordinary, labelled = 0, False
    for name, cell in cells.iloc[row].dropna().drop(summed).items():
        values = numbers[name]
        if values is not None and np.isfinite(values[row]):
            others = np.delete(values, row)
            others = others[np.isfinite(others)]
            # A column that cannot be added up often gets its average.
            ordinary += not len(others) or not np.isclose(
                values[row], others.mean(), 0.01, 0.01 * others.std()
            )
        elif isinstance(cell, str) and re.search(_LABEL, cell):
            labelled = True
        elif isinstance(cell, str) and re.search(r"\w", cell):
            ordinary += (cells[name] == cell).sum() > 1
    if len(summed) + labelled > 1:
        return ordinary <= 2 * len(summed)
    second, first = np.sort(np.abs(np.nan_to_num(numbers[summed[0]])))[-2:]
    return not ordinary and abs(numbers[summed[0]][row]) == first > 2 * second
