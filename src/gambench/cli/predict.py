"""`gambench predict`: score a table file with a saved model. It needs no torch."""

import argparse
import sys
from pathlib import Path

from gambench.cli.table_flags import (
    add_columns_flag,
    add_file_flags,
    check_output,
    read_file,
    split_names,
)
from gambench.core.files import replacing


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    summary = "score a table with a saved model; CSV, one row for each input row"
    parser = subparsers.add_parser("predict", help=summary, description=summary)
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from `gambench fit`")
    parser.add_argument("-o", "--output", type=Path, metavar="CSV", help="default: standard output")
    parser.add_argument(
        "--explain", action="store_true", help="add the score, the intercept and each term's part"
    )
    add_columns_flag(parser, "--keep", "input columns to copy to the output, such as an id")
    add_file_flags(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from gambench.additive import AdditiveModel
    from gambench.additive.prediction_csv import notes, read_features, write_predictions
    from gambench.core.table_files.reader import require_columns

    if args.output is not None:
        check_output(args.output, args.file, args.model)
    model = AdditiveModel.load(args.model)
    cells, text_format = read_file(args, model.schema)
    keep = split_names(args.keep, cells)
    needed = (column.name for column in model.schema.columns)
    require_columns([*(n if n in cells else n.strip() for n in needed), *keep], cells, args.file)
    kept, cells = cells[keep], model.schema.named(cells)
    X = read_features(model, cells, text_format)
    for note in notes(model, cells, X):
        print(note, file=sys.stderr)
    if args.output is None:
        write_predictions(sys.stdout.buffer, model, X, kept, explain=args.explain)
    else:
        with replacing(args.output) as partial, partial.open("wb") as file:
            write_predictions(file, model, X, kept, explain=args.explain)
