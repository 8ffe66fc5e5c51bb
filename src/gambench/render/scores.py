"""The metrics, and the one way in which a score is printed."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gambench.render.table import Entry


@dataclass(frozen=True)
class Metric:
    """`digits` counts significant digits; without it there are so many `decimals`."""

    label: str
    higher_is_better: bool
    digits: int | None = None
    decimals: int = 3

    @property
    def heading(self) -> str:
        return f"{self.label} {'↑' if self.higher_is_better else '↓'}"

    @property
    def loss_sign(self) -> int:
        """What to multiply a score by, so that lower is better."""
        return -1 if self.higher_is_better else 1


METRICS = {
    "auc": Metric("AUC", True),
    "log_loss": Metric("Log-loss", False),
    "calibration_error": Metric("Calibration error", False),
    "accuracy": Metric("Accuracy", True),
    "error": Metric("Error", False, decimals=4),
    "mse": Metric("MSE", False, 5),
    "rmse": Metric("RMSE", False, 4),
    "mae": Metric("MAE", False, 4),
    "r2": Metric("R²", True),
    "fit_seconds": Metric("Fit, s", False, 2),
    "peak_mb": Metric("Peak MB", False, 2),
}


def format_score(
    value: float, metric: str, *, like: float | None = None, signed: bool = False, extra: int = 0
) -> str:
    """A score with the digits that suit its metric, or nothing for NaN.

    Parameters
    ----------
    value : float
    metric : str
        A key of `METRICS`.
    like : float, optional
        Use the decimals of a score of this size, as for a column or for a difference of scores.
    signed : bool
        Whether to print a plus sign too.
    extra : int
        How many more digits to print.

    Examples
    --------
    >>> format_score(49.9137, "rmse"), format_score(0.2137, "rmse", like=49.9, signed=True)
    ('49.91', '+0.21')
    """
    if math.isnan(value):
        return ""
    sign, size = "+" if signed else "", abs(value if like is None else like)
    digits, decimals = METRICS[metric].digits, METRICS[metric].decimals
    if digits is not None and size > 0:
        if not 1e-4 <= size < 1e7:
            return f"{value:{sign}.{digits - 1 + extra}e}"
        magnitude = math.floor(math.log10(size))
        # Below 1 the leading zero counts as a digit, so that 0.712 is as long as an AUC.
        decimals = (max(2, digits - 1) if magnitude < 0 else digits) - 1 - magnitude
    return f"{value:{sign}.{max(0, decimals + extra)}f}"


def score_entry(
    folds: ArrayLike, metric: str, *, like: float | None = None, signed: bool = False
) -> Entry:
    """The mean ± the sample standard deviation of a score, for a table.

    Parameters
    ----------
    folds : array-like
        One value for each fold. A single one has no deviation, and a NaN leaves no score.
    metric, like, signed
        As for `format_score`.

    Examples
    --------
    >>> str(score_entry([0.91, 0.93], "auc"))
    '0.920 ± 0.014'
    """
    values = np.asarray(folds, dtype=float)
    if not len(values) or np.isnan(values).any():
        return Entry("no score" if len(values) else "", emphasis="faint")
    like = values.mean() if like is None else like
    spread = format_score(values.std(ddof=1), metric, like=like) if len(values) > 1 else ""
    return Entry(format_score(values.mean(), metric, like=like, signed=signed), spread)
