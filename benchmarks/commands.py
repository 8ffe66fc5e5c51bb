"""The commands and the workflow on a raw table, start-up included, beside a fit from Python.

Targets for 10,000 rows and 20 columns on 2 cores: `fit` in 20 seconds, `compare` in 3 minutes.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import tables
from against_ebm import build
from measuring import save, seconds

_WORKFLOW = "compare table.csv --target y --models grid_ga2m -o grid"
COMMANDS = {
    "fit": "fit table.csv --target y -o model.json",
    "fit_parquet": "fit table.parquet --target y -o model.json",
    "predict": "predict model.json table.csv -o scores.csv",
    "explain": "predict model.json table.csv --explain -o scores.csv",
    "workflow": _WORKFLOW,
    "workflow_again": _WORKFLOW,
    "report": "report grid",
    "keep": "keep grid kept",
    "compare": "compare table.csv --target y",
}
MOST_ROWS_COMPARED = 10_000


def measure(n_rows: int, names: list[str], folder: Path) -> dict[str, float]:
    table = tables.messy("binary", n_rows, n_columns=18)
    rows = table.X.assign(y=table.y)
    rows.to_csv(folder / "table.csv", index=False)
    rows.to_parquet(folder / "table.parquet")
    model = build("grid", table.task, True, -1)
    found = {"python_fit": seconds(lambda: model.fit(table.X, table.y))}
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    for name in names:
        command = [sys.executable, "-m", "gambench", *COMMANDS[name].split()]
        found[name] = seconds(partial(run, command))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[10_000, 300_000])
    for n_rows in parser.parse_args().rows:
        names = [name for name in COMMANDS if name != "compare" or n_rows <= MOST_ROWS_COMPARED]
        with TemporaryDirectory() as folder:
            found = measure(n_rows, names, Path(folder))
        table = save("commands", [{"rows": n_rows} | found], ["rows"])
    print(table.set_index("rows").T.round(1).to_string())


if __name__ == "__main__":
    main()
