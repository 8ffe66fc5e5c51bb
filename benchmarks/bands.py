"""How often the bands, score +- 2 spread, cover a known main effect at the training rows."""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from measuring import save

import gambench

SHAPES = {
    "curve": lambda x: np.sin(3 * x),
    "line": lambda x: 0.7 * x,
    "jump": lambda x: 1.0 * (x > 0.2),
    "none": lambda x: 0 * x,
}
MODELS = {
    "grid": lambda: gambench.GridGAMRegressor(interactions=0),
    "nam": lambda: gambench.NAMRegressor(max_steps=1000),
}


def coverage(name: str, n_rows: int, seed: int) -> pd.Series:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, len(SHAPES))), columns=list(SHAPES))
    truth = X.transform(SHAPES)
    y = truth.sum(axis=1) + rng.standard_normal(n_rows)
    table = MODELS[name]().set_params(random_state=seed, n_jobs=1).fit(X, y).to_additive()
    errors = (table.contributions(X) - (truth - truth.mean())).abs()
    spreads = {
        column: term.spread[term.axes[0].slots(X[column].to_numpy()), 0]
        for column, term in zip(table.term_names, table.terms, strict=True)
    }
    return (errors <= 2 * pd.DataFrame(spreads)).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    args = parser.parse_args()
    rows = []
    for name, n_rows in product(args.models, (500, 5000)):
        repeats = 20 if name == "grid" else 4
        covered = sum(coverage(name, n_rows, seed) for seed in range(repeats)) / repeats
        rows.append({"model": name, "rows": n_rows, "repeats": repeats, **covered})
    print(save("bands", rows, ["model", "rows"]).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
