"""Shapes and pair heat maps on a Matplotlib `Axes`, for one model or for several at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from gambench.additive.plots.scale import Scale, number_labels, round_values
from gambench.core.safe_text import shorten

PAIR_COLOURS = colormaps["RdBu_r"].with_extremes(bad="#d4d4d4")

_DENSITY_HEIGHT = 0.13
_LABEL_LENGTH = 19
_LEVEL_LETTERS, _LEVEL_DIGITS = 34, 42  # What fits along an axis without slanting.


@dataclass(frozen=True, eq=False)
class Curve:
    """A main effect at each cell of a scale, inside a band `mean ± band`.

    `gid` names its artists, which lets an SVG viewer hide them.
    """

    mean: np.ndarray
    band: np.ndarray | None = None
    colour: str = "C0"
    dashed: bool = False
    gid: str | None = None


def plain(text: str, most: int = 40) -> str:
    """A user's text as a label that Matplotlib will not read as mathematics."""
    return shorten(text, most).replace("$", r"\$")


def draw_shape(ax: Axes, scale: Scale, curves: Sequence[Curve]) -> None:
    """Curves over a strip of the data's density, whose height goes by the square root.

    Categories and the missing value are dots, side by side, with the band as a whisker.
    """
    # Artists are added directly: `plot` and `fill_between` cost ten times as much.
    ax.add_artist(Line2D([0, len(scale)], [0, 0], color="0.7", linewidth=0.5, zorder=0.5))
    _draw_density(ax, scale)
    room = (len(scale) - scale.n_ordered - len(scale.blank)) / max(1, len(scale.marks))
    step = min(0.78 / max(1, len(curves)), 0.2) * room
    for number, curve in enumerate(curves):
        if scale.n_ordered:
            _draw_line(ax, scale.n_ordered, curve, len(curves))
        if len(scale.marks):
            _draw_dots(ax, scale, curve, (number - (len(curves) - 1) / 2) * step, len(curves))

    low, high = _limits(scale, curves)
    pad = 0.05 * (high - low)
    ax.set(
        xlim=(0, len(scale)), ylim=(low - pad - 1.3 * _DENSITY_HEIGHT * (high - low), high + pad)
    )
    levels = round_values(low - pad, high + pad)
    ax.set_yticks(levels, number_labels(levels))
    _label(ax.xaxis, scale)
    ax.set_xlabel(scale.note, fontsize="small", color="0.35", style="italic", labelpad=2)
    ax.set_title(plain(scale.column.name, 30), y=1.0, pad=4)
    ax.spines[["top", "right"]].set_visible(False)


