"""The roundest number, or date, within each of many intervals."""

import numpy as np

_DATE_LIMIT = 1e12  # Seconds: some 30,000 years, well within what NumPy's calendar counts.
_MONTH_STEPS = np.array([120, 12, 6, 3, 1])[:, None]
_SECOND_STEPS = np.array([86_400, 43_200, 3_600, 600, 60])[:, None]


def roundest(
    low: np.ndarray, high: np.ndarray, dates: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """For each interval, its roundest value and a rank that is lower for rounder values.

    Of equally round values, the one nearest the middle is taken. `dates` are seconds since 1970:
    a new year is rounder than the first of a month, a midnight or a full hour.
    """
    if not len(low):
        return low, np.zeros(0, dtype=np.intp)
    middle = low / 2 + high / 2
    candidates = [_decimals(middle, low, high), middle[None]]
    if dates and np.abs(middle).max() < _DATE_LIMIT:
        candidates[:0] = [_month_starts(middle), np.round(middle / _SECOND_STEPS) * _SECOND_STEPS]
    ladder = np.concatenate(candidates)
    rank = ((low <= ladder) & (ladder <= high)).argmax(axis=0)
    return ladder[rank, np.arange(len(low))] + 0.0, rank


def _decimals(middle: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """`(n_steps, n_intervals)`: `middle` to the nearest ..., 100, 50, 10, 5, 1, 0.5, ..."""
    with np.errstate(all="ignore"):
        sizes = np.log10([max(-low.min(), high.max()), (high - low).min()]).clip(-300, 300)
        powers = np.arange(np.ceil(sizes[0]) + 1, np.floor(sizes[1]) - 1, -1).repeat(2)[:, None]
        leading = np.tile([5.0, 1.0], len(powers) // 2)[:, None]
        # Dividing by 10 gives the float that is written 0.3, and multiplying by 0.1 does not.
        times, over = leading * 10 ** powers.clip(min=0), 10 ** -powers.clip(max=0)
        return np.round(middle * (over / times)) * times / over


def _month_starts(middle: np.ndarray) -> np.ndarray:
    """`(n_steps, n_intervals)`: the nearest start of a decade, year, half, quarter and month."""
    months = middle.astype(np.int64).astype("M8[s]").astype("M8[M]").astype(np.int64)
    before, after = (
        ((months // _MONTH_STEPS + later) * _MONTH_STEPS).astype("M8[M]").astype("M8[s]")
        for later in (0, 1)
    )
    before, after = before.astype(np.float64), after.astype(np.float64)
    return np.where(middle - before <= after - middle, before, after)
