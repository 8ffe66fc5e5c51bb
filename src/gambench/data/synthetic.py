"""Tables drawn from a known function, for runs that need no download."""

import numpy as np
import pandas as pd

from gambench.task import Task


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
