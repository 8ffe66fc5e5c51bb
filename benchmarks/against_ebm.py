"""Fit times of the grid GAM and `interpret`'s EBM, both at their defaults, without and with pairs.

Target on the seven data sets: a tenth of EBM's time in the geometric mean, and never more than it.
Their scores come from `gambench run standard`.
"""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import tables
from measuring import save, seconds

DATASETS = ["compas", "churn", "wine", "support2", "bikeshare", "california_housing", "adult"]


def build(model: str, task: str, pairs: bool, threads: int) -> Any:
    if model == "ebm":
        from interpret import glassbox as module

        family = "ExplainableBoosting"
    else:
        import gambench as module

        family = "GridGAM"
    kind = getattr(module, family + ("Regressor" if task == "regression" else "Classifier"))
    return kind(n_jobs=threads, random_state=0, **({} if pairs else {"interactions": 0}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=DATASETS)
    parser.add_argument("--models", nargs="+", choices=["ebm", "grid"], default=["ebm", "grid"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--data-dir", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    # So that no timed fit waits for EBM's worker processes to start.
    small = tables.messy("regression", 40)
    for model in args.models:
        build(model, small.task, False, args.threads).fit(small.X, small.y)
    for name, pairs, model in product(args.datasets, (False, True), args.models):
        train, _ = tables.first_fold(name, args.data_dir)
        estimator = build(model, train.task, pairs, args.threads)
        row = {"table": name, "pairs": pairs, "model": model, "threads": args.threads}
        row["seconds"] = seconds(partial(estimator.fit, train.X, train.y))
        times = save("fit_times", [row], ["table", "pairs", "model"])
    times = times[times["table"].isin(args.datasets)]
    times = times.pivot(index=["pairs", "table"], columns="model", values="seconds")
    times["ratio"] = times["ebm"] / times["grid"]
    print(times.round(2).to_string(), times["ratio"].groupby("pairs").agg([geometric_mean, "min"]))


if __name__ == "__main__":
    main()
