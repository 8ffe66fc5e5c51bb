"""Monotone constraints on GiveMeSomeCredit, beside a free model and monotone XGBoost.

Targets: the mean probability within 1% of the rate of default, and a log-loss no worse than
XGBoost's. FILE is TabArena's table as Parquet, with the columns `target` and `fold`.
"""

import argparse
from pathlib import Path

import pandas as pd
from measuring import save
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

from gambench import GridGAMClassifier
from gambench.core.stopwatch import Stopwatch

LATE = [
    "NumberOfTime30-59DaysPastDueNotWorse",
    "NumberOfTime60-89DaysPastDueNotWorse",
    "NumberOfTimes90DaysLate",
]
THREE = dict.fromkeys(LATE, 1)
OTHERS = {"RevolvingUtilizationOfUnsecuredLines": 1, "DebtRatio": 1, "age": -1, "MonthlyIncome": -1}


def fit_xgboost(X: pd.DataFrame, y: pd.Series, signs: dict[str, int]) -> XGBClassifier:
    """The best of three depths on a fifth of the training rows, which also stop it."""
    X, X_val, y, y_val = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    settings = {"n_estimators": 3000, "learning_rate": 0.05, "early_stopping_rounds": 50}
    fitted = (
        XGBClassifier(
            max_depth=depth, monotone_constraints=signs or None, n_jobs=1, **settings
        ).fit(X, y, eval_set=[(X_val, y_val)], verbose=False)
        for depth in (2, 4, 6)
    )
    return min(fitted, key=lambda model: model.best_score)


def fit_grid(X: pd.DataFrame, y: pd.Series, signs: dict[str, int]) -> GridGAMClassifier:
    return GridGAMClassifier(monotone_constraints=signs, n_jobs=1, random_state=0).fit(X, y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    X = pd.read_parquet(parser.parse_args().file)
    y, tested = X.pop("target").astype("category").cat.codes, X.pop("fold") == 0
    X[LATE] = X[LATE].mask(X[LATE] >= 96)  # 96 and 98 are codes, not counts.
    for signs in ({}, THREE, THREE | OTHERS):
        for name, fit in (("grid", fit_grid), ("xgboost", fit_xgboost)):
            watch = Stopwatch()
            model = fit(X[~tested], y[~tested], signs)
            row = {
                "model": name,
                "constraints": len(signs),
                "seconds": watch.seconds(one_core=True),
            }
            chance = model.predict_proba(X)[:, 1]
            row["log_loss"] = log_loss(y[tested], chance[tested])
            row["auc"] = roc_auc_score(y[tested], chance[tested])
            row |= {"mean_probability": chance[~tested].mean(), "rate": y[~tested].mean()}
            results = save("monotone", [row], ["model", "constraints"])
    print(results.round(4).to_string(index=False))


if __name__ == "__main__":
    main()
