"""What surrounds the rows in a sheet or a text file: titles, the header, its repeats, and notes."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gambench.errors import InputError

ROWS_SEARCHED = 100
HEADER_ADVICE = "The file needs a header of distinct names, with as many fields as the rows."
_MOST_TITLE_ROWS = 10
_MOST_NOTES = 30


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """Among a file's first rows, the first that is mostly filled: a title has few cells."""
    cells = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    usual = max(widths, key=widths.__getitem__, default=1)
    full = max(len(own) for own, row in zip(cells, rows, strict=True) if len(row) == usual)
    first = next(position for position, own in enumerate(cells) if len(own) > full / 2)
    # In a narrow table a title may fill as much. Then a fuller row of names tops rows of numbers.
    has_number = [any(map(_is_number, own)) for own in cells]
    for position in range(first + 1, min(first + _MOST_TITLE_ROWS, len(rows) - 1)):
        if len(cells[position]) > len(cells[first]):
            names = not has_number[position] and len(set(cells[position])) == full
            return position if names and all(has_number[position + 1 :][:3]) else first
    return first


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\W*\d[\d\W]*(?:e[+-]?\d+)?", cell))


def is_note(text: str) -> bool:
    """Whether the only text of a last row is a remark, and not the first value of a row."""
    return bool(re.search(r"[^\W\d]: |^[#*(`]|^\W{3,}$|(?:[^\W\d]\S*\s+){2}\S*[^\W\d]", text))


def under_header(header: Sequence[str], rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    """`rows` with their names, with blank cells missing, and without repeated headers or notes."""
    columns: list[pd.Series] = []
    names: list[str] = []
    for name, (_, cells) in zip(header, rows.items(), strict=True):
        cells = cells.mask(cells.str.isspace() | (cells == ""))
        if name.strip() or cells.notna().any():
            names.append(name.strip() or f"Unnamed: {len(names)}")
            columns.append(cells)
    refuse_repeated_names(pd.Index(names), path)
    table = pd.DataFrame(dict(zip(names, columns, strict=True)))
    if len(names) == 1:
        return table
    return _without_notes(_without_repeated_headers(table, path))


def refuse_repeated_names(names: pd.Index, path: Path) -> None:
    if names.has_duplicates:
        raise InputError(
            f"Two columns of {path.name} are named {names[names.duplicated()][0]!r}. "
            f"{HEADER_ADVICE}"
        )


def _without_repeated_headers(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Files that were joined, and printed pages, have the header again."""
    names = [name for name in table.columns if not name.startswith("Unnamed: ")]
    if all(map(_is_number, names)):
        return table
    found = table[table[names[-1]].str.strip().isin(names)][names]
    found = found.apply(lambda cells: cells.str.strip('\ufeff" ')).fillna("")
    repeats = (found == names).all(axis="columns")
    for row in found[~repeats & found.isin(names).all(axis="columns")].itertuples():
        if set(row[1:]) == set(names):
            raise InputError(
                f"Data row {table.index.get_loc(row[0]) + 1:,} of {path.name} is a header with the "
                "columns in another order. Give every part of the file the same order."
            )
    return table.drop(found.index[repeats]) if repeats.any() else table


def _without_notes(table: pd.DataFrame) -> pd.DataFrame:
    """A sheet pads the remarks under its table with empty cells."""
    end, noted = len(table), False
    for row in table[-_MOST_NOTES:][::-1].itertuples(index=False):
        first, *others = row
        if not pd.isna(others).all():
            break
        if not pd.isna(first):
            if not is_note(first):
                break
            noted = True
        end -= 1
    return table[:end] if noted else table
