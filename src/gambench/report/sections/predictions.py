"""A data set's fit times against its scores, and ROC, calibration or residual curves."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from gambench.additive.plots.draw import plain
from gambench.benchmark.curves import ERROR_SHARES, FALSE_POSITIVE_RATES, Curves
from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.summaries import Summaries
from gambench.render import METRICS, Figure, Metric, ModelStyle, Panel, Section
from gambench.render.charts import NUMBERS, Spread, over_folds, room_beside
from gambench.report.comparison import Comparison

Points = tuple[np.ndarray, np.ndarray]

_MOST_BINS = 10
_FEWEST_ROWS_IN_A_BIN = 20


def predictions_section(
    comparison: Comparison, dataset: DatasetInfo, summaries: Summaries
) -> Section:
    figures = [_speed(comparison, dataset)] if comparison.scores(dataset) else []
    if comparison.records(dataset):
        figures.append(_diagnostics(comparison, dataset, summaries))
    return Section("Speed and predictions", figures=figures)


def _speed(comparison: Comparison, dataset: DatasetInfo) -> Figure:
    times, scores = comparison.scores(dataset, "fit_seconds"), comparison.scores(dataset)
    points = {
        comparison.styles[model]: (fmean(times[model].values()), over_folds([*own.values()]))
        for model, own in scores.items()
    }
    draw = partial(_draw_speed, points, METRICS[dataset.metric])
    right = 0.2 + room_beside(style.label for style in points)
    panel = Panel(draw, 2.2, max(2.0, 0.12 * len(points)), right=right)
    caption = f"{comparison.describe_means(dataset, 'whiskers')}."
    if any(map(comparison.borrows, comparison.records(dataset).values())):
        caption += " Some times are from an earlier run."
    title = "speed and accuracy"
    return comparison.figure("speed", title, [panel], caption, list(scores), dataset=dataset)


def _draw_speed(
    points: Mapping[ModelStyle, tuple[float, Spread]], metric: Metric, ax: Axes
) -> None:
    seconds = np.array([max(time, 1e-3) for time, _ in points.values()])
    means, sds = np.array([spread for _, spread in points.values()]).T
    low, high = (means - sds).min(), (means + sds).max()
    pad = 0.06 * (high - low) or 0.01 * abs(high) or 1.0
    edge = seconds.max() * 2
    ax.set(xscale="log", xlim=(seconds.min() / 2, edge), ylim=(low - pad, high + pad))
    # Names stand in the margin, in order of score, where they cannot collide.
    heights = low - pad + (high - low + 2 * pad) * (means.argsort().argsort() + 0.5) / len(means)
    margin = edge * (4 * seconds.max() / seconds.min()) ** 0.1
    for style, time, mean, sd, height in zip(points, seconds, means, sds, heights, strict=True):
        leader = style.line([time, edge, margin], [mean, mean, height], linestyle="-", marker="")
        ax.add_artist(leader).set(linewidth=0.4, alpha=0.45, clip_on=False, zorder=1)
        whisker = [mean - sd, mean, mean + sd]
        ax.add_artist(style.line([time] * 3, whisker, linestyle="-", markevery=[1], markersize=4.5))
        label = " " + plain(style.label, 24)
        ax.text(margin, height, label, color=style.colour, va="center", gid=style.gid)
    few_decades = seconds.max() < 20 * seconds.min()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if few_decades else (1,)))
    ax.xaxis.set_minor_locator(NullLocator())
    _label(ax, f"Fit time against {metric.label}", "Fit time in seconds", f"Test {metric.heading}")


def _diagnostics(comparison: Comparison, dataset: DatasetInfo, summaries: Summaries) -> Figure:
    """ROC and calibration, or for regression two views of the residuals."""
    rates = ("False positive rate", "True positive rate")
    if dataset.task == "regression":
        predicted = f"Predicted {plain(dataset.target, 24)}"
        charts = [
            (binned_means, 0, "Residuals", predicted, "Mean of observed less predicted"),
            (error_shares, None, "Size of errors", "Absolute error", "Share of rows within it"),
        ]
    elif dataset.task == "binary":
        charts = [
            (roc, 1, "ROC", *rates),
            (binned_means, 1, "Calibration", "Predicted probability", "Observed share"),
        ]
    else:
        likeliest = "Probability of the likeliest class"
        charts = [
            (roc, 1, "ROC, each class against the rest", *rates),
            (binned_means, 1, "Calibration", likeliest, "Share predicted correctly"),
        ]
    records, panels = comparison.records(dataset), []
    for compute, slope, *labels in charts:
        curves = {
            comparison.styles[model]: compute([summaries[model, r.fold].curves for r in own])
            for model, own in records.items()
        }
        panels.append(Panel(partial(_draw_curves, curves, slope, labels)))
    caption = (
        f"{comparison.describe_means(dataset)}. "
        f"{'Residual' if dataset.task == 'regression' else 'Calibration'} points are means within "
        "up to ten bins of about equally many test rows."
    )
    return comparison.figure(
        "diagnostics", "test predictions", panels, caption, [*records], dataset=dataset, legend=True
    )


def _draw_curves(
    curves: Mapping[ModelStyle, Points], slope: int | None, labels: Sequence[str], ax: Axes
) -> None:
    """`slope` is that of the reference line through the origin, if there is one."""
    for style, (x, y) in curves.items():
        line = ax.add_line(style.line(x, y, markersize=2.2, linewidth=0.9))
        if len(x) > _MOST_BINS:
            line.set_marker("")
    ax.margins(0.03)
    if slope is not None:
        ends = np.array(ax.get_xlim())
        ax.add_artist(Line2D(ends, slope * ends, color="0.7", linewidth=0.6, zorder=0))
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    _label(ax, *labels)


def _label(ax: Axes, title: str, across: str, up: str) -> None:
    ax.yaxis.set(major_locator=MaxNLocator(6, steps=[1, 2, 5, 10]), major_formatter=NUMBERS)
    ax.xaxis.set_major_formatter(NUMBERS)
    ax.set(title=title, xlabel=across, ylabel=up)


def roc(folds: Sequence[Curves]) -> Points:
    """The mean over the folds that have a curve."""
    curves = [fold["roc"] for fold in folds if fold["roc"]]
    if not curves:
        return np.zeros(0), np.zeros(0)
    return np.append(0, FALSE_POSITIVE_RATES), np.append(0, np.mean(curves, axis=0))


def error_shares(folds: Sequence[Curves]) -> Points:
    """The absolute error within which each share of the rows lies, as a mean over folds."""
    return np.mean([fold["errors"] for fold in folds], axis=0), ERROR_SHARES


def binned_means(folds: Sequence[Curves]) -> Points:
    """Calibration, or mean residuals: the folds' bins, merged into a few of about equal size."""
    x, y, rows = (np.concatenate([fold[name] for fold in folds]) for name in ("x", "y", "rows"))
    if not len(rows):
        return x, y
    _, ties = np.unique(x, return_inverse=True)
    sizes = np.bincount(ties, rows)
    n_bins = np.clip(rows.sum() // _FEWEST_ROWS_IN_A_BIN, 2, _MOST_BINS)
    shares = (sizes.cumsum() - sizes / 2) / rows.sum()
    _, bins = np.unique(np.floor(shares * n_bins)[ties], return_inverse=True)
    sizes = np.bincount(bins, rows)
    return np.bincount(bins, x * rows) / sizes, np.bincount(bins, y * rows) / sizes
