"""The flags that say how to read a user's table, and what its columns are for."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gambench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from gambench.core.schema import Schema, TextFormat
    from gambench.core.table_files.training_table import TrainingTable


def add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a CSV, Parquet or Excel table")
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1252 (default: utf-8)")
    group.add_argument("--separator", metavar="MARK", help="such as ';' or tab (default: detected)")
    group.add_argument(
        "--decimal",
        choices=[",", "."],
        metavar="MARK",
        help="the decimal mark, ',' or '.'; the other may then group thousands",
    )
    group.add_argument("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    group.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="TEXT",
        help="more text that means no value among numbers or dates; may be repeated",
    )


def add_columns_flag(
    parser: "argparse._ActionsContainer", flag: str, text: str, metavar: str = "COL"
) -> None:
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=text)


def add_table_flags(parser: argparse.ArgumentParser, monotone: bool = True) -> None:
    group = parser.add_argument_group("columns")
    group.add_argument("--target", required=True, metavar="COL", help="the column to predict")
    group.add_argument(
        "--task", choices=["regression", "classification"], help="default: inferred from the target"
    )
    add_columns_flag(group, "--drop", "columns to leave out")
    add_columns_flag(group, "--categorical", "columns whose numbers are codes")
    group.add_argument("--group", metavar="COL", help="rows that share its value are never split")
    group.add_argument("--weight", metavar="COL", help="each row's weight")
    group.add_argument(
        "--weight-meaning",
        choices=["relative", "counts"],
        help="relative (default): only their ratios matter; counts: a row is that many cases",
    )
    add_columns_flag(group, "--keep-columns", "columns to use even if they look like identifiers")
    group.add_argument(
        "--min-count", type=int, metavar="N", help="name no category of fewer rows (default: 5)"
    )
    parser.set_defaults(monotone=[])
    if monotone:
        text = "the score only rises (+1) or falls (-1) with it"
        add_columns_flag(group, "--monotone", text, metavar="COL=+1")
    add_file_flags(parser)


def read_file(
    args: argparse.Namespace, trained: "Schema | None" = None
) -> "tuple[pd.DataFrame, TextFormat]":
    """The cells, and the text format that the flags give. `trained` is the schema of a model."""
    from gambench.core.schema import TextFormat
    from gambench.core.table_files.reader import read_cells

    text_format = TextFormat(args.decimal, args.date_format, tuple(args.missing))
    given = _file_settings(args)
    if trained is None:
        return read_cells(args.file, text_format, **given), text_format
    # A workbook's numbers arrive as text, which must have the decimal mark that will be read.
    marks = (column.text_format.decimal for column in trained.columns)
    written = TextFormat(next(filter(None, marks), None)).overridden_by(text_format)
    if trained.file.keys() - given.keys():
        # The training file's settings come second, as its encoding would also misread UTF-8.
        for settings in (given, trained.file | given):
            with suppress(InputError):
                cells = read_cells(args.file, written, **settings)
                if all(column.name in cells for column in trained.columns):
                    return cells, text_format
    return read_cells(args.file, written, **given), text_format


def _file_settings(args: argparse.Namespace) -> dict[str, str]:
    from gambench.core.table_files.delimited import checked_separator

    separator = None if args.separator is None else checked_separator(args.separator)
    given = {"sheet": args.sheet, "encoding": args.encoding, "separator": separator}
    return {name: value for name, value in given.items() if value is not None}


def read_training_table(args: argparse.Namespace, part: bool = False) -> "TrainingTable":
    """The table that the flags describe. What was inferred and dropped goes to standard error."""
    from gambench.core.table_files.reader import require_columns
    from gambench.core.table_files.totals import refuse_totals
    from gambench.core.table_files.training_table import assign_roles

    monotone = _directions(args.monotone)
    cells, text_format = read_file(args)
    drop, categorical = split_names(args.drop, cells), split_names(args.categorical, cells)
    roles = [name for name in (args.target, args.group, args.weight) if name is not None]
    keep = split_names(args.keep_columns, cells)
    require_columns([*roles, *drop, *categorical, *keep, *monotone], cells, args.file)
    refuse_totals(cells, text_format.decimal)
    if args.min_count is not None and args.min_count < 1:
        raise InputError(f"--min-count must be at least 1, not {args.min_count}.")
    options = {
        "keep_columns": [name for name in keep if name not in (*roles, *drop)] or None,
        "min_count": args.min_count,
        "weight_meaning": args.weight_meaning,
    }
    table = assign_roles(
        cells,
        text_format,
        args.target,
        task=args.task,
        drop=drop,
        categorical=categorical,
        group=args.group,
        weight=args.weight,
        monotone=monotone,
        options={name: value for name, value in options.items() if value is not None},
        file=_file_settings(args),
        part=part,
    )
    for line in table.describe():
        print(line, file=sys.stderr)
    if drop:
        print(f"Dropped as asked: {', '.join(map(repr, drop))}.", file=sys.stderr)
    return table


def split_names(given: Sequence[str], cells: "pd.DataFrame") -> list[str]:
    """Commas separate names, except in a name that has one."""
    return [name for text in given for name in ([text] if text in cells else text.split(","))]


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that is an input or cannot be written."""
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a regular file. Name a file to write.")
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} to write {output.name} in.")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input of this command. Choose another output file.")
    if not os.access(output.parent, os.W_OK):
        raise InputError(f"The folder of {output} is read-only.")


def _directions(given: Sequence[str]) -> dict[str, int]:
    directions = {}
    for text in given:
        for part in re.split(r"(?<=1),", text):
            if not (match := re.fullmatch(r"(.+)=([+-]?1)", part)):
                raise InputError(f"--monotone takes COL=+1 or COL=-1, not {part!r}.")
            directions[match[1]] = int(match[2])
    return directions
