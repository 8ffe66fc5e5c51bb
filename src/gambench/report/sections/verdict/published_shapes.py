"""Our main effects against a file of published ones.

The file is someone else's output, so the results folder keeps only the correlations and the figure.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from gambench.additive.explanation import Explanation
from gambench.additive.plots.draw import plain
from gambench.benchmark.record import Results
from gambench.benchmark.run import DatasetInfo
from gambench.core.cards import Strict, digest
from gambench.core.files import write_text
from gambench.errors import InputError
from gambench.render import Figure, ModelStyle, Panel, Section, Table
from gambench.render.drawing import write_figure
from gambench.report.comparison import Comparison
from gambench.report.effects import Fits
from gambench.report.published_rows import Number, find_name, read_rows

MATCHES_FILE, FIGURE = "published_shapes.json", "verdict_published_shapes"
_FEATURES_DRAWN = 4
_THEIRS = ModelStyle("Published", "#b8b8b8")
_NUMBER: TypeAdapter[float] = TypeAdapter(Number)


class PublishedPoint(Strict):
    """Without a `fold`, it stands beside each of ours."""

    dataset: str = ""
    model: str
    fold: NonNegativeInt | None = None
    feature: str
    x: str
    y: Number


class ShapeMatch(Strict):
    """`cell` identifies the fit. A flat shape has no `correlation`."""

    dataset: str
    model: str
    fold: int
    feature: str
    cell: str
    points: int
    correlation: float | None
    rms_difference: float


class _MatchesFile(Strict):
    format: Literal[1] = 1
    shapes: tuple[ShapeMatch, ...]


_Overlay = tuple[ShapeMatch, pd.DataFrame]  # With the curves `theirs` and `ours`, by x.


def store_shape_matches(comparison: Comparison, fits: Mapping[str, Fits], path: Path) -> None:
    """Replace the results folder's correlations and their figures by those with this file."""
    root, overlays = comparison.results.root, list(_overlays(comparison, fits, path))
    if not overlays:
        raise InputError(
            f"{path.name} has no model, feature and fold in common with the shapes of this run."
        )
    for dataset in comparison.datasets:
        if own := [(match, curves) for match, curves in overlays if match.dataset == dataset.name]:
            write_figure(_figure(comparison, dataset, fits[dataset.name], own), root)
    content = _MatchesFile(shapes=tuple(match for match, _ in overlays))
    write_text(root / MATCHES_FILE, content.model_dump_json(indent=1) + "\n")


def stored_shape_matches(comparison: Comparison) -> tuple[pd.DataFrame, list[Figure]]:
    """Those that still describe the run's fits, as rows, and the figures that show no others."""
    cells = _cells(comparison.results)
    matches = _read_matches(comparison.results.root / MATCHES_FILE)
    current = [m for m in matches if cells.get((m.dataset, m.model, m.fold)) == m.cell]
    outdated = [m for m in matches if cells.get((m.dataset, m.model, m.fold), m.cell) != m.cell]
    drawn = {match.dataset for match in matches} - {match.dataset for match in outdated}
    figures = [_figure(comparison, d, {}, []) for d in comparison.datasets if d.name in drawn]
    return _frame(current), figures


def published_shapes_section(
    comparison: Comparison, matches: pd.DataFrame, figures: Sequence[Figure]
) -> Section:
    notes = [
        "Pearson's correlation over the published points, rare or common, as a mean over folds. In "
        "brackets is the root mean square difference, in the score's units.",
        "Any two shapes of two points correlate perfectly, so read the difference there.",
    ]
    tables = []
    for dataset, values in matches.groupby("dataset", sort=False):
        models = [model for model in comparison.rivals if model in set(values["model"])]
        rows = [
            [
                feature,
                str(own["points"].iloc[0]),
                *(_summary(own[own["model"] == m]) for m in models),
            ]
            for feature, own in values.groupby("feature", sort=False)
        ]
        header = ["Feature", "Points", *(comparison.model_labels[model] for model in models)]
        label = comparison.dataset_labels[dataset]
        title = f"Shapes on {label} against the published ones: {comparison.label}"
        tables.append(Table(title, header, rows, notes, "verdict_shape_correlations", values))
    return Section("Published shapes", [], tables, figures)


def _read_matches(path: Path) -> tuple[ShapeMatch, ...]:
    try:
        return _MatchesFile.model_validate_json(path.read_bytes()).shapes if path.exists() else ()
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Delete it, or pass --shapes again.") from error


def _frame(matches: Sequence[ShapeMatch]) -> pd.DataFrame:
    frame = pd.DataFrame(map(dict, matches), columns=list(ShapeMatch.model_fields))
    return frame.drop(columns="cell").astype({"correlation": float})


def _summary(folds: pd.DataFrame) -> str:
    if folds.empty:
        return ""
    correlation, difference = folds[["correlation", "rms_difference"]].mean()
    return ("flat" if math.isnan(correlation) else f"{correlation:.4f}") + f" ({difference:.3g})"


