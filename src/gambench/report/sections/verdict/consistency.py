"""How alike explanations are: one model's from fold to fold, and two models' on one fold."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from gambench.additive.explanation import Explanation
from gambench.additive.plots.draw import plain
from gambench.render import Figure, Panel, Section, Table
from gambench.render.charts import room_beside
from gambench.report.comparison import Comparison
from gambench.report.effects import Fits
from gambench.report.evaluation_points import common_points
from gambench.report.sections.verdict.wording import percent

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


def consistency_sections(comparison: Comparison, fits: Mapping[str, Fits]) -> Iterator[Section]:
    """Stability, then agreement, where there are fits to compare."""
    names = ["dataset", "model", "other"]
    rows = [(name, *row) for name, own in fits.items() for row in _compare(own, comparison.rivals)]
    every = pd.DataFrame(rows, columns=[*names, *_MEASURES])
    means = every.groupby(names, sort=False, as_index=False).mean()
    same = means["model"] == means["other"]
    if same.any():
        yield _stability(comparison, means[same].drop(columns="other"))
    if not same.all():
        # A run of one fold is a trial, which should not wait for a figure.
        yield _agreement(comparison, means[~same], with_figure=same.any())


def _compare(by_model: Fits, models: Sequence[str]) -> Iterator[tuple]:
    """A row for every two fits of one model, and for every two of one fold."""
    fits = {(m, fold): fit for m in models for fold, fit in by_model.get(m, {}).items()}
    if len(fits) < 2:
        return
    gaps = shape_gaps(list(fits.values()))
    mains = [
        {k[0]: size for k, size in f.importances.items() if len(k) == 1} for f in fits.values()
    ]
    correlations = pd.DataFrame(mains).fillna(0.0).T.corr("spearman").to_numpy()
    leading = [set(fit.ranked_pairs()[:_LEADING_PAIRS]) for fit in fits.values()]
    for (i, (model, fold)), (j, (other, other_fold)) in combinations(enumerate(fits), 2):
        if model == other or fold == other_fold:
            shared = math.nan
            if leading[i] and leading[j]:
                shared = len(leading[i] & leading[j]) / max(len(leading[i]), len(leading[j]))
            yield model, other, gaps[i, j], correlations[i, j], shared


def shape_gaps(fits: Sequence[Explanation]) -> np.ndarray:
    """`(n_fits, n_fits)`; NaN for a fit that is kept without its tables."""
    products = np.zeros((len(fits), len(fits)))
    for key in dict.fromkeys(key for fit in fits for key in fit.terms if len(key) == 1):
        points = common_points(fits, key[0])
        shapes = np.array([fit.scores(key, [points]) for fit in fits])
        weighted = (shapes * np.sqrt(points.weights)[:, None]).reshape(len(fits), -1)
        products += weighted @ weighted.T
    squares = np.where([bool(fit.terms) for fit in fits], products.diagonal(), np.nan)
    sizes = np.add.outer(squares, squares)
    return np.sqrt(2 * (sizes - 2 * products).clip(0) / np.where(sizes == 0, 1, sizes))


def _stability(comparison: Comparison, values: pd.DataFrame) -> Section:
    models = [model for model in comparison.rivals if model in set(values["model"])]
    gaps = values.pivot(index="model", columns="dataset", values="shape_gap")
    gaps = gaps.loc[models, values["dataset"].unique()].rename(columns=comparison.dataset_labels)
    means = values.groupby("model")[_MEASURES].mean()
    rows = [
        [style.label, style.group, *map(percent, gaps.loc[model]), *_entries(means.loc[model])]
        for model, style in comparison.styles.items()
        if model in models
    ]
    header = ["Model", "Group", *gaps, "Mean gap", "Importance correlation", "Shared pairs"]
    averaged = "Each is a mean over every two folds, and the last three also over data sets."
    notes = [_GAP, _OTHERS, averaged, _OVERLAP, *comparison.footnotes(models)]
    name, title = "verdict_stability", "Shape gap between folds"
    table = Table(f"{title}: {comparison.label}", header, rows, notes, name, values, n_labels=2)
    figures = _heat_map(comparison, name, title, gaps, f"{_GAP} {_OVERLAP}", models)
    return Section("Stability across folds", [], [table], figures)


def _agreement(comparison: Comparison, values: pd.DataFrame, with_figure: bool) -> Section:
    models = [m for m in comparison.rivals if m in {*values["model"], *values["other"]}]
    labels = {model: comparison.styles[model].label for model in models}
    means = values.groupby(["model", "other"], sort=False)[_MEASURES].mean()
    rows = [
        [labels[model], labels[other], *_entries(own)]
        for (model, other), own in means.sort_values("shape_gap", kind="stable").iterrows()
    ]
    header = ["Model", "Other model", "Shape gap", "Importance correlation", "Shared pairs"]
    averaged = (
        "Each is a mean over the folds and data sets that both models have. Where columns are "
        "correlated, models that predict alike can share out an effect differently."
    )
    notes = [_GAP, _OTHERS, averaged, *comparison.footnotes(models)]
    name = "verdict_agreement"
    title = f"Models from the most alike to the least: {comparison.label}"
    table = Table(title, header, rows, notes, name, values, n_labels=2, folded=True)
    gaps = means["shape_gap"].unstack(0).reindex(index=models[1:], columns=models[:-1])
    gaps, caption = gaps.rename(columns=labels), f"{_GAP} {averaged}"
    figures = _heat_map(comparison, name, "Shape gap between models", gaps, caption, models)
    return Section("Agreement between models", [], [table], figures if with_figure else [])


def _entries(means: pd.Series) -> list[str]:
    gap, correlation, shared = means
    return [percent(gap), "" if math.isnan(correlation) else f"{correlation:.2f}", percent(shared)]


def _heat_map(
    comparison: Comparison,
    name: str,
    title: str,
    gaps: pd.DataFrame,
    caption: str,
    models: Sequence[str],
) -> list[Figure]:
    """`gaps` has models' names down and labels across. There is no figure if all are missing."""
    if gaps.isna().all(axis=None):
        return []
    gaps = gaps.rename(index=lambda model: comparison.styles[model].label)
    n_down, n_across = gaps.shape
    left, bottom = room_beside(gaps.index), 0.6 * room_beside(gaps.columns)
    panel = Panel(partial(_draw, gaps), 0.42 * n_across, 0.22 * n_down, left, bottom, top=0.08)
    return [comparison.figure(name, title, [panel], caption, models)]


def _draw(gaps: pd.DataFrame, ax: Axes) -> None:
    gaps = gaps.rename(index=partial(plain, most=24), columns=partial(plain, most=24))
    look = {"cmap": "rocket_r", "vmin": 0, "vmax": 1, "linewidths": 0.5, "cbar": False}
    sns.heatmap(gaps, annot=True, fmt=".0%", xticklabels=True, yticklabels=True, ax=ax, **look)
    ax.set_xticklabels(gaps.columns, rotation=35, ha="right")
    ax.tick_params(length=0)
    ax.tick_params(axis="y", rotation=0)
    ax.set(xlabel="", ylabel="")
