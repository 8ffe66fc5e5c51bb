"""Where a column's values go along a plot axis, and a term's table read at those places."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.ticker import MaxNLocator

from gambench.additive.term import Axis, Term
from gambench.core.schema import Column

# Along each side of a heat map.
PAIR_CELLS = 96
# An axis is compressed if the middle 80% of the rows would get less than the first share of it,
# and then just enough to give them the second.
_CRAMPED_SHARE, _ROOMY_SHARE = 0.2, 0.45
_MARGIN = 0.02
_DENSITY_BARS = 50
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DATE_RANGE = (-6e10, 2.5e11)  # Seconds that stay within Python's years 1 to 9999.

Transform = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Scale:
    """A plot axis cut into equal cells; cell `i` spans positions `i` to `i + 1`.

    `values` has each cell's encoded value and `weights` its training rows. The first `n_ordered`
    cells form a continuous range, and each of the `marks` is a cell that stands alone: a category
    or the missing value. `blank` cells part the two. `note` tells a reader what was left out or
    bent.
    """

    column: Column
    values: np.ndarray
    weights: np.ndarray
    n_ordered: int
    marks: np.ndarray
    blank: np.ndarray
    ticks: dict[float, str]
    note: str = ""

    def __len__(self) -> int:
        return len(self.values)

    def slots(self, column: Column, axis: Axis) -> np.ndarray:
        """Each cell's slot on `axis`, whose model may number the categories in another way."""
        if column.kind != self.column.kind:
            return np.full(len(self), axis.n_slots)
        if column.categories == self.column.categories:
            return axis.slots(self.values)
        known = {category: code for code, category in enumerate(column.categories)}
        own, other = self.column.categories, column.other_code
        codes = [c if np.isnan(c) else known.get(own[int(c)], other) for c in self.values]
        return axis.slots(np.array(codes))

    def sorted_by(self, effect: np.ndarray) -> "Scale":
        """Categories from least `effect` to most, unless they are few or have their own order.

        The pool of rare categories and the missing value stay last.
        """
        names = self.column.categories[: -1 if self.column.pooled else None]
        numbered = all(any(character.isdigit() for character in name) for name in names)
        if len(names) < 5 or numbered or list(names) != sorted(names):
            return self
        order = np.where(self.values < len(names), effect, np.inf).argsort(kind="stable")
        labels = list(self.ticks.values())
        ticks = {at: labels[cell] for at, cell in zip(self.ticks, order, strict=True)}
        return replace(self, values=self.values[order], weights=self.weights[order], ticks=ticks)


def table_at(
    table: np.ndarray, term: Term, columns: Sequence[Column], scales: Sequence[Scale]
) -> np.ndarray:
    """A table of `term`, such as its scores, at every cell of one scale per axis.

    `(*n_slots, ...) -> (*n_cells, ...)`. `columns` are those of the term's model. A category
    that the model does not name reads as its pool of rare ones, or else 0.
    """
    for side, (axis, scale) in enumerate(zip(term.axes, scales, strict=True)):
        slots = scale.slots(columns[axis.column], axis)
        table = table.take(slots, axis=side, mode="clip")
        table.swapaxes(0, side)[slots == axis.n_slots] = 0
    return table


def make_scale(
    column: Column, axis: Axis, counts: np.ndarray, *, cells: int = 200, most_categories: int = 16
) -> Scale:
    """The scale for a column whose training rows fill the slots of `axis` with `counts`."""
    if axis.groups is not None:
        shared = counts[axis.groups] / np.bincount(axis.groups)[axis.groups]
        codes = np.sort(np.argsort(-shared, kind="stable")[:most_categories])
        labels = [column.categories[code] for code in codes]
        note = f"{len(codes)} commonest of {len(shared)} categories" * (len(codes) < len(shared))
        return _separate(column, codes, labels, shared[codes], counts[-1], note)
    assert axis.edges is not None
    if len(axis.edges) == 0:
        return _separate(column, np.zeros(1), ["any value"], counts[:1], counts[-1])
    if len(axis.edges) == 1:
        edge = axis.edges[0]
        text = _date_labels([edge], 1e6)[0] if column.kind == "date" else f"{edge:.6g}"
        sides = np.array([-np.inf, np.inf])
        return _separate(column, sides, [f"< {text}", f"≥ {text}"], counts[:2], counts[-1])
    return _continuous(column, axis.edges, counts, cells)


def _separate(
    column: Column,
    values: np.ndarray,
    labels: list[str],
    weights: np.ndarray,
    missing: float,
    note: str = "",
) -> Scale:
    if missing:
        values, weights = np.append(values, np.nan), np.append(weights, missing)
        labels = [*labels, "(missing)"]
    cells = np.arange(len(values))
    ticks = {cell + 0.5: label for cell, label in enumerate(labels)}
    return Scale(column, values.astype(np.float64), weights, 0, cells, cells[:0], ticks, note)