def _draw_density(ax: Axes, scale: Scale) -> None:
    heights = _DENSITY_HEIGHT * np.sqrt(scale.weights.clip(0) / (scale.weights.max() or 1.0))
    if scale.n_ordered:
        x, y = np.arange(len(scale) + 1).repeat(2), np.pad(heights.repeat(2), 1)
    else:
        x = np.add.outer(scale.marks, [0.1, 0.1, 0.9, 0.9]).ravel()
        y = np.outer(heights, [0, 1, 1, 0]).ravel()
    transform = ax.get_xaxis_transform()
    ax.add_artist(Polygon(_corners(x, y), color="0.78", linewidth=0, transform=transform, zorder=0))
    # Faint rules keep apart the dots of neighbouring categories, or the missing value's.
    rules = scale.blank[len(scale.blank) // 2 :][:1] if scale.n_ordered else scale.marks[1:]
    y = np.tile([0, 1, np.nan], len(rules))
    ax.add_artist(
        Line2D(rules.repeat(3), y, color="0.88", linewidth=0.5, transform=transform, zorder=0)
    )


def _draw_line(ax: Axes, n_cells: int, curve: Curve, n_curves: int) -> None:
    x, mean = np.linspace(0, n_cells, n_cells), curve.mean[:n_cells]
    if curve.band is not None:
        band = curve.band[:n_cells]
        outline = np.vstack([_corners(x, mean + band), _corners(x, mean - band)[::-1]])
        alpha = max(0.1, 0.25 / np.sqrt(n_curves))
        ax.add_artist(Polygon(outline, color=curve.colour, alpha=alpha, lw=0, gid=curve.gid))
    style = (0, (3, 1)) if curve.dashed else "-"
    width = 1.4 if n_curves < 5 else 1.0
    points = _corners(x, mean).T
    ax.add_artist(Line2D(*points, color=curve.colour, lw=width, ls=style, gid=curve.gid))


def _draw_dots(ax: Axes, scale: Scale, curve: Curve, offset: float, n_curves: int) -> None:
    x, mean = scale.marks + 0.5 + offset, curve.mean[scale.marks]
    band = 0 * mean if curve.band is None else curve.band[scale.marks]
    crowd = n_curves * (6 if scale.n_ordered else len(scale.marks))
    size = float(np.clip(22 / np.sqrt(crowd), 2.0, 4.5))
    # One line holds the whiskers, parted by NaN, with a marker at the middle of each.
    y = np.column_stack([mean - band, mean, mean + band, np.nan * mean]).ravel()
    dots = Line2D(x.repeat(4), y, color=curve.colour, linewidth=size / 4, gid=curve.gid)
    dots.set(marker="o", markevery=(1, 4), markersize=size, markeredgewidth=size / 4)
    dots.set_markerfacecolor("white" if curve.dashed else curve.colour)
    ax.add_artist(dots)


def _corners(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The points of a line, less those inside a level stretch."""
    inside = np.zeros(len(y), dtype=bool)
    inside[1:-1] = (y[1:-1] == y[:-2]) & (y[1:-1] == y[2:])
    return np.column_stack([x, y])[~inside]


def _limits(scale: Scale, curves: Sequence[Curve]) -> tuple[float, float]:
    """Room for every curve where the rows are; in the tails, one that runs away is cut off."""
    means = np.array([curve.mean for curve in curves])
    bands = np.array([0 * c.mean if c.band is None else c.band for c in curves])
    shares = scale.weights / (scale.weights.sum() or 1.0)
    crowded = (shares.cumsum() > 0.02) & (shares[::-1].cumsum()[::-1] > 0.02)
    crowded[scale.marks] = shares[scale.marks] > (0 if scale.n_ordered else 0.002)
    usual = [np.quantile(means.min(axis=1), 0.3), np.quantile(means.max(axis=1), 0.7)]
    needed = np.concatenate([[0.0], usual, means[:, crowded].ravel()])
    slack = (0.25 if len(curves) > 1 else 1.0) * np.ptp(needed)
    low = min(0.0, max(needed.min() - slack, (means - bands).min()))
    high = max(0.0, min(needed.max() + slack, (means + bands).max()))
    return (low, high) if high - low > 1e-12 else (-1.0, 1.0)


def mask_pair(values: np.ndarray, counts: np.ndarray, scales: Sequence[Scale]) -> np.ndarray:
    """`values` with NaN where no training row is near; both arrays are from `table_at`."""
    near = counts > 0
    for side, scale in enumerate(scales):
        ordered = near.swapaxes(0, side)[: scale.n_ordered]
        for _ in range(scale.n_ordered // 30):
            ordered[1:] |= ordered[:-1]
            ordered[:-1] |= ordered[1:]
    for side, scale in enumerate(scales):
        near.swapaxes(0, side)[scale.blank] = False
    return np.where(near, values, np.nan)


def colour_limit(maps: Sequence[np.ndarray]) -> float:
    """Where the colours of these heat maps end: a few extreme cells do not wash out the rest."""
    sizes = np.abs(np.concatenate([values[~np.isnan(values)] for values in maps]))
    limit = np.quantile(sizes, 0.98, method="higher") or sizes.max() if len(sizes) else 0.0
    return float(f"{limit:.2g}") or 1.0


def draw_heat_map(ax: Axes, scales: Sequence[Scale], values: np.ndarray, limit: float) -> AxesImage:
    """A pair from `mask_pair`, with its first scale across. Red raises the score."""
    across, up = scales
    image = ax.imshow(
        values.T,
        cmap=PAIR_COLOURS,
        vmin=-limit,
        vmax=limit,
        origin="lower",
        extent=(0, len(across), 0, len(up)),
        aspect="auto",
        interpolation="none",
    )
    for axis, scale in ((ax.xaxis, across), (ax.yaxis, up)):
        _label(axis, scale)
        axis.set_label_text(plain(scale.column.name, 30) + f"\n({scale.note})" * bool(scale.note))
    return image


def tick_labels(scale: Scale) -> tuple[list[str], bool]:
    """A scale's labels at the length that fits, and whether they must slant when set across."""
    labels = list(scale.ticks.values())
    if scale.column.kind == "category":
        labels = [shorten(label, _LABEL_LENGTH) for label in labels]
    longest = max((len(label.partition("\n")[0]) for label in labels), default=0)
    return labels, longest * len(labels) > (_LEVEL_DIGITS if scale.n_ordered else _LEVEL_LETTERS)


def _label(axis: XAxis | YAxis, scale: Scale) -> None:
    labels, slanted = tick_labels(scale)
    style: dict[str, Any] = {"fontsize": "small"} if len(labels) > 8 else {}
    if slanted and isinstance(axis, XAxis):
        style |= {"rotation": 50, "ha": "right", "va": "center_baseline", "rotation_mode": "anchor"}
    axis.set_ticks(list(scale.ticks), labels, parse_math=False, **style)
