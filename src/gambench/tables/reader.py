"""From a file to a frame: first its cells under their headers, then each column's values."""

import glob
import re
import zipfile
from collections.abc import Collection, Iterable
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from gambench.errors import InputError, did_you_mean
from gambench.memory import require_memory
from gambench.tables.values import TEXT, Spelling, typed

_MEMORY_ADVICE = "Read a sample of its rows, or fewer columns."
_UNEVEN_ADVICE = (
    "Check that every line has as many fields as the header, that quotes are closed, and that "
    "all lines end alike."
)
_HEADER_ADVICE = (
    "The file needs a header of distinct names with as many fields as the rows; a shorter one is "
    "taken for a title."
)
_ROWS_SEARCHED_FOR_HEADER = 50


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
    """Every column as numbers, dates or categories, without the blank rows."""
    spelling = Spelling(decimal, date_format, tuple(missing))
    cells = read_cells(Path(path), spelling, sheet, encoding, separator).dropna(how="all")
    require_columns(categorical, cells, Path(path))
    kinds = dict.fromkeys(categorical, "category")
    columns = {name: typed(cells[name], spelling, kinds.get(name)) for name in cells}
    return pd.DataFrame(columns).reset_index(drop=True)


def read_cells(
    path: Path,
    spelling: Spelling,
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
        cells = _under_header(_excel_grid(path, sheet, spelling), path)
    elif sheet is not None:
        raise InputError(f"{path.name} is not an Excel workbook, so it has no sheets.")
    elif suffix in (".parquet", ".pq"):
        cells = _parquet(path)
    else:
        cells = _under_header(_csv_grid(path, encoding, separator), path)
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))


def require_columns(names: Iterable[str], cells: pd.DataFrame, path: Path) -> None:
    for name in names:
        if name not in cells.columns:
            listed = ", ".join(repr(known[:40]) for known in cells.columns[:8])
            more = ", ..." if cells.shape[1] > 8 else "."
            hint = did_you_mean(name, cells.columns) or f" Its header reads {listed}{more}"
            if any(re.fullmatch(r"[\d.,-]+", known) for known in cells.columns):
                hint += f" {_HEADER_ADVICE}"
            if cells.shape[1] == 1:
                hint += f" It was read as a single column. {_UNEVEN_ADVICE}"
            raise InputError(f"Column {name!r} is not in {path.name}.{hint}")


def _csv_grid(path: Path, encoding: str, separator: str | None) -> pd.DataFrame:
    # Everything is read as text: DuckDB's own types would turn Yes into true, guess between
    # day and month, and rename a repeated header.
    size = path.stat().st_size * (5 if path.suffix in (".gz", ".zst") else 1)
    require_memory(6 * size, f"Reading {path.name}", _MEMORY_ADVICE)
    # No extension is downloaded, and nothing is written beside the file.
    contained: dict = {"autoinstall_known_extensions": False, "temp_directory": ""}
    try:
        with duckdb.connect(config=contained) as connection:
            connection.execute("SET enable_progress_bar = false")
            grid = connection.sql(
                f"""FROM read_csv(?, encoding = ?, header = false, all_varchar = true,
                quote = '"', escape = '"', comment = '', hive_partitioning = false
                {", sep = ?" * bool(separator)})""",
                params=[glob.escape(str(path.resolve())), encoding, *filter(None, [separator])],
            ).to_arrow_table()
    except duckdb.Error as error:
        raise InputError(_csv_fault(path, str(error))) from error
    return grid.to_pandas(types_mapper=lambda _: TEXT)


def _csv_fault(path: Path, report: str) -> str:
    if re.search(r"Invalid unicode|is not [\w-]+ encoded", report):
        return (
            f"{path.name} is not in the expected text encoding. Save it as UTF-8, or pass "
            "--encoding latin-1 or --encoding utf-16."
        )
    # What follows these words is advice on DuckDB's own options.
    cause = report.split("Possible")[0].split("The search space")[0]
    cause = " ".join(cause.split())[:400]
    return f"Cannot read {path.name} as a table. {_UNEVEN_ADVICE} DuckDB says: {cause}"


def _excel_grid(path: Path, sheet: str | None, spelling: Spelling) -> pd.DataFrame:
    require_memory(50 * path.stat().st_size, f"Reading {path.name}", _MEMORY_ADVICE)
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
        return text.replace(".", spelling.decimal or ".") if isinstance(cell, float) else text

    return grids[tables[0]].map(as_text, na_action="ignore").astype(TEXT)


def _parquet(path: Path) -> pd.DataFrame:
    try:
        with parquet.ParquetFile(path) as file:
            n_cells = file.metadata.num_rows * file.metadata.num_columns
            require_memory(24 * n_cells, f"Reading {path.name}", _MEMORY_ADVICE)
            _refuse_repeats(pd.Index(file.schema_arrow.names), path)
            frame = file.read().to_pandas(date_as_object=False)
    except pa.ArrowException as error:
        raise InputError(f"{path.name} is damaged or not a Parquet file: {error}") from error
    named_levels = [name for name in frame.index.names if name not in (None, *frame.columns)]
    return (frame.reset_index(named_levels) if named_levels else frame).rename(columns=str)


def _under_header(grid: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The header is the first row that is mostly filled: a title above it has few cells."""
    grid = pd.DataFrame({key: grid[key].mask(grid[key].str.strip() == "") for key in grid})
    filled = grid.dropna(how="all")[:_ROWS_SEARCHED_FOR_HEADER].count(axis="columns")
    if filled.empty:
        raise InputError(f"{path.name} is empty.")
    grid = grid.loc[(filled > filled.max() / 2).idxmax() :].dropna(axis="columns", how="all")
    names = pd.Index(
        [
            f"Unnamed: {position}" if pd.isna(name) else name.strip()
            for position, name in enumerate(grid.iloc[0])
        ]
    )
    _refuse_repeats(names, path)
    return grid[1:].set_axis(names, axis="columns")


def _refuse_repeats(names: pd.Index, path: Path) -> None:
    if names.has_duplicates:
        raise InputError(
            f"Two columns of {path.name} are named {names[names.duplicated()][0]!r}. "
            f"{_HEADER_ADVICE}"
        )
