"""A few targets far from all others, such as a 999 that stands for "unknown".

Under squared error one of them outweighs the rest of the table. Fewer than five rows get no bin or
category of their own, so a model could only bend its other rows towards them.
"""

import numpy as np
import pandas as pd

_MOST_OUTLIERS = 4
# In distances from the median to the most extreme of the other targets.
_REACH = 4.0


def target_limits(y: np.ndarray, counts: np.ndarray | None = None) -> tuple[float, float]:
    """Beyond these a target is an outlier. `counts` says how many rows each stands for."""
    if counts is not None:
        y = y.repeat(counts.round().clip(1, _MOST_OUTLIERS + 1).astype(np.intp))
    n_ends = min(_MOST_OUTLIERS, len(y) // 10)
    ranks = [n_ends, len(y) // 2, len(y) - 1 - n_ends]
    low, middle, high = np.partition(y, ranks)[ranks].tolist()
    reach = _REACH * max(middle - low, high - middle)
    return low - reach, high + reach


def outlier_note(y: pd.Series, counts: np.ndarray | None, row_name: str = "row") -> str:
    """Names the outliers by their labels in `y`; empty if there are none."""
    values = y.to_numpy(np.float64)
    low, high = target_limits(values, counts)
    found = [
        f"{value:g} in {row_name} {row}"
        for row, value in y[(values < low) | (values > high)].items()
    ]
    if not found:
        return ""
    return (
        f"The target is {', '.join(found)}, far from all its other values. "
        "If that is an error or a code for no value, leave the row out."
    )
