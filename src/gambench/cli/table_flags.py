"""The flags that say how to read a user's table, and what its columns are for."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gambench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from gambench.tables.problem import Problem
    from gambench.tables.values import Spelling


def add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a CSV, Parquet or Excel table")
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--encoding", default="utf-8", choices=["utf-8", "latin-1", "utf-16"])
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
    parser.set_defaults(monotone=[])
    if monotone:
        text = "the score only rises (+1) or falls (-1) with it"
        add_columns_flag(group, "--monotone", text, metavar="COL=+1")
    add_file_flags(parser)


def read_file(args: argparse.Namespace) -> "tuple[pd.DataFrame, Spelling]":
    from gambench.tables.reader import read_cells
    from gambench.tables.values import Spelling

    spelling = Spelling(args.decimal, args.date_format, tuple(args.missing))
    return read_cells(args.file, spelling, args.sheet, args.encoding), spelling


def read_problem(args: argparse.Namespace, part: bool = False) -> "Problem":
    """The table that the flags describe. What was inferred and dropped goes to standard error."""
    from gambench.tables.problem import pose
    from gambench.tables.reader import require_columns
    from gambench.tables.totals import refuse_totals

    monotone = _directions(args.monotone)
    cells, spelling = read_file(args)
    drop, categorical = column_names(args.drop, cells), column_names(args.categorical, cells)
    roles = [name for name in (args.target, args.group, args.weight) if name is not None]
    require_columns([*roles, *drop, *categorical, *monotone], cells, args.file)
    refuse_totals(cells, spelling.decimal)
    problem = pose(
        cells,
        spelling,
        args.target,
        task=args.task,
        drop=drop,
        categorical=categorical,
        group=args.group,
        weight=args.weight,
        monotone=monotone,
        part=part,
    )
    for line in problem.describe():
        print(line, file=sys.stderr)
    if drop:
        print(f"Dropped as asked: {', '.join(map(repr, drop))}.", file=sys.stderr)
    return problem


def column_names(given: Sequence[str], cells: "pd.DataFrame") -> list[str]:
    """Commas separate names, except in a name that has one."""
    return [name for text in given for name in ([text] if text in cells else text.split(","))]


def check_output(output: Path, *inputs: Path) -> None:
    """Refuse, before any work, an output that is an input or cannot be a file."""
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a regular file. Name a file to write.")
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} to write {output.name} in.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input of this command. Choose another output file.")


def _directions(given: Sequence[str]) -> dict[str, int]:
    directions = {}
    for text in given:
        for part in re.split(r"(?<=1),", text):
            if not (match := re.fullmatch(r"(.+)=([+-]?1)", part)):
                raise InputError(f"--monotone takes COL=+1 or COL=-1, not {part!r}.")
            directions[match[1]] = int(match[2])
    return directions
