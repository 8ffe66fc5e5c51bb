"""What a column's training values lead one to expect of new ones."""

from dataclasses import dataclass
from math import ceil, floor, isfinite, log10

import numpy as np

_SAMPLE_ROWS = 2048


@dataclass(frozen=True)
class Usual:
    """The shares of new rows that are expected to be `missing` and `strange`.

    A strange value is a category without a name, or a number outside `low` and `high`. Those are
    round numbers well beyond most training values, and so give none away.
    """

    missing: float = 1.0
    strange: float = 0.0
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        limits = [limit for limit in (self.low, self.high) if limit is not None]
        if not (0 <= self.missing <= 1 and 0 <= self.strange <= 1 and all(map(isfinite, limits))):
            raise ValueError("a column's usual shares must be from 0 to 1, and its limits finite")


def rounded_share(share: float) -> float:
    """Up to a whole percentage, so that 0 means none."""
    return min(ceil(100 * share), 100) / 100


def usual_numbers(values: np.ndarray, missing: float) -> Usual:
    """The limits lie as far beyond the middle 98% of the values as that is wide."""
    present = values[~np.isnan(values)][:: sample_step(len(values) // 8)]
    finite = present[np.isfinite(present)]
    if not len(finite):
        return Usual(rounded_share(missing))
    first, last = (float(end) for end in np.quantile(finite, [0.01, 0.99], method="nearest"))
    if first == last:
        first, last = float(finite.min()), float(finite.max())
    width = last - first or abs(last) or 1.0
    if not 1e-300 < width < 1e300:
        return Usual(rounded_share(missing))
    low, high = _round(first - width, width, down=True), _round(last + width, width, down=False)
    if first > 1e-300:
        # Amounts in a larger unit, such as thousands, crowd just above 0.
        low = max(low, _round(first / 4, first / 4, down=True))
    strange = np.mean((present < low) | (present > high)) * (1 - missing)
    return Usual(rounded_share(missing), rounded_share(strange), low, high)


def _round(value: float, size: float, down: bool) -> float:
    """To a multiple of the largest power of ten within `size`."""
    exponent = floor(log10(size))
    return float(f"{(floor if down else ceil)(value / 10.0**exponent)}e{exponent}")


def sample_step(n_rows: int) -> int:
    """Every so many rows tell enough. The step is odd, as rows often come in pairs."""
    return n_rows // _SAMPLE_ROWS | 1
