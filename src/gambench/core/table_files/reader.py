"""From a file to a frame: first its cells under their headers, then each column's values."""

import re
import zipfile
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from gambench.core.memory import require_memory
from gambench.core.schema import TEXT, Column, TextFormat
from gambench.core.schema.inference import describe_column
from gambench.core.schema.numbers import CLOCK
from gambench.core.table_files.delimited import MEMORY_ADVICE, read_delimited
from gambench.core.table_files.header import (
    HEADER_ADVICE,
    ROWS_SEARCHED,
    header_position,
    refuse_repeated_names,
    under_header,
)
from gambench.core.table_files.totals import refuse_totals
from gambench.errors import InputError, did_you_mean


def read_table(
    path: str | Path,
    categorical: Collection[str] = (),
    *,
    sheet: str | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    missing: Collection[str] = (),
) -> pd.DataFrame:
    """A file's columns as numbers, dates or categories, without the blank rows.

    The header is the first row that is mostly filled. A row of totals is refused if its numbers add
    up at least five rows around it, whatever its label; a row of averages is not found. A file is
    refused if it would not fit in memory: 6 times the size of text, 30 times that of compressed
    text, 50 times that of a workbook, or 24 bytes a cell of Parquet.

    Parameters
    ----------
    path : str or Path
        Delimited text (also `.gz`, `.bz2` or `.zst`), `.xlsx`, `.xlsm`, `.parquet` or `.pq`.
    categorical : collection of str
        Columns whose numbers or dates are codes.
    sheet, encoding, separator, decimal, date_format, missing
        As the flags of `gambench fit`. The separator is by default whichever of tab, `;`, `|` and
        `,` splits the first 100 lines most evenly.
    """
    text_format = TextFormat(decimal, date_format, tuple(missing))
    cells = read_cells(Path(path), text_format, sheet, encoding, separator).dropna(how="all")
    require_columns(categorical, cells, Path(path))
    refuse_totals(cells, decimal)
    columns = (describe_column(cells[name], text_format, name in categorical) for name in cells)
    table = pd.DataFrame({column.name: decoded(column, cells[column.name]) for column in columns})
    return table.reset_index(drop=True)


def read_cells(
    path: Path,
    text_format: TextFormat,
    sheet: str | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
) -> pd.DataFrame:
    """The rows under the header, numbered from 1: text, or from Parquet the stored types."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".xlsb", ".numbers"):
        raise InputError(f"{suffix} files are not supported. Save {path.name} as .xlsx or CSV.")
    if suffix in (".xlsx", ".xlsm"):
        cells = under_header(*_excel(path, sheet, text_format), path)
    elif sheet is not None:
        raise InputError(f"{path.name} is not an Excel workbook, so it has no sheets.")
    elif suffix in (".parquet", ".pq"):
        cells = _parquet(path)
    else:
        size = path.stat().st_size * (5 if suffix in (".gz", ".bz2", ".zst") else 1)
        require_memory(6 * size, f"Reading {path.name}", MEMORY_ADVICE)
        cells = under_header(*read_delimited(path, encoding, separator), path)
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))


def require_columns(names: Iterable[str], cells: pd.DataFrame, path: Path) -> None:
    for name in names:
        if name not in cells.columns:
            listed = ", ".join(repr(known[:40]) for known in cells.columns[:8])
            more = ", ..." if cells.shape[1] > 8 else "."
            hint = did_you_mean(name, cells.columns) or f" Its header reads {listed}{more}"
            if any(re.fullmatch(r"[\d.,-]+", known) for known in cells.columns):
                hint += f" {HEADER_ADVICE}"
            if cells.shape[1] == 1:
                hint += (
                    " It was read as a single column: name what parts its fields with --separator."
                )
            raise InputError(f"Column {name!r} is not in {path.name}.{hint}")


def _excel(
    path: Path, sheet: str | None, text_format: TextFormat
) -> tuple[list[str], pd.DataFrame]:
    """The header's cells, and the rows below it as text."""
    require_memory(50 * path.stat().st_size, f"Reading {path.name}", MEMORY_ADVICE)
    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            names = [str(name) for name in book.sheet_names]
            grids = {
                name: pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
                for name in names
                if sheet in (None, name)
            }
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path.name} is damaged, locked or not a workbook: {error}") from error
    tables = [name for name, grid in grids.items() if min(grid.shape) > 1] or list(grids)[:1]
    if len(tables) != 1:
        raise InputError(f"{path.name} has the sheets {names}. Choose one with --sheet.")

    def as_text(cell: object) -> str:
        text = str(cell)
        return text.replace(".", text_format.decimal or ".") if isinstance(cell, float) else text

    grid = grids[tables[0]].map(as_text, na_action="ignore").astype(TEXT).fillna("")
    head = grid[grid.ne("").any(axis="columns")][:ROWS_SEARCHED]
    if not "".join(head.to_numpy().ravel()).strip():
        raise InputError(f"{path.name} is empty.")
    row = head.index[header_position(head.to_numpy().tolist())]
    return grid.iloc[row].tolist(), grid[row + 1 :]


def _parquet(path: Path) -> pd.DataFrame:
    try:
        with parquet.ParquetFile(path) as file:
            n_cells = file.metadata.num_rows * file.metadata.num_columns
            require_memory(24 * n_cells, f"Reading {path.name}", MEMORY_ADVICE)
            refuse_repeated_names(pd.Index(file.schema_arrow.names), path)
            frame = file.read().to_pandas(date_as_object=False)
    except MemoryError:
        raise  # Arrow's is one of its own exceptions too.
    except pa.ArrowException as error:
        raise InputError(f"{path.name} is damaged or not a Parquet file: {error}") from error
    named_levels = [name for name in frame.index.names if name not in (None, *frame.columns)]
    return (frame.reset_index(named_levels) if named_levels else frame).rename(columns=str)


def decoded(column: Column, cells: pd.Series) -> pd.Series:
    """Numbers, durations, dates or the `category` dtype. Stored numbers keep their own dtype."""
    if column.kind == "number" and cells.dtype.kind in "iuf":
        return cells
    values = column.encode(cells)
    if column.kind == "category":
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        values = pd.Categorical.from_codes(codes, pd.Index(column.categories, dtype=str))
    elif column.kind == "date" or column.unit == CLOCK:
        values = np.round(values * 1e6).astype("M8[us]" if column.kind == "date" else "m8[us]")
    return pd.Series(values, cells.index, name=cells.name)
