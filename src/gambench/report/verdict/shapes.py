"""Our main effects against a file of published ones.

The file is someone else's output, so the results folder keeps only the correlations and the figure.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
from gambench.report import escape
from gambench.report.canvas import FORMATS, Panel, Sheet
from gambench.report.grid import Grid
from gambench.report.style import Style, Styles
from gambench.report.verdict.measured import Measured
from gambench.report.verdict.part import Part, mean_of
from gambench.report.verdict.rows import Number, find, read_rows

KEPT, FIGURE = "published_shapes.json", "verdict_published_shapes"
_FEATURES_DRAWN = 4
_THEIRS = Style("Published", "GAM", "#b8b8b8", "", "")


class Point(Strict):
    """Without a `fold`, it stands beside each of ours."""

    dataset: str = ""
    model: str
    fold: NonNegativeInt | None = None
    feature: str
    x: str
    y: Number


class Likeness(Strict):
    """`cell` identifies the fit. A flat shape has no `correlation`."""

    dataset: str
    model: str
    fold: int
    feature: str
    cell: str
    points: int
    correlation: float | None
    rms_difference: float


class _Kept(Strict):
    format: Literal[1] = 1
    shapes: tuple[Likeness, ...]


@dataclass(frozen=True)
class _Overlay:
    """One fold's two curves, in columns `theirs` and `ours`, by x."""

    likeness: Likeness
    curves: pd.DataFrame


def compare_shapes(path: Path, measured: Measured, styles: Styles) -> None:
    """Replace the results folder's correlations and their figures."""
    root, overlays = measured.results.root, list(_overlays(path, measured))
    if not overlays:
        raise InputError(
            f"{path.name} has no model, feature and fold in common with the shapes of this run."
        )
    for old in root.glob(f"figures/*/{FIGURE}.*"):
        old.unlink()
    for dataset in measured.datasets:
        if own := [item for item in overlays if item.likeness.dataset == dataset.name]:
            _sheet(own, dataset, measured, styles).write()
    kept = _Kept(shapes=tuple(item.likeness for item in overlays))
    write_text(root / KEPT, kept.model_dump_json(indent=1) + "\n")


def kept_shapes(results: Results) -> list[Likeness]:
    """Those that still describe the run. A figure of fits since replaced is removed."""
    if not (path := results.root / KEPT).exists():
        return []
    try:
        kept = _Kept.model_validate_json(path.read_bytes()).shapes
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Delete it, or pass --shapes again.") from error
    cells = _cells(results)
    for dataset in {s.dataset for s in kept if cells.get(_place(s), s.cell) != s.cell}:
        for suffix in FORMATS:
            figure_path(results.root, dataset).with_suffix(f".{suffix}").unlink(missing_ok=True)
    return [item for item in kept if cells.get(_place(item)) == item.cell]


def figure_path(root: Path, dataset: str) -> Path:
    return root / "figures" / escape.file_name(dataset) / FIGURE


def shapes_part(shapes: Sequence[Likeness], measured: Measured) -> Part:
    grids = []
    for dataset in measured.datasets:
        groups = defaultdict(list)
        for item in shapes:
            if item.dataset == dataset.name:
                groups[item.feature, item.model].append(item)
        models = [m for m in measured.models if any(model == m.name for _, model in groups)]
        rows = [
            [feature, str(points), *(_summary(groups.get((feature, m.name), [])) for m in models)]
            for feature, points in {f: own[0].points for (f, _), own in groups.items()}.items()
        ]
        notes = [
            "Pearson's correlation over the published points, rare or common, as a mean over "
            "folds. In brackets is the root mean square difference, in the score's units.",
            "Any two shapes of two points correlate perfectly, so read the difference there.",
        ]
        title = f"Shapes on {dataset.label} against the published ones: {measured.label}"
        if rows:
            grids.append(
                Grid(title, ["Feature", "Points", *(m.label for m in models)], rows, notes)
            )
    lines = [item.model_dump(exclude={"cell"}) for item in shapes]
    return Part("shape_correlations", "Published shapes", [], grids, lines)


def _summary(folds: Sequence[Likeness]) -> str:
    if not folds:
        return ""
    correlation = mean_of([item.correlation for item in folds if item.correlation is not None])
    text = "flat" if math.isnan(correlation) else f"{correlation:.4f}"
    return f"{text} ({mean_of([item.rms_difference for item in folds]):.3g})"


def _place(item: Likeness) -> tuple[str, str, int]:
    return item.dataset, item.model, item.fold


