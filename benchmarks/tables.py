"""The tables that are timed: a built-in data set's first fold, or a generated one."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gambench.data import load_dataset
from gambench.data.splits import make_fold


class Rows(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    task: str


def first_fold(name: str, data_dir: Path | None) -> tuple[Rows, Rows]:
    """Its training and its test rows."""
    data = load_dataset(name, data_dir)
    fold, y = make_fold(data, 0), data.y.to_numpy()
    train, test = (Rows(data.X.iloc[at], y[at], data.task) for at in (fold.whole_train, fold.test))
    return train, test


def messy(task: str, n_rows: int, n_columns: int = 12) -> Rows:
    """Curves, jumps, pairs and a long tail, with gaps, many categories and noise columns."""
    rng = np.random.default_rng(n_rows)
    x = rng.standard_normal((n_columns, n_rows), dtype=np.float32)
    x[1] += 0.7 * x[0]
    many, few = rng.zipf(1.3, n_rows) % 200, rng.integers(5, size=n_rows)
    absent = rng.random(n_rows) < 0.15
    effects = [
        np.sin(2 * x[0]),
        0.5 * x[1],
        1.0 * (x[2] > 0.4) - 0.8 * (x[2] < -1),
        np.where(absent, 1.0, 0.4 * np.abs(x[3])),
        0.3 * np.exp(0.7 * x[4]),
        rng.normal(0, 0.5, 200)[many],
        0.5 * x[5] * x[0],
        0.7 * (few > 2) * (x[6] > 0),
    ]
    x[3, absent], x[4] = np.nan, np.exp(0.7 * x[4])
    X = pd.DataFrame(x.T).add_prefix("x")
    X = X.assign(many=pd.Series(many).map("c{}".format), few=np.array(list("abcde"))[few])
    if task == "regression":
        return Rows(X, sum(effects) + rng.normal(0, 0.7, n_rows), task)
    loadings = np.eye(2, 1) * np.ones(8) if task == "binary" else rng.normal(size=(4, 8))
    scores = loadings @ np.array([effect - effect.mean() for effect in effects])
    return Rows(X, (scores + rng.gumbel(size=scores.shape)).argmax(0), task)
