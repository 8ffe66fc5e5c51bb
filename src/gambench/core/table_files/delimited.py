"""The fields of a CSV file under its header, or the line that spoils them."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gambench.core.memory import require_memory
from gambench.core.schema import TEXT
from gambench.core.table_files.header import ROWS_SEARCHED, header_position, is_note
from gambench.errors import InputError

# The comma goes last: where two fit equally well, it is the one that names and numbers contain.
_SEPARATORS = "\t;|,"
_BLOCK_BYTES = 2**24
MEMORY_ADVICE = "Read a sample of its rows, or fewer columns."
_EVEN_ADVICE = "A table needs a header, and on each line as many fields as the header."

Line = tuple[int, list[str]]


def read_delimited(
    path: Path, encoding: str, separator: str | None
) -> tuple[list[str], pd.DataFrame]:
    """The header's fields, and the rows below it as text."""
    data = _as_utf8(path, encoding)
    # By default the module stops at fields of 128 kB.
    csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
    separator = checked_separator(separator) if separator else _likeliest_separator(data)
    # Short fields cost far more than the file's size suggests.
    n_fields = data.count(separator.encode()) + data.count(b"\n")
    require_memory(2 * len(data) + 30 * n_fields, f"Reading {path.name}", MEMORY_ADVICE)
    if b' "' in data and re.search(re.escape(separator).encode() + b' +"', data):
        data = _without_padding(data, separator, path)
    head = _head(data, separator)
    if not head:
        raise InputError(f"{path.name} is empty.")
    position = header_position([fields for _, fields in head])
    header_line, names = head[position]
    if "\0" in "".join(names):
        raise InputError(_encoding_fault(path, encoding, header_line))
    width = _width(names, [fields for _, fields in head[position + 1 :]])
    end = _start_of_notes(data, separator) if width > 1 else len(data)
    last_header_line = header_line + "".join(names).count("\n")
    start = sum(map(len, islice(io.BytesIO(data), last_header_line)))

    def refuse_faulty_line() -> None:
        for line, fields in _lines(data[:end], separator, path):
            if line > header_line and len(fields) != width and "".join(fields).strip():
                raise InputError(
                    f"Line {line:,} of {path.name}, {separator.join(fields)[:60]!r}, has "
                    f"{len(fields)} field(s), and the header on line {header_line} has {width}. "
                    f"{_EVEN_ADVICE} Correct one of the two, or pass --separator if it is "
                    f"not {separator!r}."
                )

    try:
        rows = _parse(memoryview(data)[start:end], separator, width)
    except pa.ArrowInvalid as error:
        refuse_faulty_line()
        raise InputError(f"Cannot read {path.name} as a table: {error}") from error
    # A quote that is never closed swallows the lines after it, and Arrow does not object.
    if b'"' in data and any(rows[key].str.contains("\n", regex=False).any() for key in rows):
        refuse_faulty_line()
    return (names + [""] * width)[:width], rows


def _as_utf8(path: Path, encoding: str) -> bytes:
    """Decompressed, without a byte-order mark, and with every line ending in a line feed."""
    try:
        with pa.input_stream(str(path)) as stream:
            text = io.TextIOWrapper(io.BytesIO(stream.read()), encoding).read()
        return (text.removeprefix("\ufeff").removesuffix("\n") + "\n").encode()
    except LookupError as error:
        raise InputError(
            f"{encoding!r} is not a text encoding. Pass one such as utf-8, cp1252 or utf-16."
        ) from error
    except UnicodeError as error:
        line = 1
        if isinstance(error, UnicodeDecodeError):
            before = error.object[: error.start].decode(encoding, "replace")
            line += len(re.findall(r"\r\n?|\n", before))
        raise InputError(_encoding_fault(path, encoding, line)) from error
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error}") from error


def _encoding_fault(path: Path, encoding: str, line: int) -> str:
    tried = codecs.lookup(encoding).name
    usual = ("cp1252", "utf-16", "latin-1", "utf-8")
    others = [f"--encoding {name}" for name in usual if codecs.lookup(name).name != tried]
    return (
        f"Line {line:,} of {path.name} is not {encoding} text. Save it as UTF-8, or pass "
        f"{', '.join(others)} or any other that Python knows. Excel on Western Windows saves "
        "CSV as cp1252, and Unicode Text as utf-16."
    )


def checked_separator(separator: str) -> str:
    separator = "\t" if separator in ("tab", r"\t") else separator
    if len(separator.encode()) != 1 or separator in '"\r\n\0':
        raise InputError(f"--separator takes one character such as ';', or tab, not {separator!r}.")
    return separator


def _likeliest_separator(data: bytes) -> str:
    """The one that gives the most of the first lines one number of fields."""

    def even_lines(separator: str) -> int:
        widths = Counter(len(fields) for _, fields in _head(data, separator) if len(fields) > 1)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=even_lines)
    return best if even_lines(best) else ","


def _head(data: bytes, separator: str) -> list[Line]:
    filled = (line for line in _lines(data, separator) if "".join(line[1]).strip())
    return list(islice(filled, ROWS_SEARCHED))


def _lines(data: bytes, separator: str, checked_as: Path | None = None) -> Iterator[Line]:
    """Each record, after the number of its first line. A file's name asks for strict quotes."""
    text = map(bytes.decode, io.BytesIO(data))
    reader = csv.reader(
        text, delimiter=separator, skipinitialspace=separator != " ", strict=bool(checked_as)
    )
    line = 1
    try:
        for fields in reader:
            yield line, fields
            line = reader.line_num + 1
    except csv.Error as error:
        if checked_as:
            raise InputError(
                f"A quote on line {line:,} of {checked_as.name} is not closed where its field "
                f"ends. {_EVEN_ADVICE} Close the quote, and double any within a field."
            ) from error


def _without_padding(data: bytes, separator: str, path: Path) -> bytes:
    """Arrow takes a quote that follows a space for part of the value."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerows(fields for _, fields in _lines(data, separator, path))
    return text.getvalue().encode()


def _width(names: list[str], rows: list[list[str]]) -> int:
    """Some programs end each row with a separator, but not the header, or the reverse."""
    usual = Counter(map(len, rows or [names])).most_common(1)[0][0]
    shared = min(usual, len(names))
    surplus = (fields[shared:] for fields in (names, *rows) if len(fields) in (usual, len(names)))
    return len(names) if any("".join(fields).strip() for fields in surplus) else usual


def _start_of_notes(data: bytes, separator: str) -> int:
    """Where the lines of prose that end the file begin, or else its end."""
    end = len(data)
    while start := data.rfind(b"\n", 0, end - 1) + 1:
        line = data[start:end].decode().strip(" \n")
        if line and (separator in line or '"' in line or not is_note(line)):
            break
        end = start
    return end


def _parse(data: memoryview, separator: str, width: int) -> pd.DataFrame:
    keys = [str(position) for position in range(width)]
    if not data:
        return pd.DataFrame(columns=keys, dtype=TEXT)
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=keys, block_size=_BLOCK_BYTES, use_threads=False),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: (
                "error" if re.search(rf'[^\s"{re.escape(separator)}]', row.text) else "skip"
            ),
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
    )
    return table.to_pandas(types_mapper=lambda _: TEXT)
