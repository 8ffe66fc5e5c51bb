"""A few targets far from all others, such as a 999 that stands for "unknown".

Under squared error one of them outweighs the rest of the table. Fewer than `min_count` rows get no
category of their own, so a model could only bend its other rows towards them.
"""

import numpy as np
import pandas as pd

# In distances from the median to the most extreme of the other targets.
_REACH = 4.0


def outlier_limits(
    y: np.ndarray, repeats: np.ndarray | None, min_count: int, reach: float = _REACH
) -> tuple[float, float]:
    """Beyond these a value is an outlier. `repeats` says how many rows each stands for."""
    if repeats is not None:
        y = y.repeat(repeats.round().clip(1, min_count).astype(np.intp))
    n_ends = min(min_count - 1, len(y) // 10)
    ranks = [n_ends, len(y) // 2, len(y) - 1 - n_ends]
    low, middle, high = np.partition(y, ranks)[ranks].tolist()
    margin = reach * max(middle - low, high - middle)
    return low - margin, high + margin


def outlier_note(
    y: pd.Series, repeats: np.ndarray | None, min_count: int, row_name: str = "row"
) -> str:
    """Names the outliers by their labels in `y`; empty if there are none."""
    values = y.to_numpy(np.float64)
    low, high = outlier_limits(values, repeats, min_count)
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
