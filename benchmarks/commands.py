"""The commands on a raw CSV, start-up included, beside the same fit from Python.

Targets for 10,000 rows and 20 columns on 2 cores: `fit` in 20 seconds, `compare` in 3 minutes.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import tables
from against_ebm import build
from measuring import save, seconds

COMMANDS = {
    "fit": "fit table.csv --target y -o model.json",
    "predict": "predict model.json table.csv -o scores.csv",
    "compare": "compare table.csv --target y",
}
MOST_ROWS_COMPARED = 10_000


def measure(n_rows: int, folder: Path) -> dict[str, float]:
    table = tables.messy("binary", n_rows, n_columns=18)
    table.X.assign(y=table.y).to_csv(folder / "table.csv", index=False)
    model = build("grid", table.task, True, -1)
    found = {"python_fit": seconds(lambda: model.fit(table.X, table.y))}
    for name, words in COMMANDS.items():
        if name != "compare" or n_rows <= MOST_ROWS_COMPARED:
            command = [sys.executable, "-m", "gambench", *words.split()]
            found[name] = seconds(
                lambda c=command: subprocess.run(c, cwd=folder, check=True, capture_output=True)
            )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[10_000, 300_000])
    for n_rows in parser.parse_args().rows:
        with TemporaryDirectory() as folder:
            table = save("commands", [{"rows": n_rows} | measure(n_rows, Path(folder))], ["rows"])
    print(table.round(1).to_string(index=False))


if __name__ == "__main__":
    main()
