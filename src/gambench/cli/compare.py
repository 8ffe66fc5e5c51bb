"""gambench compare: the benchmark on the user's own table."""

import argparse
import sys
from pathlib import Path
from typing import Any

from gambench.cli.run import add_workflow_flags, workflow_config
from gambench.cli.table_flags import add_table_flags, read_training_table
from gambench.errors import InputError


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "compare",
        help="compare models on your own table",
        description="Cross-validate additive and full-complexity models on a CSV, Parquet or "
        "Excel file, print their scores and write report.html. By default three folds of five run.",
    )
    add_table_flags(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="default: results/compare/<name of FILE>"
    )
    add_workflow_flags(parser)
    parser.add_argument("-c", "--cores", type=int, metavar="N", help="default: all")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from gambench.benchmark import staging
    from gambench.benchmark.own_table import NAME, write_card
    from gambench.cli.engine import run_workflow

    file = Path(args.file)
    root = (args.output or Path("results", "compare", file.stem)).resolve()
    if file.resolve().is_relative_to(root):
        raise InputError(f"{file} lies in the output folder {root}. Choose another with -o.")
    present = {path.name for path in root.glob("*")}
    if not (present <= {staging.LOCK} or present >= {staging.LOCK, "input"}):
        raise InputError(f"{root} holds other files, which could be lost. Choose another with -o.")
    problem = read_training_table(args)

    config = workflow_config(args) | {"preset": "compare", "datasets": [NAME], "results_dir": "."}
    # Relative to the output folder, which is Snakemake's working directory.
    config |= {"cards": [*config.get("cards", ()), "input"], "data_dir": "input"}
    cores = [] if args.cores is None else [f"--cores={args.cores}"]
    held = staging.lock(root)
    try:
        if note := write_card(problem, file.name, root / "input"):
            print(note, file=sys.stderr)
        return run_workflow(config, [f"--directory={root}", *cores])
    finally:
        held.release()
