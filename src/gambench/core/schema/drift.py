"""Noticing that much of a column is unseen, missing or far out of range, compared with training."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from gambench.core.schema.column import Column
from gambench.errors import DriftWarning

# A fault is reported once it has this many rows, and this share of those that training would have
# had free of it, by this many standard errors.
FEWEST_ROWS, MUCH, ERRORS = 5, 0.2, 3


def strange_fault(column: Column) -> str:
    if column.kind != "category":
        return "far outside the training range"
    return "rare or not seen in training" if column.pooled else "not seen in training"


def drift_notes(columns: Sequence[Column], sample: Sequence[np.ndarray]) -> Iterator[str]:
    """A sentence for each fault of which a column of the encoded `sample` has much."""
    for column, values in zip(columns, sample, strict=True):
        usual, n_rows = column.usual, len(values)
        if n_rows < FEWEST_ROWS:
            return
        if column.kind == "category":
            strange = int(np.count_nonzero(values == column.other_code))
        elif usual.low is None or usual.high is None:
            strange = 0
        else:
            strange = int(np.count_nonzero((values < usual.low) | (values > usual.high)))
        for count, expected, fault in (
            (np.count_nonzero(np.isnan(values)), usual.missing, "missing"),
            (strange, usual.strange, strange_fault(column)),
        ):
            excess = count - n_rows * (expected + MUCH * (1 - expected))
            if (
                count >= FEWEST_ROWS
                and excess > ERRORS * (n_rows * expected * (1 - expected)) ** 0.5
            ):
                yield (
                    f"Column {column.name!r}: {count / n_rows:.0%} of the values are {fault}, "
                    f"where about {expected:.0%} would be usual. Check that it is written as in "
                    "training."
                )


def warn_of_drift(columns: Sequence[Column], sample: Sequence[np.ndarray]) -> None:
    for note in drift_notes(columns, sample):
        warnings.warn(DriftWarning(note), stacklevel=4)
