"""gambench report: tables and figures from saved records."""

import argparse
from pathlib import Path
from typing import Any


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "report",
        help="redraw tables and figures from saved records",
        description="Redraw scores.csv, the tables, the figures and report.html in a results "
        "folder. Nothing is trained or downloaded.",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="such as results/quick")
    parser.add_argument(
        "--published",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="more published figures to set beside ours, as CSV rows",
    )
    parser.add_argument(
        "--shapes", type=Path, metavar="FILE", help="published main effects to correlate with ours"
    )
    parser.add_argument("--cores", type=int, metavar="N", help="default: all")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from joblib import effective_n_jobs

    from gambench.report import write_report

    cores = effective_n_jobs(args.cores or -1)
    summary = write_report(args.folder, n_jobs=cores, published=args.published, shapes=args.shapes)
    print(summary.text)
    return 1 if summary.failures else 0
