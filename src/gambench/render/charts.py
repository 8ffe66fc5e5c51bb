"""The charts that several sections share, each as a `Panel`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from gambench.additive.plots.draw import Curve, draw_shape, plain, tick_labels
from gambench.additive.plots.scale import Scale, number_label
from gambench.render.figure import Panel
from gambench.render.style import ModelStyle

NUMBERS = FuncFormatter(lambda value, _: number_label(value))
_CHARACTER = 0.06  # Inches, at the size of a tick label.

Spread = tuple[np.ndarray, np.ndarray]
Whiskers = Mapping[str, Mapping[ModelStyle, Spread]]


def over_folds(values: ArrayLike) -> Spread:
    """Mean and standard deviation along the first axis. One fold has no spread to draw."""
    stacked = np.asarray(values)
    return stacked.mean(axis=0), stacked.std(axis=0, ddof=min(1, len(stacked) - 1))


def room_beside(labels: Iterable[str], most: int = 24) -> float:
    """The margin, in inches, for tick labels that are cut to `most` characters."""
    return 0.2 + _CHARACTER * max(len(plain(label, most)) for label in labels)


def room_below(scale: Scale) -> float:
    """The margin, in inches, for a scale that runs across."""
    labels, slanted = tick_labels(scale)
    longest = max(map(len, labels), default=0)
    two_lines = any("\n" in label for label in labels)
    room = 0.17 + 0.71 * _CHARACTER * longest if slanted else 0.24 + 0.1 * two_lines
    return room + 0.12 * bool(scale.note)


def shape_panel(
    scale: Scale, curves: Mapping[ModelStyle, Spread], unit: str, *, titled: bool = True
) -> Panel:
    """A main effect: each model's mean and standard deviation at the cells of `scale`.

    Without a title, it is larger, for a page that sets the title in full.
    """
    drawn = [
        Curve(mean, sd, style.colour, style.group == "GA2M", style.gid)
        for style, (mean, sd) in curves.items()
    ]
    draw = partial(_draw_shape, scale, drawn, unit, titled)
    if titled:
        return Panel(draw, 1.85, 1.35, left=0.52, bottom=room_below(scale))
    return Panel(draw, 2.3, 1.6, left=0.55, bottom=room_below(scale), right=0.2, top=0.08)


def _draw_shape(scale: Scale, curves: Sequence[Curve], unit: str, titled: bool, ax: Axes) -> None:
    draw_shape(ax, scale, curves)
    ax.title.set_visible(titled)
    ax.set_ylabel(plain(unit, 30), labelpad=1, fontsize=6.5)


def whisker_panel(rows: Whiskers, title: str, unit: str) -> Panel:
    """For each row's label, a dot and whiskers for each model's mean and standard deviation.

    Where no row has two models, the means are also printed.
    """
    most = max(map(len, rows.values()))
    width, right = (3.6, 0.12) if most > 1 else (2.0, 0.6)
    height = (0.16 + 0.015 * most) * max(len(rows), 4)
    draw = partial(_draw_whiskers, rows, title, unit, most > 1)
    return Panel(draw, width, height, left=room_beside(rows, 36), right=right)


def _draw_whiskers(rows: Whiskers, title: str, unit: str, side_by_side: bool, ax: Axes) -> None:
    styles = list(dict.fromkeys(style for row in rows.values() for style in row))
    step = min(0.2, 0.76 / len(styles)) if side_by_side else 0
    for y, row in enumerate(rows.values()):
        for style, (mean, sd) in row.items():
            height = y + step * (styles.index(style) - (len(styles) - 1) / 2)
            line = style.line([mean - sd, mean, mean + sd], [height] * 3, markevery=[1])
            ax.add_line(line).set(linestyle="-", linewidth=0.7)
            if not side_by_side:
                text, margin = number_label(float(f"{mean:.2g}")), ax.get_yaxis_transform()
                ax.text(1.04, y, text, va="center", transform=margin, gid=style.gid)
        if y % 2 == 0:
            ax.axhspan(y - 0.5, y + 0.5, color="0.955", linewidth=0, zorder=-1)
    ax.axvline(0, color="0.7", linewidth=0.6, zorder=0)
    ax.update_datalim([(0, 0)])
    ax.margins(0.03)
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel=unit, title=title)
    ax.set_yticks(range(len(rows)), [plain(label, 36) for label in rows], fontsize=7)
    ax.tick_params(axis="y", length=0)
    ticks = MaxNLocator(8 if side_by_side else 4, steps=[1, 2, 5, 10])
    ax.xaxis.set(major_locator=ticks, major_formatter=NUMBERS)
