"""Across data sets: Friedman's test, and the critical-difference diagram."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gambench.additive.plots.draw import plain
from gambench.render import METRICS, Figure, ModelStyle, Panel, Section, Table, escape
from gambench.render.charts import room_beside
from gambench.report.comparison import Comparison
from gambench.report.significance import LEVEL, cliques, critical_difference, friedman

_FEWEST_DATASETS = 3
_LINE = 0.14  # Inches for a line of labels.
_BAR = 0.45  # Lines for a bar.


def ranks_section(comparison: Comparison) -> Section:
    """A test for each of the run's tables of scores."""
    leads = {table.name: f"{table.label}: " for table in comparison.run.tables}
    sentences, tables, figures = [], [], []
    for name, own in comparison.by_table().items():
        losses, lead = _losses(own), leads.get(name, "")
        if (block := _largest_complete_block(losses)) is None:
            finding = (
                f"No test, which takes two models with every fold of {_FEWEST_DATASETS} data sets."
            )
        else:
            left_out = [own.dataset_labels[d] for d in losses.index if d not in block.index]
            left_out += [own.styles[model].label for model in losses if model not in block]
            finding, table, figure = _test(comparison, name, lead, block, left_out)
            tables.append(table)
            figures.append(figure)
        sentences.append(lead + finding)
    return Section("Across data sets", sentences, tables, figures)


def _test(
    comparison: Comparison, name: str, lead: str, losses: pd.DataFrame, left_out: Sequence[str]
) -> tuple[str, Table, Figure]:
    by_dataset = losses.rank(axis="columns")
    statistic, p = friedman(by_dataset.to_numpy())
    ranks, (n_datasets, n_models) = by_dataset.mean().sort_values(kind="stable"), losses.shape
    difference = critical_difference(n_models, n_datasets)
    finding = f"Friedman's test on {n_models} models and {n_datasets} data sets gives p = {p:.2g}"
    # Nemenyi's test is a follow-up: it may part two models only after Friedman's has rejected.
    if p <= LEVEL:
        gap = difference
        finding += f". Average ranks more than {difference:.2f} apart differ significantly."
    else:
        gap = np.inf
        finding += ", so no model is shown to rank above another."
    if left_out:
        finding += f" Left out for want of scores: {', '.join(left_out)}."

    models = list(ranks.index)
    styles, rows = [comparison.styles[model] for model in models], []
    for style, rank in zip(styles, ranks, strict=True):
        above, below = (ranks > rank + gap).sum(), (ranks < rank - gap).sum()
        rows.append([style.label, style.group, f"{rank:.2f}", str(above), str(below)])
    header = ["Model", "Group", "Average rank", "Significantly above", "Significantly below"]
    notes = [
        finding,
        f"Rank 1 is the best mean score, and ties share ranks. The level is {LEVEL}.",
        "The last two columns count other models.",
        *comparison.footnotes(models),
    ]
    values = pd.DataFrame({"table": name, "model": models, "average_rank": ranks}).assign(
        datasets=n_datasets, friedman=statistic, p=p, critical_difference=difference
    )
    title = f"{lead}Ranks across data sets: {comparison.label}"
    table = Table(title, header, rows, notes, "verdict_ranks", values, n_labels=2, folded=True)

    stem = "verdict_ranks" + (name and f"_{escape.file_name(name)}")
    panel = _diagram(ranks.to_numpy(), styles, difference, gap)
    caption = f"{finding} A bar joins models that Nemenyi's test does not tell apart."
    return finding, table, comparison.figure(stem, f"{lead}Average ranks", [panel], caption, models)


def _losses(comparison: Comparison) -> pd.DataFrame:
    """Mean scores by data set and model, lower being better. A mean over fewer folds is NaN."""
    rows = {}
    for dataset in comparison.datasets:
        scores = pd.DataFrame(comparison.rival_scores(dataset))
        means = scores.mean()[scores.count() == scores.count().max()]
        # Means of equal scores in another order differ in the last digit, yet are a tie.
        losses = METRICS[dataset.metric].loss_sign * means
        rows[dataset.name] = {model: float(f"{loss:.12g}") for model, loss in losses.items()}
    models = [m for m in comparison.rivals if any(m in d.keys for d in comparison.datasets)]
    return pd.DataFrame(list(rows.values()), list(rows), models, dtype=float)


def _largest_complete_block(losses: pd.DataFrame) -> pd.DataFrame | None:
    """Leave out the emptiest data sets, then the models with a gap, keeping the most scores."""
    fullest = losses.count(axis="columns").sort_values(ascending=False, kind="stable").index
    sizes = range(len(losses), _FEWEST_DATASETS - 1, -1)
    blocks = (losses.loc[fullest[:size]].dropna(axis="columns") for size in sizes)
    return max((b for b in blocks if b.shape[1] > 1), key=lambda block: block.size, default=None)


def _diagram(
    ranks: np.ndarray, styles: Sequence[ModelStyle], difference: float, gap: float
) -> Panel:
    bars = cliques(ranks, gap)
    depth = _BAR * (len(bars) + 1) + (len(ranks) + 1) // 2
    room = 0.4 + room_beside(style.label for style in styles)
    draw = partial(_draw, ranks, styles, difference, bars, depth)
    return Panel(draw, 3.4, _LINE * depth, left=room, bottom=0.1, right=room, top=0.6)


def _draw(
    ranks: np.ndarray,
    styles: Sequence[ModelStyle],
    difference: float,
    bars: Sequence[tuple[int, int]],
    depth: float,
    ax: Axes,
) -> None:
    n = len(ranks)
    for place, (rank, style) in enumerate(zip(ranks, styles, strict=True)):
        left = place < n / 2
        y = _BAR * (len(bars) + 1) + 0.5 + min(place, n - 1 - place)
        edge, name = (1 - 0.02 * n if left else 1.02 * n), plain(style.label, 24)
        ax.plot([rank, rank, edge], [0, y, y], color=style.colour, linewidth=0.8, clip_on=False)
        text = f"{name}  {rank:.1f}" if left else f"{rank:.1f}  {name}"
        x = edge + (-0.01 if left else 0.01) * n
        ax.text(x, y, text, color=style.colour, ha="right" if left else "left", va="center")
    for level, (first, last) in enumerate(bars, 1):
        ends = ranks[[first, last]] + np.multiply([-0.005, 0.005], n)
        ax.plot(ends, [_BAR * level] * 2, color="0.1", linewidth=2, clip_on=False)
    ruler = [1, min(n, 1 + difference)]
    ax.plot(ruler, [-2.2] * 2, color="0.1", linewidth=0.8, marker="|", clip_on=False)
    beyond = ", longer than the axis" * (1 + difference > n)
    ax.text(1, -2.8, f"Critical difference {difference:.2f}{beyond}")
    ax.set(xlim=(1, n), ylim=(depth, 0), yticks=[], xticks=range(1, n + 1, -(-n // 20)))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
