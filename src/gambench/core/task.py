"""What is predicted, and how scores turn into probabilities."""

from typing import Literal

import numpy as np

Task = Literal["regression", "binary", "multiclass"]


def probabilities(scores: np.ndarray) -> np.ndarray:
    """Log-odds `(n_rows,)` or class scores `(n_rows, n_classes)` -> `(n_rows, n_classes)`."""
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros_like(scores), scores])
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
