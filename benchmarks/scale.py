"""The grid GAM on large tables, prediction beside EBM, and start-up.

Targets: 515,000 x 90 with pairs in 5 minutes and 4 GB; ten times the rows in eleven times the time;
2,000 columns without a table for every pair; a million rows predicted twice as fast as by EBM, one
row in 5 ms; `import gambench` and `gambench --help` in half a second.
"""

import argparse
import subprocess
import sys
from typing import Any

import numpy as np
import tables
from against_ebm import build
from measuring import in_new_process, median_seconds, peak_mb, save, seconds

SIZES = {"year": (515_000, 90), "tenth": (51_500, 90), "wide": (5_000, 2_000)}


def fit(name: str, threads: int) -> dict[str, float]:
    """Many columns matter here, and many pairs, so that the solver has all of its work to do."""
    n_rows, n_columns = SIZES[name]
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    X[:, 1:90] += 0.3 * X[:, :1]
    y = rng.standard_normal(len(X))
    for column in range(90):
        y += np.sin(X[:, column] * (1 + column % 3)) / (2 + column / 10)
    for rank, (first, second) in enumerate(rng.integers(90, size=(250, 2))):
        y += np.tanh(X[:, first]) * np.tanh(X[:, second]) / (1 + rank) ** 0.5
    model = build("grid", "regression", True, threads)
    taken = seconds(lambda: model.fit(X, y))
    return {
        "seconds": taken,
        "peak_mb": peak_mb(),
        "pairs": len(model.to_additive().terms) - n_columns,
        "steps": model.n_steps_,
    }


def predict(threads: int) -> dict[str, float]:
    """Each model has 14 main effects and 50 pairs. EBM's short training does not slow it."""
    train, rows = tables.messy("regression", 20_000), tables.messy("regression", 1_000_000).X
    found = {}
    for name, brief in (("grid", {}), ("ebm", {"outer_bags": 1, "max_rounds": 20})):
        model = build(name, "regression", True, threads).set_params(interactions=50, **brief)
        model.fit(train.X, train.y)
        for size, part in (("million", rows), ("one", rows[:1])):
            found[f"{name}_{size}_seconds"] = median_seconds(lambda m=model, p=part: m.predict(p))
    return found


def start_up() -> dict[str, float]:
    commands = {"import": ["-c", "import gambench"], "help": ["-m", "gambench", "--help"]}
    return {
        f"{name}_seconds": median_seconds(
            lambda a=arguments: subprocess.run(
                [sys.executable, *a], check=True, capture_output=True
            ),
            0.3,
        )
        for name, arguments in commands.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*SIZES, "predict", "start"], metavar="CASE")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    for case in args.cases:
        others: dict[str, tuple[Any, ...]] = {
            "predict": (predict, args.threads),
            "start": (start_up,),
        }
        found = in_new_process(*others.get(case, (fit, case, args.threads)))
        rows = [{"case": case, "measure": name, "value": value} for name, value in found.items()]
        save("scale", rows, ["case", "measure"])
        print(case, {name: round(value, 4) for name, value in found.items()})


if __name__ == "__main__":
    main()
