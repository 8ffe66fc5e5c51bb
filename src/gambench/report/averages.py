"""What a model average did: the weight it gave each model, and how it scores beside them."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gambench.additive.plots.draw import plain
from gambench.additive.plots.scale import number_label
from gambench.benchmark.record import Results
from gambench.benchmark.run import DatasetInfo
from gambench.report.canvas import Panel
from gambench.report.effects import Spread, over_folds
from gambench.report.formats import csv_text
from gambench.report.style import Styles
from gambench.report.table import QUANTITIES, finished, measurements, ordered_models


def weights_csv(results: Results) -> str:
    lines = [
        [record.dataset, record.model, record.fold, member, weight]
        for record in results.records
        for member, weight in record.weights.items()
    ]
    return csv_text([["dataset", "model", "fold", "member", "weight"], *lines])


def average_panels(results: Results, dataset: DatasetInfo, styles: Styles) -> list[Panel]:
    """Two for each average: its weights, and each model's test loss less its own, fold by fold."""
    metric = "rmse" if dataset.task == "regression" else "log_loss"
    folds = {m.name: own for m in ordered_models(results) if (own := finished(results, dataset, m))}
    panels = []
    for average, records in folds.items():
        members = dict.fromkeys(member for record in records for member in record.weights)
        if not members:
            continue
        weights = {name: over_folds([r.weights.get(name, 0) for r in records]) for name in members}
        losses = {
            name: over_folds(measurements(own, metric) - measurements(records, metric))
            for name, own in folds.items()
            if name != average
        }
        charts = [
            (weights, f"Weights in {plain(styles[average].label, 24)}", "Weight"),
            (losses, "Each model alone", f"{QUANTITIES[metric].label} on test, less the average's"),
        ]
        shown = {name: style for name, style in styles.items() if name in weights | losses}
        left = 0.2 + 0.06 * max(len(plain(style.label, 24)) for style in shown.values())
        for values, title, unit in charts:
            draw = partial(_draw, values=values, styles=shown, title=title, unit=unit)
            panels.append(Panel(draw, 2.0, 0.19 * max(len(shown), 4), left, bottom=0.4, right=0.6))
    return panels


def _draw(ax: Axes, values: Mapping[str, Spread], styles: Styles, title: str, unit: str) -> None:
    ax.axvline(0, color="0.7", linewidth=0.6, zorder=0)
    for row, (name, style) in enumerate(styles.items()):
        if name in values:
            mean, sd = values[name]
            whisker = mean + sd * np.array([-1, 0, 1])
            ax.add_line(style.line(whisker, [row] * 3, linestyle="-", markevery=[1], markersize=4))
            text = number_label(float(f"{mean:.2g}"))
            ax.text(1.04, row, text, va="center", transform=ax.get_yaxis_transform(), gid=style.gid)
        if row % 2 == 0:
            ax.axhspan(row - 0.5, row + 0.5, color="0.955", linewidth=0, zorder=-1)
    ax.use_sticky_edges = False
    ax.autoscale_view()
    ax.set(ylim=(len(styles) - 0.5, -0.5), xlabel=unit)
    ax.set_yticks(range(len(styles)), [plain(style.label, 24) for style in styles.values()])
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda value, _: number_label(value))
    ax.set_title(title, y=1.0, pad=4)
