"""Every feature from Python, on a small and a large table, beside XGBoost on the same rows.

The networks take a fixed 300 steps, so that the work around their training shows too.
"""

import argparse
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import tables
from measuring import save, seconds

import gambench
from gambench.estimators.baselines.xgb import XGBClassifier

Timed = Iterator[tuple[str, Callable[[], Any]]]
BRIEF = {"max_steps": 300}
MODELS = {
    "xgboost": partial(XGBClassifier, tree_method="hist"),
    "grid_gam": partial(gambench.GridGAMClassifier, interactions=0),
    "grid_ga2m": gambench.GridGAMClassifier,
    "grid_monotone": partial(gambench.GridGAMClassifier, monotone_constraints={"x1": 1}),
    "paper_ga2m": partial(gambench.NodeGAMClassifier, **BRIEF),
    "node": partial(gambench.NODEClassifier, **BRIEF),
    "nam": partial(gambench.NAMClassifier, **BRIEF),
    "multitask_nam": partial(gambench.MultitaskNAMClassifier, task_column="few", **BRIEF),
    "mlp": partial(gambench.MLPClassifier, **BRIEF),
    "federated_nam": partial(gambench.FederatedNAMClassifier, n_sites=3, n_rounds=10),
    "bayes_trees": gambench.BayesianTreesClassifier,
    "model_average": gambench.ModelAverageClassifier,
}


def of_estimator(name: str, table: tables.Rows) -> Timed:
    model = MODELS[name](random_state=0)
    yield "fit", lambda: model.fit(table.X, table.y)
    yield "predict", lambda: model.predict_proba(table.X)
    for method in ("predict_interval", "compare_with_greedy"):
        if hasattr(model, method):
            yield method, partial(getattr(model, method), table.X)
    if name == "paper_ga2m":
        yield "to_additive", model.to_additive
    if name == "grid_ga2m":
        yield from of_tables(model.to_additive(), table.X)


def of_tables(model: gambench.AdditiveModel, X: pd.DataFrame) -> Timed:
    yield "contributions", lambda: model.contributions(X)
    yield "plot", lambda: model.plot().savefig(BytesIO())
    with TemporaryDirectory() as folder:
        yield "save", lambda: model.save(Path(folder, "model.json"))
        yield "load", lambda: gambench.AdditiveModel.load(Path(folder, "model.json"))
    database = sqlite3.connect(":memory:")
    X.to_sql("rows", database)
    yield "sql", lambda: database.execute(model.to_sql("rows")).fetchall()


def of_pretraining(table: tables.Rows) -> Timed:
    model = gambench.NodeGAMClassifier(interactions=0, random_state=0, **BRIEF)
    yield "pretrain", lambda: model.pretrain(table.X)
    yield "fit", lambda: model.fit(table.X, table.y)
    yield "predict", lambda: model.predict_proba(table.X)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*MODELS, "pretrained_gam"])
    parser.add_argument("--rows", nargs="+", type=int, default=[2000, 100_000])
    args = parser.parse_args()
    for n_rows in args.rows:
        table = tables.messy("binary", n_rows)
        for name in args.models:
            calls = of_estimator(name, table) if name in MODELS else of_pretraining(table)
            key = {"model": name, "rows": n_rows}
            rows = [key | {"call": call, "seconds": seconds(run)} for call, run in calls]
            found = save("features", rows, ["model", "call", "rows"])
    found = found.pivot_table("seconds", ["model", "call"], "rows", sort=False)
    print(found.round(2).to_string())


if __name__ == "__main__":
    main()
