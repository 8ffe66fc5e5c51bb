"""Made-up patients whose true effects are known."""

import numpy as np
import pandas as pd

WARDS = {"a": -1.0, "b": 0.0, "c": 1.0}
QUICK = {"n_rounds": 3, "local_steps": 3, "hidden_sizes": (8,), "random_state": 0, "n_jobs": 1}


def cohort(n_rows, seed=0):
    """The table, each row's true score, and labels drawn with that score as their log-odds."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, n_rows),
            "dose": rng.normal(size=n_rows),
            "ward": rng.choice(list(WARDS), n_rows),
        }
    )
    score = (X["age"] - 50) / 20 + 1.5 * np.cos(2 * X["dose"]) + X["ward"].map(WARDS)
    score = score.to_numpy(dtype=float)
    return X, score, (rng.logistic(size=n_rows) < score).astype(int)
