"""The grid solver beside `interpret`'s EBM, both at their defaults, without and with pairs.

Targets on the seven data sets: a tenth of the fit time in the geometric mean and never more;
never worse by 0.002 AUC or 1% RMSE, and better on at least half. On any table, our
automatic pairs are never worse than none by that much.
"""

import argparse
import warnings
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
import tables
from measuring import RESULTS, save, seconds
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from gambench.core.stopwatch import Stopwatch

SETS = {
    "seven": tables.SEVEN,
    "tuning": tables.TUNING,
    "unseen": tables.UNSEEN,
    "large": tables.LARGE,
}
KEYS = ["table", "pairs", "model", "fold"]


def build(model: str, task: str, pairs: bool, threads: int) -> Any:
    if model == "ebm":
        from interpret import glassbox as module

        family = "ExplainableBoosting"
    else:
        import gambench as module

        family = "GridGAM"
    kind = getattr(module, family + ("Regressor" if task == "regression" else "Classifier"))
    return kind(n_jobs=threads, random_state=0, **({} if pairs else {"interactions": 0}))


def score(fitted: Any, test: tables.Table) -> float:
    """RMSE, or AUC: with several classes, the mean over those in the test rows."""
    if test.task == "regression":
        return root_mean_squared_error(test.y, fitted.predict(test.X))
    by_class = zip(fitted.classes_, fitted.predict_proba(test.X).T, strict=True)
    return np.mean([roc_auc_score(test.y == c, p) for c, p in by_class if c in test.y])


def save_score(fitted: Any, test: tables.Table, *key: Any, **more: float) -> None:
    row = dict(zip(KEYS, key, strict=True)) | more
    row |= {"metric": "rmse" if test.task == "regression" else "auc", "value": score(fitted, test)}
    save(f"{row['model']}_scores", [row], KEYS)


def run_scores(args: argparse.Namespace, names: list[str]) -> None:
    """EBM's scores are kept between runs, and ours are redone.

    With one thread the fit's CPU time is kept too.
    """
    path = RESULTS / "ebm_scores.csv"
    kept = set(pd.read_csv(path)[KEYS].itertuples(index=False)) if path.exists() else set()
    for fold, name, pairs, model in product(args.folds, names, args.pairs, args.models):
        if model == "ebm" and (name, pairs, model, fold) in kept:
            continue
        train, test = tables.load(name, args.data_dir).fold(fold)
        estimator, watch = build(model, train.task, pairs, args.threads), Stopwatch()
        estimator.fit(train.X, train.y)
        taken = watch.seconds(one_core=True) if args.threads == 1 else np.nan
        save_score(estimator, test, name, pairs, model, fold, core_seconds=taken)


def show_scores(names: list[str]) -> None:
    ebm, grid = (pd.read_csv(RESULTS / f"{model}_scores.csv") for model in ("ebm", "grid"))
    grid = grid[grid["table"].isin(names)]
    print("The grid solver beside EBM")
    show_gains(ebm, grid, ["pairs", "table", "metric"])
    print("Automatic pairs beside none")
    show_gains(grid[~grid["pairs"]], grid[grid["pairs"]], ["table", "metric"])


def show_gains(rival: pd.DataFrame, ours: pd.DataFrame, keys: list[str]) -> None:
    means = rival.merge(ours, on=[*keys, "fold"]).groupby(keys)
    means = means.agg(
        folds=("fold", "size"),
        rival=("value_x", "mean"),
        ours=("value_y", "mean"),
        rival_seconds=("core_seconds_x", "mean"),
        our_seconds=("core_seconds_y", "mean"),
    )
    is_auc = means.index.get_level_values("metric") == "auc"
    gain = np.where(is_auc, means["ours"] - means["rival"], 1 - means["ours"] / means["rival"])
    means = means.assign(gain=gain, miss=gain < np.where(is_auc, -0.002, -0.01))
    print(means.round(4).to_string())
    print(f"Better on {(gain > 0).sum()} of {len(means)}; {means['miss'].sum()} misses")


def run_times(args: argparse.Namespace, names: list[str]) -> None:
    """Fold 0, after one small fit each, so that EBM's worker processes are already up."""
    small = tables.messy("regression", 40)
    for model in args.models:
        build(model, small.task, False, args.threads).fit(small.X, small.y)
    for name, pairs, model in product(names, args.pairs, args.models):
        train, test = tables.load(name, args.data_dir).fold(0)
        estimator = build(model, train.task, pairs, args.threads)
        taken = seconds(lambda e=estimator, t=train: e.fit(t.X, t.y))
        save_score(estimator, test, name, pairs, model, 0)
        row = {"table": name, "pairs": pairs, "model": model, "threads": args.threads}
        times = save("fit_times", [row | {"seconds": taken}], KEYS[:3])
    times = times[times["table"].isin(names)]
    times = times.pivot(index=["pairs", "table"], columns="model", values="seconds")
    times["ratio"] = times["ebm"] / times["grid"]
    print(times.round(2).to_string(), times["ratio"].groupby("pairs").agg([geometric_mean, "min"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["scores", "times"])
    parser.add_argument("tables", nargs="*", default=["seven"], help=f"names, or {', '.join(SETS)}")
    parser.add_argument("--models", nargs="+", choices=["ebm", "grid"], default=["ebm", "grid"])
    parser.add_argument("--folds", nargs="+", type=int, default=range(5))
    parser.add_argument("--pairs", nargs="+", choices=["no", "yes"], default=["no", "yes"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--data-dir", type=Path)
    args = parser.parse_args()
    args.pairs = [word == "yes" for word in args.pairs]
    warnings.filterwarnings("ignore", module="interpret")
    names = [name for given in args.tables for name in SETS.get(given, [given])]
    if args.measure == "times":
        run_times(args, names)
    else:
        run_scores(args, names)
        if "grid" in args.models:
            show_scores(names)


if __name__ == "__main__":
    main()
