"""On data drawn from a known function, how well each model recovers its shapes and pairs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gambench.additive.explanation import Explanation, Key
from gambench.additive.plots.draw import plain
from gambench.additive.plots.scale import Scale, make_scale
from gambench.benchmark.run import DatasetInfo
from gambench.render import Figure, ModelStyle, Panel, Section, Table
from gambench.render.charts import room_beside
from gambench.report.comparison import Comparison
from gambench.report.effects import Fits
from gambench.report.evaluation_points import slot_points
from gambench.report.sections.verdict.wording import percent

_MOST_FEATURES = 8
_NOTES = [
    "The truth is centred and purified over the training rows, as every model is. All figures are "
    "means over folds.",
    "Under each feature is the root mean square error of its shape over those rows, in the score's "
    "units. The shape error pools all features, as a share of the true effects' size: 0% is exact, "
    "and 100% no better than flat lines.",
    "Pairs found is the share of the n true pairs among a model's n leading ones. The pair error "
    "is like the shape error, over the true pairs. False pairs is the importance of all others.",
]
_COLUMNS = ["dataset", "model", "fold", "measure", "term", "value"]


def recovery_section(comparison: Comparison, every_fit: Mapping[str, Fits]) -> Section:
    sentences, tables, figures = [], [], []
    for dataset in comparison.datasets:
        by_model = every_fit.get(dataset.name, {})
        truth = next((by_model[name] for name in comparison.truths if name in by_model), {})
        known = {fold for fold, fit in truth.items() if fit.terms}
        fits = {
            model: scorable
            for model, folds in by_model.items()
            if model in comparison.rivals
            if (scorable := {k: fit for k, fit in folds.items() if fit.terms and k in known})
        }
        if not fits:
            continue
        rows = [
            [dataset.name, model, fold, measure, " & ".join(key), value]
            for model, folds in fits.items()
            for fold, fit in folds.items()
            for measure, key, value in recovery(fit, truth[fold])
        ]
        values = pd.DataFrame(rows, columns=_COLUMNS)
        errors = values[values["measure"] == "shape_error"].groupby("model")["value"].mean()
        best = min(fits, key=errors.get)
        sentences.append(
            f"{dataset.label}: the shapes of {comparison.styles[best].label} are nearest the "
            f"truth, with an error of {percent(errors[best])}."
        )
        fold = int(values["fold"].min())
        tables.append(_table(comparison, dataset, values, _features(truth[fold])))
        figures.append(_figure(comparison, dataset, fits, truth[fold], fold))
    return Section("Recovery of known effects", sentences, tables, figures)


def recovery(fit: Explanation, truth: Explanation) -> Iterator[tuple[str, Key, float]]:
    """Each measure's name, the term that it is of (none for the whole fit), and its value."""
    errors, sizes = {}, {}
    for key, term in truth.terms.items():
        shares = term.counts[..., None] / term.counts.sum()
        difference = fit.scores(key, slot_points(truth, term)) - term.scores
        errors[key] = (shares * difference**2).sum()
        sizes[key] = (shares * term.scores**2).sum()
        yield "rms_error", key, math.sqrt(errors[key])

    def pooled(n_columns: int) -> float:
        keys = [key for key in errors if len(key) == n_columns]
        error, size = (sum(squares[key] for key in keys) for squares in (errors, sizes))
        return math.sqrt(error / (size or math.nan))

    yield "shape_error", (), pooled(1)
    true, found = truth.ranked_pairs(), fit.ranked_pairs()
    if true:
        yield "pairs_found", (), len(set(true) & set(found[: len(true)])) / len(true)
        yield "pair_error", (), pooled(2)
    yield "false_pairs", (), float(sum(fit.importances[key] for key in found if key not in true))


def _features(truth: Explanation) -> list[str]:
    """The most important few, in the order of the data's columns."""
    names = [column.name for column in truth.columns]
    leading = sorted(names, key=lambda name: -truth.importances[name,])[:_MOST_FEATURES]
    return [name for name in names if name in leading]


def _table(
    comparison: Comparison, dataset: DatasetInfo, values: pd.DataFrame, features: Sequence[str]
) -> Table:
    means = values.groupby(["model", "measure", "term"])["value"].mean()
    shares = {"pairs_found": "Pairs found", "pair_error": "Pair error"}
    shares = shares if "pairs_found" in set(values["measure"]) else {}
    models, rows = values["model"].unique(), []
    for model in models:
        style, own = comparison.styles[model], means[model]
        of_shapes = [f"{own['rms_error', name]:.3f}" for name in features]
        of_pairs = [*(percent(own[name, ""]) for name in shares), f"{own['false_pairs', '']:.3f}"]
        if style.group == "GAM":
            of_pairs = [""] * len(of_pairs)
        error = percent(own["shape_error", ""])
        rows.append([style.label, style.group, error, *of_shapes, *of_pairs])
    header = ["Model", "Group", "Shape error", *features, *shares.values(), "False pairs"]
    title = f"Recovery on {dataset.label}: {comparison.label}"
    notes = [*_NOTES, *comparison.footnotes(models)]
    return Table(title, header, rows, notes, "verdict_recovery", values, n_labels=2)


def _figure(
    comparison: Comparison, dataset: DatasetInfo, fits: Fits, truth: Explanation, fold: int
) -> Figure:
    shown = {model: folds[fold] for model, folds in fits.items() if fold in folds}
    styles, features = [comparison.styles[model] for model in shown], _features(truth)
    height = max(float(np.ptp(truth.terms[name,].scores)) for name in features) or 1.0
    panels: list[Panel] = []
    for name in features:
        term = truth.terms[name,]
        scale = make_scale(truth.columns[term.columns[0]], term.axes[0], term.counts)
        curves = [fit.scores((name,), [scale])[:, 0] for fit in (truth, *shown.values())]
        draw = partial(_draw, scale, curves, styles, height, not panels)
        left = 0.04 if panels else room_beside(style.label for style in styles)
        panels.append(Panel(draw, 0.85, 0.46 * len(shown), left, bottom=0.3, right=0.08))
    caption = (
        f"Each model's main effects on fold {fold}, over the truth in grey. All have one scale, "
        f"on which rows are {height:.2g} apart."
    )
    name, title = "verdict_recovery", "recovered shapes"
    return comparison.figure(
        name, title, panels, caption, list(shown), dataset=dataset, n_columns=len(panels)
    )


def _draw(
    scale: Scale,
    curves: Sequence[np.ndarray],
    styles: Sequence[ModelStyle],
    height: float,
    labelled: bool,
    ax: Axes,
) -> None:
    true, *fitted = curves
    x, levels = np.arange(len(scale)) + 0.5, -height * np.arange(len(styles))
    n, marks = scale.n_ordered, scale.marks
    for level, curve, style in zip(levels, fitted, styles, strict=True):
        for y, colour, width in ((true + level, "0.8", 2.4), (curve + level, style.colour, 0.7)):
            ax.plot(x[:n], y[:n], color=colour, linewidth=width, solid_capstyle="butt")
            ax.plot(x[marks], y[marks], "o", color=colour, markersize=1 + 1.6 * width)
    ticks = list(scale.ticks.items())[:: -(-len(scale.ticks) // (3 if n else 6)) or 1]
    ax.set_xticks([at for at, _ in ticks], [plain(label, 6) for _, label in ticks])
    ax.set_yticks(levels, [plain(style.label, 24) * labelled for style in styles])
    ax.set(xlim=(0, len(scale)), ylim=(levels[-1] - 0.75 * height, 0.75 * height))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.set_title(plain(scale.column.name, 14))
