"""Across data sets: Friedman's test, and the critical-difference diagram."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gambench.additive.plots.draw import plain
from gambench.benchmark.run import Table
from gambench.report import escape
from gambench.report.canvas import Panel, Sheet
from gambench.report.grid import Grid
from gambench.report.style import Style, Styles
from gambench.report.table import QUANTITIES, parts
from gambench.report.verdict.measured import Measured
from gambench.report.verdict.part import Part, footnotes
from gambench.report.verdict.statistics import LEVEL, cliques, critical_difference, friedman

_FEWEST_DATASETS = 3
_LINE = 0.14  # Inches for a line of labels.
_BAR = 0.45  # Lines for a bar.


def ranking_part(measured: Measured, styles: Styles) -> Part:
    run = measured.results.run
    whole = Table("", "", tuple(d.name for d in run.datasets), tuple(m.name for m in run.models))
    tables = [table for table in run.tables if table.name in parts(measured.results)]
    labels = {dataset.name: dataset.label for dataset in run.datasets}
    findings, grids, sheets = [], [], []
    lines: list[dict[str, object]] = []
    for table in tables or [whole]:
        losses, lead = _losses(table, measured), f"{table.label}: " * bool(table.label)
        if (block := _largest_complete_block(losses)) is None:
            findings.append(
                f"{lead}No test, which takes two models with every fold of {_FEWEST_DATASETS} "
                "data sets."
            )
            continue
        by_dataset = block.rank(axis="columns")
        statistic, p = friedman(by_dataset.to_numpy())
        ranks, (n_datasets, n_models) = by_dataset.mean().sort_values(kind="stable"), block.shape
        difference = critical_difference(n_models, n_datasets)
        # Nemenyi's test is a follow-up: it may part two models only after Friedman's has rejected.
        gap = difference if p <= LEVEL else np.inf
        finding = (
            f"Friedman's test on {n_models} models and {n_datasets} data sets gives p = {p:.2g}"
        )
        finding += (
            f". Average ranks more than {difference:.2f} apart differ significantly."
            if p <= LEVEL
            else ", so no model is shown to rank above another."
        )
        left_out = [labels[name] for name in losses.index if name not in block.index]
        left_out += [styles[name].label for name in losses if name not in block]
        if left_out:
            finding += f" Left out for want of scores: {', '.join(left_out)}."
        findings.append(lead + finding)

        rows = [
            [styles[name].label, styles[name].group, f"{rank:.2f}", str(above), str(below)]
            for name, rank in ranks.items()
            for above, below in [((ranks > rank + gap).sum(), (ranks < rank - gap).sum())]
        ]
        header = ["Model", "Group", "Average rank", "Significantly above", "Significantly below"]
        marks = footnotes(styles[name] for name in ranks.index)
        method = f"Rank 1 is the best mean score, and ties share ranks. The level is {LEVEL}."
        notes = [finding, method, "The last two columns count other models.", *marks]
        grids.append(Grid(f"{lead}Ranks across data sets: {measured.label}", header, rows, notes))
        test = {"friedman": statistic, "p": p, "critical_difference": difference}
        lines += [
            {"table": table.name, "model": name, "average_rank": rank, "datasets": n_datasets}
            | test
            for name, rank in ranks.items()
        ]
        stem = "verdict_ranks" + (table.name and f"_{escape.file_name(table.name)}")
        bars = "A bar joins models that Nemenyi's test does not tell apart."
        caption = " ".join([f"{measured.label}.", finding, bars, *marks])
        panel = _diagram(ranks.to_numpy(), [styles[name] for name in ranks.index], difference, gap)
        path = measured.results.root / "figures" / stem
        sheets.append(Sheet(path, f"{lead}Average ranks", [panel], 1, [], caption))
    return Part("ranks", "Across data sets", findings, grids, lines, sheets, long=True)


def _losses(table: Table, measured: Measured) -> pd.DataFrame:
    """Mean scores by data set and model, lower being better. A mean over fewer folds is NaN."""
    datasets = [dataset for dataset in measured.datasets if dataset.name in table.datasets]
    models = [model.name for model in measured.models if model.name in table.models]
    rows = []
    for dataset in datasets:
        scores = measured.main_scores(dataset)
        n_folds = max(map(len, scores.values()), default=0)
        sign = -1 if QUANTITIES[dataset.metric].higher_is_better else 1
        # Means of equal scores in another order differ in the last digit, yet are a tie.
        rows.append(
            {
                model.name: float(f"{sign * np.mean([*folds.values()]):.12g}")
                for model, folds in scores.items()
                if len(folds) == n_folds
            }
        )
    return pd.DataFrame(rows, [dataset.name for dataset in datasets], models, dtype=float)


def _largest_complete_block(losses: pd.DataFrame) -> pd.DataFrame | None:
    """Leave out the emptiest data sets, then the models with a gap, keeping the most scores."""
    fullest = losses.count(axis="columns").sort_values(ascending=False, kind="stable").index
    sizes = range(len(losses), _FEWEST_DATASETS - 1, -1)
    blocks = (losses.loc[fullest[:size]].dropna(axis="columns") for size in sizes)
    return max((b for b in blocks if b.shape[1] > 1), key=lambda block: block.size, default=None)


def _diagram(ranks: np.ndarray, styles: Sequence[Style], difference: float, gap: float) -> Panel:
    bars = cliques(ranks, gap)
    depth = _BAR * (len(bars) + 1) + (len(ranks) + 1) // 2
    room = 0.55 + 0.062 * max(len(plain(style.label, 24)) for style in styles)
    draw = partial(_draw, ranks, styles, difference, bars, depth)
    return Panel(draw, 3.4, _LINE * depth, left=room, bottom=0.1, right=room, top=0.6)


def _draw(
    ranks: np.ndarray,
    styles: Sequence[Style],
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
