"""Bayesian trees beside a tuned CART and the default random forest, and against the exact sum.

Targets: lower test log-loss than CART on every classification set, no worse than the forest on
most, and Adult in under a minute on two cores.
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tables
from measuring import peak_mb, save, seconds
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from gambench import BayesianTreesClassifier, BayesianTreesRegressor
from gambench.estimators.baselines.cart import CARTClassifier, CARTRegressor
from gambench.estimators.baselines.forest import ForestClassifier, ForestRegressor

TREES = BayesianTreesClassifier, BayesianTreesRegressor
MODELS = {
    "cart": (CARTClassifier, CARTRegressor),
    "forest": (ForestClassifier, ForestRegressor),
    "bayes_trees": TREES,
    # As many draws as by default, but with no equal weights anywhere.
    "one_run": tuple(partial(kind, n_runs=1, n_trees=128) for kind in TREES),
}
CLASSIFICATION = ["adult", "churn", "support2", "compas"]


def measure(fitted: Any, test: tables.Table) -> dict[str, float]:
    if test.task == "regression":
        found = {"rmse": root_mean_squared_error(test.y, fitted.predict(test.X))}
        if isinstance(fitted, BayesianTreesRegressor):
            low, high = fitted.predict_interval(test.X, level=0.9).T
            found["coverage"] = np.mean((low <= test.y) & (test.y <= high))
    else:
        chances = fitted.predict_proba(test.X)
        found = {"log_loss": log_loss(test.y, chances), "auc": roc_auc_score(test.y, chances[:, 1])}
    if isinstance(fitted, TREES) and fitted.n_runs > 1:
        match = fitted.compare_with_greedy(test.X)
        found |= {
            "evidence_range": np.ptp(fitted.run_log_evidence_),
            "best_leaves": len(match.best.rules),
            "greedy_leaves": len(match.greedy.rules),
            "greedy_log_odds": match.log_odds,
            "greedy_gap": match.mean_gap,
        }
    return found


def run_scores(args: argparse.Namespace) -> None:
    for name in args.tables or CLASSIFICATION:
        table = tables.load(name, args.data_dir)
        for fold, model in product(args.folds, args.models):
            train, test = table.fold(fold)
            kind = MODELS[model][table.task == "regression"]
            fitted = kind(n_jobs=args.threads, random_state=fold).fit(train.X, train.y)
            key = {"table": name, "model": model, "fold": fold}
            scores = save("bayes_trees_scores", [key | measure(fitted, test)], list(key))
    means = scores.drop(columns=["fold", "machine"]).groupby(["table", "model"]).mean()
    print(means.round(4).to_string(na_rep=""))


def run_times(args: argparse.Namespace) -> None:
    rows = []
    for name in args.tables or ["adult"]:
        train, test = tables.load(name, args.data_dir).fold(0)
        model = TREES[train.task == "regression"](n_jobs=args.threads, random_state=0)
        row = {"table": name, "threads": args.threads, "rows": len(train.y)}
        row["fit"] = seconds(partial(model.fit, train.X, train.y))
        row["predict"] = seconds(partial(model.predict, test.X))
        row["interval"] = seconds(partial(model.predict_interval, test.X))
        rows.append(row | {"peak_mb": peak_mb()})
    print(save("bayes_trees_times", rows, ["table", "threads"]).round(1).to_string(index=False))


def run_exact(args: argparse.Namespace) -> None:
    """Ten tables of 300 rows and 8 binary columns, with labels from a random tree of depth 3."""
    rows = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.integers(2, size=(300, 8))
        node = np.ones(len(X), dtype=int)
        asked = rng.integers(8, size=8)
        for _ in range(3):
            node = 2 * node + X[np.arange(len(X)), asked[node]]
        y = rng.normal(0, 2, 16)[node] + rng.logistic(size=len(X)) > 0
        exact = BayesianTreesClassifier(method="exact").fit(X, y)
        match = exact.compare_with_greedy(X)
        greedy = {"gap": match.mean_gap, "log_odds": match.log_odds, "shared": match.shared_rules}
        rows.append({"method": "greedy tree against the best tree", "seed": seed, **greedy})
        for n_runs, n_trees in [(16, 8), (1, 8), (1, 128), (1, 2048), (1, 32768)]:
            sampled = BayesianTreesClassifier(
                method="sampled", n_runs=n_runs, n_trees=n_trees, n_jobs=1, random_state=seed
            ).fit(X, y)
            use = sampled.feature_probabilities() - exact.feature_probabilities()
            gaps = {
                "gap": np.abs(sampled.predict_proba(X) - exact.predict_proba(X)).mean(),
                "feature_gap": use.abs().mean(),
            }
            rows.append({"method": f"{n_runs} x {n_trees} draws", "seed": seed, **gaps})
    save("bayes_trees_exact", rows, ["method", "seed"])
    means = pd.DataFrame(rows).drop(columns="seed").groupby("method", sort=False).mean()
    print(means.round(4).to_string(na_rep=""))


def main() -> None:
    measures = {"scores": run_scores, "times": run_times, "exact": run_exact}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--folds", nargs="+", type=int, default=range(5))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--data-dir", type=Path)
    args = parser.parse_args()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
