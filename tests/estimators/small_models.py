"""Our estimators at sizes that fit in a fraction of a second, and a table for them."""

import numpy as np
import pandas as pd

import gambench

_PAPER = {"n_trees": 12, "depth": 2, "max_steps": 100, "batch_size": 128, "learning_rate": 0.05}
SETTINGS = {
    "grid": ("GridGAM", {}),
    "paper": ("NodeGAM", {"anneal_steps": 30, "warmup_steps": 0, **_PAPER}),
    "node": ("NODE", _PAPER),
    "nam": (
        "NAM",
        {"hidden_sizes": (16,), "n_members": 2, "max_steps": 100, "learning_rate": 0.05},
    ),
}
ADDITIVE = ["grid", "paper", "nam"]


def small(name, task="regression", **changes):
    family, settings = SETTINGS[name]
    kind = getattr(gambench, family + ("Regressor" if task == "regression" else "Classifier"))
    return kind(**{"random_state": 0, "n_jobs": 1, **settings, **changes})


def visits(n_rows=600, seed=0):
    """Every kind of column. The score depends on `dose`, `ward` and whether `lab` is known."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "dose": rng.normal(size=n_rows),
            "lab": np.where(rng.random(n_rows) < 0.3, np.nan, rng.normal(size=n_rows)),
            "ward": rng.choice(["a", "b", "c"], n_rows),
            "grade": pd.Categorical(rng.integers(1, 4, n_rows)),
            "smoker": rng.random(n_rows) < 0.5,
            "visits": pd.array(rng.integers(5, size=n_rows), dtype="Int64"),
            "seen": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(999, size=n_rows), "D"),
            "site": "north",
            "note": None,
            "ticket": [f"T{seed}-{row}" for row in range(n_rows)],
            "patient_id": np.arange(n_rows),
        }
    )
    return X, (
        X["dose"] + 2 * X["lab"].isna() + (X["ward"] == "b") + rng.normal(0, 0.2, n_rows)
    ).to_numpy()


def target(score, task):
    if task == "regression":
        return score
    labels = np.array(["low", "mid", "high"] if task == "multiclass" else ["low", "high"])
    return labels[np.digitize(score, [0.3, 1.6] if task == "multiclass" else [1.0])]


def scores(model, X):
    return model.decision_function(X) if hasattr(model, "classes_") else model.predict(X)
