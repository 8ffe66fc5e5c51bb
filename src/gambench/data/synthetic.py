"""Tables drawn from a known function: for runs that need no download, and to score explanations."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtr

from gambench.core.task import Task

_KIND_EFFECTS = {"a": 0.0, "b": -0.8, "c": 0.6, "d": 0.0, "e": 1.2}
_KIND_SHARES = (0.35, 0.3, 0.2, 0.1, 0.05)


def known_shapes(task: Task, n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Four main effects, one pair, one useless column and some missing values; the target is y."""
    rng = np.random.default_rng(seed)
    wave, step, slope, noise = rng.uniform(-1, 1, (4, n_rows))
    colour = rng.integers(3, size=n_rows)
    score = np.sin(3 * wave) + (step > 0) + slope + 0.5 * (colour - 1) + 1.5 * wave * slope - 0.5
    if task == "regression":
        y = score + rng.normal(0, 0.3, n_rows)
    else:
        cuts = [0.0] if task == "binary" else [-1.5, 1.5]
        y = np.searchsorted(cuts, 2 * score + rng.logistic(size=n_rows))
    return pd.DataFrame(
        {
            "wave": wave,
            "step": step,
            "slope": slope,
            "colour": np.array(["blue", "green", "red"])[colour],
            "noise": np.where(rng.random(n_rows) < 0.1, np.nan, noise),
            "y": y,
        }
    )


def shapes_score(X: pd.DataFrame) -> np.ndarray:
    """Main effects alone. `shadow` and `unrelated` have none."""
    stepped, spiky = X["stepped"], X["spiky"]
    return np.asarray(
        np.sin(3 * X["smooth"])
        + (1.5 * (stepped > -0.41) - 1.0 * (stepped > 0.49))
        + (0.5 * spiky + 1.5 * (spiky == 0) - 1.5 * np.exp(-(((spiky - 0.6) / 0.05) ** 2)))
        + np.tanh(3 * X["cause"])
        + X["kind"].map(_KIND_EFFECTS).astype(float)
    )


def shapes_table(task: Task, n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Rows of `shapes_score`. `shadow` follows `cause`, and a tenth of `spiky` is exactly 0."""
    rng = np.random.default_rng(seed)
    smooth, stepped, spiky, unrelated = rng.uniform(-1, 1, (4, n_rows))
    cause, shadow = _correlated(rng, 0.9, n_rows)
    spiky[rng.random(n_rows) < 0.1] = 0
    numbers = {"smooth": smooth, "stepped": stepped, "spiky": spiky}
    numbers |= {"cause": cause, "shadow": shadow, "unrelated": unrelated}
    return _with_target(_columns(rng, numbers, steps=50), shapes_score, task, rng)


def pairs_score(X: pd.DataFrame) -> np.ndarray:
    """Three pairs: of correlated columns, with a category, and of columns without main effects."""
    high = X["stepped"] > 0.22
    return np.asarray(
        (np.sin(3 * X["smooth"]) + X["slope"] + 2 * X["smooth"] * X["slope"])
        + (high + X["kind"].map(_KIND_EFFECTS).astype(float) + 1.5 * (high & (X["kind"] == "b")))
        + 0.4 * np.sign(X["left"]) * np.sign(X["right"])
    )


def pairs_table(task: Task, n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Rows of `pairs_score`.

    The pairs are independent of one another. The true main effects are then also the best that a
    model without pairs can learn, so that such a model is scored fairly.
    """
    rng = np.random.default_rng(seed)
    smooth, slope = _correlated(rng, 0.5, n_rows)
    stepped, left, right, unrelated = rng.uniform(-1, 1, (4, n_rows))
    numbers = {"smooth": smooth, "slope": slope, "stepped": stepped}
    numbers |= {"left": left, "right": right, "unrelated": unrelated}
    return _with_target(_columns(rng, numbers, steps=20), pairs_score, task, rng)


def _correlated(rng: np.random.Generator, correlation: float, n_rows: int) -> np.ndarray:
    """Two columns, each uniform from -1 to 1, made from normals with this correlation."""
    first, other = rng.normal(size=(2, n_rows))
    return 2 * ndtr([first, correlation * first + np.sqrt(1 - correlation**2) * other]) - 1


def _columns(rng: np.random.Generator, numbers: dict[str, np.ndarray], steps: int) -> pd.DataFrame:
    # With so few distinct values each gets a bin of its own, and the truth's tables are exact.
    X = pd.DataFrame({name: np.round(steps * values) / steps for name, values in numbers.items()})
    return X.assign(kind=rng.choice(list(_KIND_EFFECTS), len(X), p=_KIND_SHARES))


def _with_target(
    X: pd.DataFrame,
    function: Callable[[pd.DataFrame], np.ndarray],
    task: Task,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The function is the mean of y, or the log-odds that it is 1."""
    if task == "regression":
        return X.assign(y=function(X) + rng.normal(size=len(X)))
    return X.assign(y=(function(X) + rng.logistic(size=len(X)) > 0).astype(int))
