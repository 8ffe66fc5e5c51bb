"""`gambench fit`: train a grid GAM on a table file and save it."""

import argparse
import gc
import sys
from dataclasses import replace
from pathlib import Path

from gambench.cli.table_flags import add_table_flags, check_output, read_training_table
from gambench.core.memory import require_room_for_torch
from gambench.errors import InputError

_TERMS_SHOWN = 10


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    summary = "train a grid GAM on a table and save it as JSON"
    parser = subparsers.add_parser("fit", help=summary, description=summary)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="such as model.json"
    )
    parser.add_argument(
        "--interactions",
        type=int,
        metavar="N",
        help="how many pairs; 0 for a plain GAM (default: automatic)",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--cores", type=int, metavar="N", help="default: OMP_NUM_THREADS, or all")
    add_table_flags(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    check_output(args.output, args.file)
    if not 0 <= args.seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {args.seed}.")
    table = read_training_table(args)

    require_room_for_torch()
    # Imports make many objects and no garbage, so collecting often only takes time.
    gc.set_threshold(100_000)
    # Imported only now, so that a fault in the file is reported without waiting for torch.
    from gambench.estimators.grid_gam import GridGAMClassifier, GridGAMRegressor

    family = GridGAMRegressor if table.task == "regression" else GridGAMClassifier
    estimator = family(
        interactions="auto" if args.interactions is None else args.interactions,
        monotone_constraints=table.monotone,
        n_jobs=args.cores,
        random_state=args.seed,
        **table.options,
    )
    model = estimator.fit(table.X, table.y, table.weights, groups=table.groups).to_additive()
    model = replace(model, schema=model.schema.read_as(table.reading))
    model.save(args.output)
    print("Mean absolute effect of the leading terms:", file=sys.stderr)
    for name, importance in model.importances().head(_TERMS_SHOWN).items():
        print(f"{importance:12.4g}  {name!r}", file=sys.stderr)
    print(f"Saved {model!r} to {args.output}.", file=sys.stderr)