def _continuous(column: Column, edges: np.ndarray, counts: np.ndarray, cells: int) -> Scale:
    # A model does not keep its extreme values, so each open bin is as wide as its neighbour.
    bounds = np.concatenate([[2 * edges[0] - edges[1]], edges, [2 * edges[-1] - edges[-2]]])
    present = counts[:-1]
    compression = _compression(bounds, present)
    forward, back = compression or (np.asarray, np.asarray)
    placed = forward(bounds)
    margin = _MARGIN * (placed[-1] - placed[0])
    low, high = min(placed[0], placed[1] - margin), max(placed[-1], placed[-2] + margin)
    borders = np.linspace(low, high, cells + 1)
    values = back(borders[:-1] / 2 + borders[1:] / 2)

    running = np.interp(borders, placed, np.append(0, present.cumsum()))
    if len(present) > _DENSITY_BARS:
        bars = np.linspace(0, cells, _DENSITY_BARS + 1).round().astype(int)
        running = np.interp(np.arange(cells + 1), bars, running[bars])
    weights = np.diff(running)

    tick_values, labels = _ticks(column, back(borders), compressed=compression is not None)
    positions = (forward(np.array(tick_values)) - low) / (high - low) * cells
    ticks = dict(zip(positions.tolist(), labels, strict=True))
    marks = blank = np.zeros(0, dtype=np.intp)
    if counts[-1]:
        gap, width = max(1, cells // 25), cells // 14 * 2 + 1
        marks, blank = np.array([cells + gap + width // 2]), np.arange(cells, cells + gap)
        values = np.append(values, np.full(gap + width, np.nan))
        weights = np.concatenate([weights, np.zeros(gap), np.full(width, counts[-1] / width)])
        ticks = {at: label for at, label in ticks.items() if at < 0.9 * cells}
        ticks[marks[0] + 0.5] = "missing"
    note = "long tail compressed" if compression else ""
    return Scale(column, values, weights, cells, marks, blank, ticks, note)


def _compression(bounds: np.ndarray, counts: np.ndarray) -> tuple[Transform, Transform] | None:
    """A map that is straight near the median and logarithmic far from it, and its inverse."""

    def quantiles(weights: np.ndarray, shares: list[float]) -> np.ndarray:
        return np.interp(np.multiply(shares, weights.sum()), np.append(0, weights.cumsum()), bounds)

    if len(counts) < 8 or np.count_nonzero(counts) < 2:
        return None
    centre = quantiles(counts, [0.5])[0]
    # One value that most rows share, such as 0, says nothing about where the others lie.
    others = np.where(counts > counts.sum() / 2, 0, counts)
    bulk = np.sort([centre, *quantiles(others, [0.1, 0.9])])[[0, -1]]
    span = bounds[-1] - bounds[0]
    if bulk[1] - bulk[0] >= _CRAMPED_SHARE * span:
        return None
    knees = np.geomspace(span, (bulk[1] - bulk[0]) / 20, 64)[:, None]
    whole = np.diff(np.arcsinh((bounds[[0, -1]] - centre) / knees))
    roomy = np.diff(np.arcsinh((bulk - centre) / knees)) >= _ROOMY_SHARE * whole
    knee = knees[roomy.argmax() if roomy.any() else -1, 0]
    return lambda x: np.arcsinh((x - centre) / knee), lambda x: np.sinh(x) * knee + centre


def _ticks(column: Column, borders: np.ndarray, compressed: bool) -> tuple[list[float], list[str]]:
    """Round values between the first and last of the cells' `borders`, and their labels."""
    low, high = borders[0], borders[-1]
    # On a compressed axis, each of five stretches gives its roundest value.
    ends = np.clip(np.linspace(0.03, 0.97, 5)[:, None] + [-0.045, 0.045], 0, 1)
    stretches = borders[(ends * (len(borders) - 1)).astype(int)]
    if column.kind == "date":
        if compressed or high - low < 10:
            values = stretches[::2].mean(axis=1).tolist()
        else:
            days = AutoDateLocator(minticks=2, maxticks=5).tick_values(_moment(low), _moment(high))
            values = [num2date(day).timestamp() for day in days]
            values = [value for value in values if low <= value <= high] or [low / 2 + high / 2]
        return values, _date_labels(values, min(np.diff(values), default=high - low))
    if compressed:
        values = [_roundest(*stretch) for stretch in stretches]
    else:
        values = round_values(low, high)
    labels = number_labels(values)
    step = 2 if sum(map(len, labels)) > 32 else 1
    return values[::step], labels[::step]


def round_values(low: float, high: float) -> list[float]:
    """Three to seven evenly spaced ticks, whole numbers if there are enough of them."""
    locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=3)
    return [float(value) for value in locator.tick_values(low, high) if low <= value <= high]


def _roundest(low: float, high: float) -> float:
    if low <= 0 <= high or low >= high:
        return max(low, min(0.0, high))
    power = 10 ** np.ceil(np.log10(max(-low, high)))
    steps = power * np.outer(0.1 ** np.arange(17), [1, 0.5, 0.2]).ravel()
    multiples = np.ceil(low / steps) * steps
    return float(multiples[(multiples <= high).argmax()])


def number_labels(values: Sequence[float] | np.ndarray) -> list[str]:
    """Labels for one axis: if any is in thousands, all are."""
    large = max(map(abs, values), default=0) >= 1e4
    return [number_label(value, 1e3 if large else 1e4) for value in values]


def number_label(value: float, abbreviate_from: float = 1e4) -> str:
    """Short but exact for a round number: 20k, 1.5M, 0.004. Years stay whole."""
    if abbreviate_from <= abs(value) < 1e12:
        power = min(3, int(np.log10(abs(value) * (1 + 1e-12))) // 3)
        text = f"{value / 1000**power:.12g}{' kMG'[power]}"
    else:
        text = f"{value + 0.0:.12g}"
    return text.replace("-", "\N{MINUS SIGN}")


def _moment(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=float(np.clip(seconds, *_DATE_RANGE)))


def _date_labels(seconds: Sequence[float], step: float) -> list[str]:
    """As exact as the `step` between them needs. Times carry their date only when it changes."""
    day = 86_400
    styles = {365 * day: "%Y", 28 * day: "%Y-%m", day: "%Y-%m-%d", 60: "%H:%M"}
    style = next((style for least, style in styles.items() if step >= least), "%H:%M:%S")
    labels, previous = [], None
    for moment in map(_moment, seconds):
        dated = step < day and moment.date() != previous
        labels.append(moment.strftime(f"{style}\n%Y-%m-%d" if dated else style))
        previous = moment.date()
    return labels