def _cells(results: Results) -> dict[tuple[str, str, int], str]:
    return {(r.dataset, r.model, r.fold): digest([r.key, r.metrics]) for r in results.records}


def _overlays(path: Path, measured: Measured) -> Iterator[_Overlay]:
    curves = defaultdict(list)
    for where, point in read_rows(Point, path):
        curves[point.dataset, point.model, point.fold, point.feature].append((where, point))
    unnamed = {feature for dataset, _, _, feature in curves if not dataset}
    implied, cells = _implied_dataset(unnamed, measured, path), _cells(measured.results)
    for (name, label, only, feature), points in curves.items():
        dataset, model = find(name or implied, measured.datasets), find(label, measured.models)
        if dataset is None or model is None:
            continue
        for fold, own in measured.explanations.get(dataset.name, {}).get(model.name, {}).items():
            if only in (None, fold) and (feature,) in own.terms and own.n_outputs == 1:
                both = _both_curves(own, feature, points)
                likeness = Likeness(
                    dataset=dataset.name,
                    model=model.name,
                    fold=fold,
                    feature=feature,
                    cell=cells[dataset.name, model.name, fold],
                    points=len(both),
                    correlation=both.corr().iloc[0, 1] if both.nunique().min() > 1 else None,
                    rms_difference=math.sqrt(((both["ours"] - both["theirs"]) ** 2).mean()),
                )
                yield _Overlay(likeness, both)


def _implied_dataset(features: set[str], measured: Measured, path: Path) -> str:
    """The one that has the most of these features; empty if none has any."""
    shared = {}
    for name, by_model in measured.explanations.items():
        known = {c.name for folds in by_model.values() for e in folds.values() for c in e.columns}
        shared[name] = len(features & known)
    best = [name for name, count in shared.items() if count == max(shared.values()) > 0]
    if len(best) > 1:
        raise InputError(f"{path.name} suits {' and '.join(best)}. Add a column 'dataset'.")
    return best[0] if best else ""


def _both_curves(
    explanation: Explanation, feature: str, points: Sequence[tuple[str, Point]]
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


_NUMBER: TypeAdapter[float] = TypeAdapter(Number)


def _sheet(
    overlays: Sequence[_Overlay], dataset: DatasetInfo, measured: Measured, styles: Styles
) -> Sheet:
    sizes: dict[str, float] = defaultdict(float)
    groups = defaultdict(list)
    for item in overlays:
        model, feature = item.likeness.model, item.likeness.feature
        own = measured.explanations[dataset.name][model][item.likeness.fold]
        sizes[feature] += own.importances[feature,]
        groups[model, feature].append(item)
    features = sorted(sizes, key=lambda feature: -sizes[feature])[:_FEATURES_DRAWN]
    models = [m.name for m in measured.models if any((m.name, f) in groups for f in features)]
    unit = f"Effect on {dataset.target}" if dataset.task == "regression" else "Log-odds"
    panels = [
        Panel(
            partial(_draw, groups[model, feature], styles[model], unit),
            1.55,
            1.1,
            left=0.5,
            bottom=0.3,
        )
        for model in models
        for feature in features
    ]
    caption = (
        f"{measured.label}. The most important features, as means over the folds that both sides "
        "have. r is the mean of those folds' correlations."
    )
    path = figure_path(measured.results.root, dataset.name)
    legend = [_THEIRS, *(styles[model] for model in models)]
    title = f"{dataset.label}: our shapes and the published ones"
    return Sheet(path, title, panels, len(features), legend, caption)


def _draw(folds: Sequence[_Overlay], style: Style, unit: str, ax: Axes) -> None:
    if not folds:
        ax.set_axis_off()
        return
    mean = pd.concat([item.curves for item in folds]).groupby(level=0).mean()
    x = mean.index.to_numpy()
    if x.dtype.kind != "f":
        x = np.arange(len(mean))
        ax.set_xticks(x[:: -(-len(x) // 5)], [plain(v, 7) for v in mean.index[:: -(-len(x) // 5)]])
    dots = 2 * (len(x) <= 24)
    ax.add_line(_THEIRS.line(x, mean["theirs"], linewidth=3, markersize=2.2 * dots))
    ax.add_line(style.line(x, mean["ours"], linewidth=0.9, markersize=dots))
    ax.autoscale_view()
    correlation = _summary([item.likeness for item in folds]).split()[0]
    ax.set_title(f"{plain(folds[0].likeness.feature, 16)}, r = {correlation}", y=1.0, pad=4)
    ax.set_ylabel(plain(unit, 22), labelpad=1)
