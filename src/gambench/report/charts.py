"""Each chart of the report as a `Panel`, which serves the PNG, the PDF and the page alike."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gambench.additive.plots.draw import Curve, draw_heat_map, draw_shape, plain, tick_labels
from gambench.additive.plots.scale import Scale, number_label
from gambench.benchmark.record import Results
from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.summaries import Summaries
from gambench.report import diagnostics
from gambench.report.canvas import Panel
from gambench.report.effects import Effects, Importance, Pair, Shape, Spread, over_folds
from gambench.report.style import Styles
from gambench.report.table import QUANTITIES, measurements, ordered_models, scored

MOST_IMPORTANCES = 15
_CHARACTER = 0.056  # Inches, at the size of a tick label.
_NUMBERS = FuncFormatter(lambda value, _: number_label(value))


def shape_panel(shape: Shape, output: int, unit: str, styles: Styles, *, in_page: bool) -> Panel:
    """The page sets the title itself, in full, and has room for a wider chart."""
    curves = [
        Curve(mean[:, output], sd[:, output], style.colour, style.group == "GA2M", style.gid)
        for name, (mean, sd) in shape.curves.items()
        for style in [styles[name]]
    ]
    draw = partial(_draw_shape, scale=shape.scale, curves=curves, unit=unit, titled=not in_page)
    bottom = _room_below(shape.scale)
    if in_page:
        return Panel(draw, 2.3, 1.6, left=0.55, bottom=bottom, right=0.2, top=0.08)
    return Panel(draw, 1.85, 1.35, left=0.52, bottom=bottom)


def _draw_shape(ax: Axes, scale: Scale, curves: Sequence[Curve], unit: str, titled: bool) -> None:
    draw_shape(ax, scale, curves)
    ax.title.set_visible(titled)
    ax.set_ylabel(plain(unit, 30), labelpad=1, fontsize=6.5)


def _room_below(scale: Scale) -> float:
    labels, slanted = tick_labels(scale)
    longest = max(map(len, labels), default=0)
    two_lines = any("\n" in label for label in labels)
    room = 0.17 + 0.76 * _CHARACTER * longest if slanted else 0.24 + 0.1 * two_lines
    return room + 0.12 * bool(scale.note)


def pair_panels(pair: Pair, models: Sequence[str], unit: str, styles: Styles) -> list[Panel]:
    """One map for each model, sharing the first one's labels and the last one's colour bar."""
    across, up = pair.scales
    left = 0.32 + _CHARACTER * max(map(len, tick_labels(up)[0])) + 0.12 * bool(up.note)
    return [
        Panel(
            partial(
                _draw_pair,
                pair=pair,
                model=name,
                title=styles[name].label,
                labelled=name == models[0],
                unit=unit if name == models[-1] else None,
            ),
            1.6,
            1.4,
            left=left if name == models[0] else 0.05,
            bottom=_room_below(across) + 0.14,
            right=0.72 if name == models[-1] else 0.12,
        )
        for name in models
    ]


def _draw_pair(
    ax: Axes, pair: Pair, model: str, title: str, labelled: bool, unit: str | None
) -> None:
    absent = np.full([len(scale) for scale in pair.scales], np.nan)
    image = draw_heat_map(ax, pair.scales, pair.maps.get(model, absent), pair.limit)
    ax.set_title(plain(title, 28), y=1.0, pad=4)
    if model not in pair.maps:
        why = "Not kept" if model in pair.importance.by_model else "Not in this model"
        ax.text(0.5, 0.5, why, ha="center", transform=ax.transAxes)
    if not labelled:
        ax.set(yticks=[], ylabel="")
    if unit is not None:
        place = ax.inset_axes((1.04, 0, 0.05, 1))
        ticks = [-pair.limit, 0, pair.limit]
        bar = ax.figure.colorbar(image, cax=place, ticks=ticks, format=_NUMBERS, extend="both")
        bar.set_label(plain(unit, 30), labelpad=1, fontsize=6.5)


def importance_panel(effects: Effects, styles: Styles) -> Panel:
    shown = effects.importances[:MOST_IMPORTANCES]
    title = "Term importance"
    if len(shown) < len(effects.importances):
        title = f"The {len(shown)} most important of {len(effects.importances)} terms"
    draw = partial(
        _draw_importances, items=shown, styles={m: styles[m] for m in effects.models}, title=title
    )
    row = 0.15 + 0.015 * len(effects.models)
    left = 0.2 + 1.1 * _CHARACTER * max(len(plain(item.name, 36)) for item in shown)
    return Panel(draw, 3.6, row * max(len(shown), 3), left=left, bottom=0.4)


def _draw_importances(ax: Axes, items: Sequence[Importance], styles: Styles, title: str) -> None:
    rows = np.arange(len(items))
    step, largest = min(0.2, 0.76 / len(styles)), 0.0
    for number, (name, style) in enumerate(styles.items()):
        mean, sd = np.array([item.by_model.get(name, (np.nan, np.nan)) for item in items]).T
        y = rows + (number - (len(styles) - 1) / 2) * step
        x = np.column_stack([mean - sd, mean, mean + sd, np.nan * mean]).ravel()
        ax.add_artist(style.line(x, y.repeat(4), linestyle="-", linewidth=0.7, markevery=(1, 4)))
        largest = np.nanmax([largest, *x])
    for row in rows[::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="0.955", linewidth=0, zorder=0)
    ax.set(xlim=np.multiply([-0.015, 1.04], largest or 1.0), ylim=(len(items) - 0.5, -0.5))
    ax.set_yticks(rows, [plain(item.name, 36) for item in items], fontsize=7)
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_formatter(_NUMBERS)
    ax.set_xlabel("Mean absolute effect over the training rows")
    ax.set_title(title, y=1.0, pad=4)


def speed_panel(results: Results, dataset: DatasetInfo, styles: Styles) -> Panel | None:
    points = {}
    for model in ordered_models(results):
        records = scored(results, dataset, model)
        if len(scores := measurements(records, dataset.metric)):
            points[model.name] = (measurements(records, "fit_seconds").mean(), over_folds(scores))
    if not points:
        return None
    draw = partial(_draw_speed, points=points, metric=dataset.metric, styles=styles)
    right = 0.3 + 1.2 * _CHARACTER * max(len(plain(styles[name].label, 24)) for name in points)
    return Panel(draw, 2.2, max(2.0, 0.12 * len(points)), left=0.58, bottom=0.4, right=right)


def _draw_speed(
    ax: Axes, points: Mapping[str, tuple[float, Spread]], metric: str, styles: Styles
) -> None:
    quantity = QUANTITIES[metric]
    seconds = np.array([max(time, 1e-3) for time, _ in points.values()])
    means, sds = np.array([spread for _, spread in points.values()]).T
    low, high = (means - sds).min(), (means + sds).max()
    pad = 0.06 * (high - low) or 0.01 * abs(high) or 1.0
    ax.set_xscale("log")
    ax.set(xlim=(seconds.min() / 2, seconds.max() * 2), ylim=(low - pad, high + pad))
    # Names stand in the margin, in order of score, where they cannot collide.
    heights = low - pad + (high - low + 2 * pad) * (means.argsort().argsort() + 0.5) / len(means)
    edge = seconds.max() * 2
    margin = edge * (4 * seconds.max() / seconds.min()) ** 0.1
    for name, time, mean, sd, height in zip(points, seconds, means, sds, heights, strict=True):
        style = styles[name]
        leader = Line2D(
            [time, edge, margin], [mean, mean, height], color=style.colour, gid=style.gid
        )
        leader.set(linewidth=0.4, alpha=0.45, clip_on=False, zorder=1)
        ax.add_artist(leader)
        whisker = [mean - sd, mean, mean + sd]
        ax.add_artist(style.line([time] * 3, whisker, linestyle="-", markevery=[1], markersize=4.5))
        label = " " + plain(style.label, 24)
        ax.text(margin, height, label, color=style.colour, va="center", gid=style.gid)
    few_decades = seconds.max() < 20 * seconds.min()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if few_decades else (1,)))
    ax.xaxis.set_minor_locator(NullLocator())
    _finish(
        ax, f"Fit time against {quantity.label}", "Fit time in seconds", f"Test {quantity.heading}"
    )


def diagnostic_panels(
    results: Results, dataset: DatasetInfo, summaries: Summaries, styles: Styles
) -> list[Panel]:
    """ROC and calibration, or for regression two views of the residuals."""
    folds = {
        model.name: [summaries[record.model, record.fold].curves for record in records]
        for model in ordered_models(results)
        if (records := scored(results, dataset, model))
    }
    if not folds:
        return []
    rates = ("False positive rate", "True positive rate")
    roc, means, errors = diagnostics.roc, diagnostics.binned_means, diagnostics.error_shares
    if dataset.task == "regression":
        predicted = f"Predicted {plain(dataset.target, 24)}"
        charts = [
            (means, 0, "Residuals", predicted, "Mean of observed less predicted"),
            (errors, None, "Size of errors", "Absolute error", "Share of rows within it"),
        ]
    elif dataset.task == "binary":
        charts = [
            (roc, 1, "ROC", *rates),
            (means, 1, "Calibration", "Predicted probability", "Observed share"),
        ]
    else:
        likeliest = "Probability of the likeliest class"
        charts = [
            (roc, 1, "ROC, each class against the rest", *rates),
            (means, 1, "Calibration", likeliest, "Share predicted correctly"),
        ]
    panels = []
    for compute, slope, *labels in charts:
        curves = {name: compute(own) for name, own in folds.items()}
        draw = partial(_draw_curves, curves=curves, styles=styles, labels=labels, slope=slope)
        panels.append(Panel(draw, 2.4, 2.0, left=0.58, bottom=0.4))
    return panels


def _draw_curves(
    ax: Axes,
    curves: Mapping[str, diagnostics.Points],
    styles: Styles,
    labels: Sequence[str],
    slope: int | None,
) -> None:
    """`slope` is that of the reference line through the origin, if there is one."""
    for name, (x, y) in curves.items():
        dots = 2.2 if len(x) <= 10 else 0
        ax.add_line(
            styles[name].line(
                x, y, markersize=dots, linewidth=0.9, **({} if dots else {"marker": ""})
            )
        )
    ax.margins(0.03)
    ax.autoscale_view()
    if slope is not None:
        ends = np.array(ax.get_xlim())
        ax.add_artist(Line2D(ends, slope * ends, color="0.7", linewidth=0.6, zorder=0))
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    _finish(ax, *labels)


def _finish(ax: Axes, title: str, across: str, up: str) -> None:
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(_NUMBERS)
    ax.yaxis.set_major_formatter(_NUMBERS)
    ax.set(xlabel=across, ylabel=up)
    ax.set_title(title, y=1.0, pad=4)
