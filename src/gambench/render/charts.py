"""The charts that several sections share, each as a `Panel`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from gambench.additive.plots.draw import Curve, draw_heat_map, draw_shape, plain, tick_labels
from gambench.additive.plots.scale import Scale, number_label
from gambench.render.figure import Panel
from gambench.render.style import ModelStyle
from gambench.render.terms import PairView, ShapeView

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


def output_panel(shape: ShapeView, output: int, *, titled: bool = True) -> Panel:
    """The `shape_panel` of one class of a shape, or of its only output."""
    curves = {style: (mean[:, output], sd[:, output]) for style, (mean, sd) in shape.curves.items()}
    return shape_panel(shape.scale, curves, shape.units[output], titled=titled)


def _draw_shape(scale: Scale, curves: Sequence[Curve], unit: str, titled: bool, ax: Axes) -> None:
    draw_shape(ax, scale, curves)
    ax.title.set_visible(titled)
    ax.set_ylabel(plain(unit, 30), labelpad=1, fontsize=6.5)


def pair_panels(pair: PairView, styles: Sequence[ModelStyle]) -> Iterator[Panel]:
    """One map for each model, sharing the first one's labels and the last one's colour bar."""
    across, up = pair.scales
    left = room_beside(tick_labels(up)[0]) + (0.24 if up.note else 0.12)
    bottom = room_below(across) + 0.14
    for style in styles:
        first, last = style == styles[0], style == styles[-1]
        draw = partial(_draw_pair, pair, style, first, last)
        yield Panel(draw, 1.6, 1.4, left if first else 0.05, bottom, 0.72 if last else 0.12)


def _draw_pair(pair: PairView, style: ModelStyle, labelled: bool, with_bar: bool, ax: Axes) -> None:
    absent = np.full([len(scale) for scale in pair.scales], np.nan)
    image = draw_heat_map(ax, pair.scales, pair.maps.get(style, absent), pair.limit)
    ax.set_title(plain(style.label, 28))
    if style not in pair.maps:
        why = "Not kept" if style in pair.not_kept else "Not in this model"
        ax.text(0.5, 0.5, why, ha="center", transform=ax.transAxes)
    if not labelled:
        ax.set(yticks=[], ylabel="")
    if with_bar:
        beside, ticks = ax.inset_axes((1.04, 0, 0.05, 1)), [-pair.limit, 0, pair.limit]
        bar = ax.figure.colorbar(image, cax=beside, ticks=ticks, format=NUMBERS, extend="both")
        bar.set_label(plain(pair.unit, 30), labelpad=1, fontsize=6.5)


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