def _cells(results: Results) -> dict[tuple[str, str, int], str]:
    return {(r.dataset, r.model, r.fold): digest([r.key, r.metrics]) for r in results.records}


def _overlays(comparison: Comparison, fits: Mapping[str, Fits], path: Path) -> Iterator[_Overlay]:
    curves = defaultdict(list)
    for where, point in read_rows(PublishedPoint, path):
        curves[point.dataset, point.model, point.fold, point.feature].append((where, point))
    unnamed = {feature for dataset, _, _, feature in curves if not dataset}
    implied, cells = _implied_dataset(unnamed, fits, path), _cells(comparison.results)
    for (name, label, only, feature), points in curves.items():
        dataset = find_name(name or implied, comparison.dataset_labels)
        model = find_name(label, comparison.model_labels)
        if dataset is None or model is None or model in comparison.truths:
            continue
        for fold, fit in fits.get(dataset, {}).get(model, {}).items():
            if only in (None, fold) and (feature,) in fit.terms and fit.n_outputs == 1:
                both = _both_curves(fit, feature, points)
                match = ShapeMatch(
                    dataset=dataset,
                    model=model,
                    fold=fold,
                    feature=feature,
                    cell=cells[dataset, model, fold],
                    points=len(both),
                    correlation=both.corr().iloc[0, 1] if both.nunique().min() > 1 else None,
                    rms_difference=math.sqrt(((both["ours"] - both["theirs"]) ** 2).mean()),
                )
                yield match, both


def _implied_dataset(features: set[str], fits: Mapping[str, Fits], path: Path) -> str:
    """The one that has the most of these features; empty if none has any."""
    shared = {}
    for name, by_model in fits.items():
        known = {c.name for folds in by_model.values() for e in folds.values() for c in e.columns}
        shared[name] = len(features & known)
    best = [name for name, count in shared.items() if count == max(shared.values()) > 0]
    if len(best) > 1:
        raise InputError(f"{path.name} suits {' and '.join(best)}. Add a column 'dataset'.")
    return best[0] if best else ""


def _both_curves(
    explanation: Explanation, feature: str, points: Sequence[tuple[str, PublishedPoint]]
) -> pd.DataFrame:
    kind = next(column.kind for column in explanation.columns if column.name == feature)
    theirs: dict[object, float] = {}
    for where, point in points:
        try:
            x = _NUMBER.validate_python(point.x) if kind == "number" else point.x
        except ValidationError as error:
            raise InputError(f"In {where}: x must be a number, not {point.x!r}.") from error
        if theirs.setdefault(x, point.y) != point.y:
            raise InputError(f"In {where}: this x already has another y. Add a column 'fold'.")
    ours = explanation.at((feature,), list(theirs))[:, 0]
    return pd.DataFrame({"theirs": theirs.values(), "ours": ours}, list(theirs))


def _figure(
    comparison: Comparison, dataset: DatasetInfo, fits: Fits, overlays: Sequence[_Overlay]
) -> Figure:
    sizes: dict[str, float] = defaultdict(float)
    groups = defaultdict(list)
    for match, curves in overlays:
        sizes[match.feature] += fits[match.model][match.fold].importances[match.feature,]
        groups[match.model, match.feature].append((match, curves))
    features = sorted(sizes, key=lambda feature: -sizes[feature])[:_FEATURES_DRAWN]
    models = [m for m in comparison.rivals if any((m, feature) in groups for feature in features)]
    unit = f"Effect on {dataset.target}" if dataset.task == "regression" else "Log-odds"
    panels = [
        Panel(partial(_draw, groups[m, feature], comparison.styles[m], unit), 1.55, 1.1, 0.5, 0.3)
        for m in models
        for feature in features
    ]
    caption = (
        "The most important features, as means over the folds that both sides have. r is the mean "
        "of those folds' correlations."
    )
    title = "our shapes and the published ones"
    figure = comparison.figure(FIGURE, title, panels, caption, models, dataset=dataset, legend=True)
    return replace(figure, n_columns=len(features), legend=[_THEIRS, *figure.legend])


def _draw(folds: Sequence[_Overlay], style: ModelStyle, unit: str, ax: Axes) -> None:
    if not folds:
        ax.set_axis_off()
        return
    matches, curves = zip(*folds, strict=True)
    mean = pd.concat(curves).groupby(level=0).mean()
    x = mean.index.to_numpy()
    if x.dtype.kind != "f":
        x = np.arange(len(mean))
        ax.set_xticks(x[:: -(-len(x) // 5)], [plain(v, 7) for v in mean.index[:: -(-len(x) // 5)]])
    dots = 2 * (len(x) <= 24)
    ax.add_line(_THEIRS.line(x, mean["theirs"], linewidth=3, markersize=2.2 * dots))
    ax.add_line(style.line(x, mean["ours"], linewidth=0.9, markersize=dots))
    ax.autoscale_view()
    correlation = _summary(_frame(matches)).split()[0]
    ax.set_title(f"{plain(matches[0].feature, 16)}, r = {correlation}")
    ax.set_ylabel(plain(unit, 22), labelpad=1)
