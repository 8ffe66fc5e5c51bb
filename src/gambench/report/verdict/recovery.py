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
from gambench.report import escape
from gambench.report.canvas import Panel, Sheet
from gambench.report.grid import Grid
from gambench.report.style import Style, Styles
from gambench.report.verdict.measured import Measured
from gambench.report.verdict.pairs import ranked_pairs
from gambench.report.verdict.part import Part, footnotes, percent
from gambench.report.verdict.places import own_places

_MOST_FEATURES = 8
_NOTES = [
    "The truth is centred and purified over the training rows, as every model is. All figures are "
    "means over folds.",
    "Under each feature is the root mean square error of its shape over those rows, in the score's "
    "units. The shape error pools all features, as a share of the true effects' size: 0% is exact, "
    "and 100% no better than flat lines.",
]
_PAIR_NOTES = [
    "Pairs found is the share of the n true pairs among a model's n leading ones. The pair error "
    "is like the shape error, over the true pairs. False pairs is the importance of all others."
]

Folds = Mapping[int, Explanation]


def recovery_part(measured: Measured, styles: Styles) -> Part:
    findings, grids, sheets = [], [], []
    lines: list[dict[str, object]] = []
    for dataset in measured.datasets:
        by_model = measured.explanations.get(dataset.name, {})
        truth = next((by_model[name] for name in measured.truths if name in by_model), {})
        fits = {
            model.name: folds
            for model in measured.models
            if (folds := _scorable(by_model.get(model.name, {}), truth))
        }
        if not fits:
            continue
        own = [
            {"dataset": dataset.name, "model": model, "fold": fold}
            | {"measure": measure, "term": " & ".join(key), "value": value}
            for model, folds in fits.items()
            for fold, fit in folds.items()
            for measure, key, value in recovery(fit, truth[fold])
        ]
        means = pd.DataFrame(own).groupby(["model", "measure", "term"])["value"].mean().to_dict()
        first = truth[next(iter(next(iter(fits.values()))))]
        features = _features(first)
        best = min(fits, key=lambda model: means[model, "shape_error", ""])
        findings.append(
            f"{dataset.label}: the shapes of {styles[best].label} are nearest the truth, with an "
            f"error of {percent(means[best, 'shape_error', ''])}."
        )
        title = f"Recovery on {dataset.label}: {measured.label}"
        grids.append(_grid(title, means, features, {name: styles[name] for name in fits}))
        sheets.append(_sheet(dataset, fits, truth, features, measured, styles))
        lines += own
    return Part("recovery", "Recovery of known effects", findings, grids, lines, sheets)


def recovery(fit: Explanation, truth: Explanation) -> Iterator[tuple[str, Key, float]]:
    """Each measure's name, the term that it is of (none for the whole fit), and its value."""
    errors, sizes = {}, {}
    for key, term in truth.terms.items():
        shares = term.counts[..., None] / term.counts.sum()
        errors[key] = (shares * (fit.scores(key, own_places(truth, term)) - term.scores) ** 2).sum()
        sizes[key] = (shares * term.scores**2).sum()
        yield "rms_error", key, math.sqrt(errors[key])

    def pooled(n_columns: int) -> float:
        keys = [key for key in errors if len(key) == n_columns]
        error, size = (sum(squares[key] for key in keys) for squares in (errors, sizes))
        return math.sqrt(error / (size or math.nan))

    yield "shape_error", (), pooled(1)
    true, found = ranked_pairs(truth), ranked_pairs(fit)
    if true:
        yield "pairs_found", (), len(set(true) & set(found[: len(true)])) / len(true)
        yield "pair_error", (), pooled(2)
    yield "false_pairs", (), float(sum(fit.importances[key] for key in found if key not in true))


def _scorable(folds: Folds, truth: Folds) -> Folds:
    return {k: fit for k, fit in folds.items() if fit.terms and k in truth and truth[k].terms}


def _features(truth: Explanation) -> list[str]:
    """The most important few, in the order of the data's columns."""
    names = [column.name for column in truth.columns]
    leading = sorted(names, key=lambda name: -truth.importances[name,])[:_MOST_FEATURES]
    return [name for name in names if name in leading]


def _grid(
    title: str, means: Mapping[tuple, float], features: Sequence[str], styles: Styles
) -> Grid:
    paired = any(measure == "pairs_found" for _, measure, _ in means)
    of_pairs = ["pairs_found", "pair_error"] * paired
    rows = [
        [style.label, style.group, percent(means[model, "shape_error", ""])]
        + [f"{means[model, 'rms_error', name]:.3f}" for name in features]
        + [percent(means[model, measure, ""]) * (style.group != "GAM") for measure in of_pairs]
        + [f"{means[model, 'false_pairs', '']:.3f}" * (style.group != "GAM")]
        for model, style in styles.items()
    ]
    header = ["Model", "Group", "Shape error", *features]
    header += [*["Pairs found", "Pair error"] * paired, "False pairs"]
    return Grid(title, header, rows, [*_NOTES, *_PAIR_NOTES, *footnotes(styles.values())])


def _sheet(
    dataset: DatasetInfo,
    fits: Mapping[str, Folds],
    truth: Folds,
    features: Sequence[str],
    measured: Measured,
    styles: Styles,
) -> Sheet:
    fold = min(min(folds) for folds in fits.values())
    shown = {styles[model]: folds[fold] for model, folds in fits.items() if fold in folds}
    true = truth[fold]
    height = max(float(np.ptp(true.terms[name,].scores)) for name in features) or 1.0
    panels: list[Panel] = []
    for name in features:
        term = true.terms[name,]
        scale = make_scale(true.columns[term.columns[0]], term.axes[0], term.counts)
        curves = [fit.scores((name,), [scale])[:, 0] for fit in (true, *shown.values())]
        draw = partial(_draw, scale, curves, list(shown), height, not panels)
        room = 0.2 + 0.058 * max(len(plain(style.label, 24)) for style in shown)
        panels.append(Panel(draw, 0.85, 0.46 * len(shown), 0.04 if panels else room, 0.3, 0.08))
    caption = (
        f"{measured.label}. Each model's main effects on fold {fold}, over the truth in grey. All "
        f"have one scale, on which rows are {height:.2g} apart. {' '.join(footnotes(shown))}"
    )
    path = measured.results.root / "figures" / escape.file_name(dataset.name) / "verdict_recovery"
    return Sheet(path, f"{dataset.label}: recovered shapes", panels, len(panels), [], caption)


def _draw(
    scale: Scale,
    curves: Sequence[np.ndarray],
    styles: Sequence[Style],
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
    ax.set_title(plain(scale.column.name, 14), y=1.0, pad=4)
