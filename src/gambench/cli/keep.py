"""gambench keep: a run as a small folder to commit or share."""

import argparse
from pathlib import Path
from typing import Any


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "keep",
        help="copy a run into a small folder to commit or share",
        description="Copy a run's scores, tables and figures, and the summaries that redraw them, "
        "but no row, label or prediction. 'gambench report' redraws the copy, and "
        "'gambench run --reference' builds on it.",
    )
    parser.add_argument("source", type=Path, metavar="RUN", help="such as results/standard")
    parser.add_argument(
        "target", type=Path, metavar="DIR", help="a new folder, or one kept earlier to replace"
    )
    parser.add_argument(
        "--public",
        nargs="+",
        default=[],
        metavar="DATASET",
        help="also keep the shapes of these data sets, which you supplied; shapes show the "
        "columns' values, categories and counts",
    )
    parser.add_argument("--cores", type=int, metavar="N", help="default: all")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from joblib import effective_n_jobs

    from gambench.report.keep import keep

    cores = effective_n_jobs(args.cores or -1)
    results = keep(args.source, args.target, public=args.public, n_jobs=cores)
    size = sum(path.stat().st_size for path in args.target.rglob("*") if path.is_file())
    planned = len(results.records) + len(results.failures)
    print(f"Kept {len(results.records)} of {planned} cells in {args.target}: {size / 1e6:.1f} MB.")
    shaped = {own.dataset for own in results.records if own.additive}
    if private := [d.name for d in results.run.datasets if d.name in shaped and not d.public]:
        print(
            "Left out the shapes of data that is not known to be public. To share them too, add "
            f"--public {' '.join(private)}."
        )
    return 0
