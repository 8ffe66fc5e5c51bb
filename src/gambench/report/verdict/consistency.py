"""How alike explanations are: one model's from fold to fold, and two models' on one fold."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gambench.additive.explanation import Explanation
from gambench.additive.plots.draw import plain
from gambench.report.canvas import Panel, Sheet
from gambench.report.grid import Grid
from gambench.report.style import Styles
from gambench.report.verdict.measured import Measured
from gambench.report.verdict.pairs import ranked_pairs
from gambench.report.verdict.part import Part, footnotes, percent
from gambench.report.verdict.places import common_places

_LEADING_PAIRS = 3
_MEASURES = ["shape_gap", "importance_correlation", "shared_pairs"]
_GAP = (
    "The shape gap is the root mean square difference between two fits' main effects over the "
    "rows, as a share of their own size: 0% if they are the same, 141% if they are unrelated."
)
_OTHERS = (
    "The importance correlation is Spearman's, between main effects. Shared pairs is how many of "
    f"their {_LEADING_PAIRS} leading pairs two fits have in common, as a share."
)
_OVERLAP = (
    "Folds share most of their training rows, so fits to fresh data would differ more. A stable "
    "shape need not be a true one."
)


def consistency_parts(measured: Measured, styles: Styles) -> list[Part]:
    """Stability, then agreement."""
    columns = ["dataset", "model", "other", *_MEASURES]
    every = [line for d in measured.datasets for line in _comparisons(d.name, measured)]
    means = pd.DataFrame(every, columns=columns).groupby(columns[:3], sort=False).mean()
    means = means.reset_index()
    same = means["model"] == means["other"]
    parts = []
    if same.any():
        parts.append(_stability(means[same].drop(columns="other"), measured, styles))
    if not same.all():
        parts.append(_agreement(means[~same], measured, styles, drawn=same.any()))
    return parts


def _comparisons(dataset: str, measured: Measured) -> Iterator[tuple]:
    """A line for every two fits of one model, and for every two of one fold."""
    by_model = measured.explanations.get(dataset, {})
    fits = {
        (model.name, fold): fit
        for model in measured.models
        for fold, fit in by_model.get(model.name, {}).items()
    }
    if len(fits) < 2:
        return
    gaps = shape_gaps(list(fits.values()))
    mains = [
        {k[0]: size for k, size in f.importances.items() if len(k) == 1} for f in fits.values()
    ]
    correlations = pd.DataFrame(mains).fillna(0.0).T.corr("spearman").to_numpy()
    leading = [set(ranked_pairs(fit)[:_LEADING_PAIRS]) for fit in fits.values()]
    for (i, (model, fold)), (j, (other, other_fold)) in combinations(enumerate(fits), 2):
        if model == other or fold == other_fold:
            shared = math.nan
            if leading[i] and leading[j]:
                shared = len(leading[i] & leading[j]) / max(len(leading[i]), len(leading[j]))
            yield dataset, model, other, gaps[i, j], correlations[i, j], shared


def shape_gaps(fits: Sequence[Explanation]) -> np.ndarray:
    """`(n_fits, n_fits)`; NaN for a fit that is kept without its tables."""
    products = np.zeros((len(fits), len(fits)))
    for key in dict.fromkeys(key for fit in fits for key in fit.terms if len(key) == 1):
        places = common_places(fits, key[0])
        shapes = np.array([fit.scores(key, [places]) for fit in fits])
        weighted = (shapes * np.sqrt(places.weights)[:, None]).reshape(len(fits), -1)
        products += weighted @ weighted.T
    squares = np.where([bool(fit.terms) for fit in fits], products.diagonal(), np.nan)
    sizes = np.add.outer(squares, squares)
    return np.sqrt(2 * (sizes - 2 * products).clip(0) / np.where(sizes == 0, 1, sizes))


def _stability(lines: pd.DataFrame, measured: Measured, styles: Styles) -> Part:
    datasets = [d for d in measured.datasets if d.name in set(lines["dataset"])]
    models = [m.name for m in measured.models if m.name in set(lines["model"])]
    gaps = lines.pivot(index="model", columns="dataset", values="shape_gap")
    gaps = gaps.loc[models, [dataset.name for dataset in datasets]]
    means = lines.groupby("model")[_MEASURES].mean()
    rows = [
        [
            styles[name].label,
            styles[name].group,
            *map(percent, gaps.loc[name]),
            *_cells(means.loc[name]),
        ]
        for name in models
    ]
    header = ["Model", "Group", *(dataset.label for dataset in datasets), "Mean gap"]
    header += ["Importance correlation", "Shared pairs"]
    averaged = "Each is a mean over every two folds, and the last three also over data sets."
    notes = [_GAP, _OTHERS, averaged, _OVERLAP, *footnotes(styles[name] for name in models)]
    grid = Grid(f"Shape gap between folds: {measured.label}", header, rows, notes)
    sheets = _heat_sheets(
        "stability",
        "Shape gap between folds",
        gaps.rename(index=lambda n: styles[n].label, columns={d.name: d.label for d in datasets}),
        " ".join(
            [f"{measured.label}.", _GAP, _OVERLAP, *footnotes(styles[name] for name in models)]
        ),
        measured,
    )
    return Part("stability", "Stability across folds", [], [grid], lines.to_dict("records"), sheets)


def _agreement(lines: pd.DataFrame, measured: Measured, styles: Styles, drawn: bool) -> Part:
    models = [m.name for m in measured.models if m.name in {*lines["model"], *lines["other"]}]
    means = lines.groupby(["model", "other"], sort=False)[_MEASURES].mean()
    rows = [
        [styles[model].label, styles[other].label, *_cells(own)]
        for (model, other), own in means.sort_values("shape_gap", kind="stable").iterrows()
    ]
    header = ["Model", "Other model", "Shape gap", "Importance correlation", "Shared pairs"]
    averaged = (
        "Each is a mean over the folds and data sets that both models have. Where columns are "
        "correlated, models that predict alike can share out an effect differently."
    )
    notes = [_GAP, _OTHERS, averaged, *footnotes(styles[name] for name in models)]
    grid = Grid(f"Models from the most alike to the least: {measured.label}", header, rows, notes)
    gaps = means["shape_gap"].unstack(0).reindex(index=models[1:], columns=models[:-1])
    gaps = gaps.rename(index=lambda n: styles[n].label, columns=lambda n: styles[n].label)
    caption = " ".join(
        [f"{measured.label}.", _GAP, averaged, *footnotes(styles[name] for name in models)]
    )
    # A run of one fold is a trial, which should not wait for a figure.
    title = "Shape gap between models"
    sheets = _heat_sheets("agreement", title, gaps, caption, measured) if drawn else []
    records = lines.to_dict("records")
    return Part("agreement", "Agreement between models", [], [grid], records, sheets, long=True)


def _cells(means: pd.Series) -> list[str]:
    gap, correlation, shared = means
    return [percent(gap), "" if math.isnan(correlation) else f"{correlation:.2f}", percent(shared)]


def _heat_sheets(
    stem: str, title: str, gaps: pd.DataFrame, caption: str, measured: Measured
) -> list[Sheet]:
    if gaps.isna().all(axis=None):
        return []
    up, across = (0.058 * max(len(plain(name, 24)) for name in names) for names in gaps.axes)
    width, height = 0.42 * gaps.shape[1], 0.22 * gaps.shape[0]
    panel = Panel(partial(_draw, gaps), width, height, 0.25 + up, 0.15 + 0.6 * across, top=0.08)
    path = measured.results.root / "figures" / f"verdict_{stem}"
    return [Sheet(path, title, [panel], 1, [], caption)]


def _draw(gaps: pd.DataFrame, ax: Axes) -> None:
    values = gaps.to_numpy()
    ax.pcolormesh(values, cmap="rocket_r", vmin=0, vmax=1, edgecolors="white", lw=0.5)
    for (row, column), gap in np.ndenumerate(values):
        if not math.isnan(gap):
            colour = "white" if gap > 0.35 else "black"
            ax.text(column + 0.5, row + 0.5, f"{gap:.0%}", color=colour, ha="center", va="center")
    up, across = ([plain(name, 24) for name in names] for names in gaps.axes)
    ax.set_yticks(np.arange(len(up)) + 0.5, up)
    ax.set_xticks(np.arange(len(across)) + 0.5, across, rotation=35, ha="right")
    ax.invert_yaxis()
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
