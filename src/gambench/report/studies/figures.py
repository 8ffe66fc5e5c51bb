"""The studies' figures: scores by share of the labels, and each task's shapes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes

from gambench.additive.explanation import Explanation
from gambench.additive.plots.draw import Curve, draw_shape, plain, tick_labels
from gambench.additive.plots.scale import Scale, make_scale
from gambench.benchmark import record
from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.studies.outcomes import PRETRAINED, SHAPES, Shapes, arm_folder
from gambench.report import escape
from gambench.report.canvas import Panel, Sheet
from gambench.report.studies.scores import Findings, over_folds
from gambench.report.studies.tables import share_label
from gambench.report.style import Style, model_styles
from gambench.report.table import QUANTITIES, score_table

_MOST_SHAPES = 12


def sheets(findings: Findings) -> Iterator[Sheet]:
    if datasets := findings.datasets("self_supervision"):
        yield _curves(findings, datasets)
    for dataset in findings.datasets("multitask"):
        if folds := _read_shapes(findings, dataset):
            yield _shapes(findings, dataset, folds)


def _curves(findings: Findings, datasets: Sequence[DatasetInfo]) -> Sheet:
    styles = model_styles(score_table(findings.results).rows)
    if "node_gam" in styles:
        label = findings.name(PRETRAINED)
        styles[PRETRAINED] = replace(styles["node_gam"], label=label, colour="#000000", gid="")
    panels = []
    shown: dict[Style, np.ndarray] = {}
    for dataset in datasets:
        scores = findings.scores("self_supervision", dataset)
        shares = sorted({score.share for score in scores})
        values = {
            styles[method]: np.array(
                [over_folds(scores, dataset.metric, method=method, share=s) for s in shares]
            )
            for method in dict.fromkeys(score.method for score in scores)
        }
        shown |= values
        draw = partial(_draw_curves, dataset, shares, values)
        size = (3.6, 2.4) if len(datasets) == 1 else (1.85, 1.5)
        panels.append(Panel(draw, *size, left=0.55, bottom=0.4))
    return Sheet(
        findings.results.root / "figures" / "study_self_supervision",
        "Learning from a share of the labels",
        panels,
        4,
        list(shown),
        f"{findings.label}. Means over folds; whiskers are ± 1 standard deviation. The share "
        "includes the validation rows.",
    )


def _draw_curves(
    dataset: DatasetInfo, shares: Sequence[float], values: Mapping[Style, np.ndarray], ax: Axes
) -> None:
    """`values` are `(n_shares, n_folds)`."""
    for number, (style, folds) in enumerate(values.items()):
        # Side by side, so that whiskers do not hide each other.
        x, mean = np.log(shares) + 0.03 * (number - (len(values) - 1) / 2), folds.mean(axis=1)
        ax.add_line(style.line(x, mean))
        if folds.shape[1] > 1:
            sd = folds.std(axis=1, ddof=1)
            ax.vlines(x, mean - sd, mean + sd, color=style.colour, linewidth=0.6, alpha=0.6)
    ax.autoscale()
    ax.set_xticks(np.log(shares), [share_label(share) for share in shares])
    ax.set(xlabel="Share of the labels", ylabel=f"Test {QUANTITIES[dataset.metric].heading}")
    ax.set_title(plain(dataset.label), y=1.0, pad=4)


def _read_shapes(findings: Findings, dataset: DatasetInfo) -> list[Shapes]:
    """One for each fold, or none where the records were kept without them."""
    arm = next(a for a in findings.outcomes if (a.study, a.dataset) == ("multitask", dataset.name))
    root = findings.results.root
    paths = [arm_folder(root, arm.dataset, arm.name, fold) / SHAPES for fold in arm.folds]
    return [record.load(Shapes, path) for path in paths] if all(p.exists() for p in paths) else []


def _shapes(findings: Findings, dataset: DatasetInfo, folds: Sequence[Shapes]) -> Sheet:
    pooled = [Explanation.from_plain(fold.pooled) for fold in folds]
    models = {Style("Single-task", "GA2M", "#555555", "", ""): pooled}
    tasks = list(folds[0].by_task)
    for task, colour in zip(
        tasks, sns.color_palette("colorblind", len(tasks)).as_hex(), strict=True
    ):
        own = [Explanation.from_plain(f.by_task[task]) for f in folds if task in f.by_task]
        models[Style(f"Multitask: {task}", "GAM", colour, "", "")] = own
    first, shared = pooled[0], list(models.values())[-1][0].terms
    unit = "Effect" if dataset.task == "regression" else "Log-odds"
    panels = []
    for key in sorted(shared, key=lambda key: -first.importances[key])[:_MOST_SHAPES]:
        term = first.terms[key]
        scale = make_scale(first.columns[term.columns[0]], term.axes[0], term.counts)
        curves = []
        for style, explanations in models.items():
            by_fold = np.array([own.scores(key, [scale])[:, -1] for own in explanations])
            band = by_fold.std(axis=0, ddof=1) if len(by_fold) > 1 else None
            curves.append(Curve(by_fold.mean(axis=0), band, style.colour, style.group == "GA2M"))
        bottom = 0.85 if tick_labels(scale)[1] else 0.4
        panels.append(Panel(partial(_draw_shapes, scale, curves, unit), 1.85, 1.35, 0.52, bottom))
    return Sheet(
        findings.results.root / "figures" / escape.file_name(dataset.name) / "study_multitask",
        f"{dataset.label}: single-task and multitask shapes",
        panels,
        3,
        list(models),
        f"{findings.label}. Means over folds; bands are ± 1 standard deviation. Each curve is "
        "centred on the rows that it scores. The grey strip is the density of all rows."
        + " The scores are those of the last class."
        * (dataset.task == "multiclass"),
    )


def _draw_shapes(scale: Scale, curves: Sequence[Curve], unit: str, ax: Axes) -> None:
    draw_shape(ax, scale, curves)
    ax.set_ylabel(unit, labelpad=1)
