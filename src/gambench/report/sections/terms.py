"""The terms of a data set's additive models: their importances, shapes and pairs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gambench.additive.plots.draw import draw_heat_map, plain, tick_labels
from gambench.additive.plots.scale import number_label
from gambench.benchmark.run import DatasetInfo
from gambench.core.schema import OTHER
from gambench.render import Figure, PairView, Panel, Section, ShapeView, Styles, Table
from gambench.render.charts import (
    NUMBERS,
    room_below,
    room_beside,
    shape_panel,
    whisker_panel,
)
from gambench.report.comparison import Comparison
from gambench.report.effects import Effects, Pair, Shape

_MOST_IMPORTANCES = 15
_SHAPES_IN_A_FIGURE = 12
_MOST_SHAPE_FIGURES = 3
_MOST_CLASS_FIGURES = 10
_PAIRS_IN_A_FIGURE = 4
IMPORTANCE_COLUMNS = ["dataset", "model", "term", "importance", "sd"]


def importances_section(comparison: Comparison, dataset: DatasetInfo, effects: Effects) -> Section:
    terms, styles = effects.importances, comparison.styles
    if not terms:
        return Section("Importances")
    leading = terms[:_MOST_IMPORTANCES]
    title = "Term importance"
    if len(leading) < len(terms):
        title = f"The {len(leading)} most important of {len(terms)} terms"
    rows = {t.name: {styles[m]: spread for m, spread in t.by_model.items()} for t in leading}
    panel = whisker_panel(rows, title, "Mean absolute effect over the training rows")
    caption = f"{comparison.describe_means(dataset, 'whiskers')}."
    figure = comparison.figure(
        "importances", "importances", [panel], caption, effects.models, dataset=dataset, legend=True
    )
    n_drawn = len(effects.shapes) + len(effects.pairs)
    sentence = "The list has the mean over models, and links to each term."
    if not n_drawn:
        sentence = "Shapes were not kept, as the data is not public."
    if n_drawn < len(terms):
        sentence += f" {n_drawn} of {len(terms)} are drawn; tables/importances.csv has them all."
    lines = [[dataset.name, m, t.name, *spread] for t in terms for m, spread in t.by_model.items()]
    table = Table(name="importances", values=pd.DataFrame(lines, columns=IMPORTANCE_COLUMNS))
    return Section("Importances", [sentence], [table], [figure], lists_terms=True)


def shapes_section(comparison: Comparison, dataset: DatasetInfo, effects: Effects) -> Section:
    shapes, units, styles = effects.shapes, effects.units, comparison.styles
    if not shapes:
        return Section("Shapes")
    caption = (
        f"{comparison.describe_means(dataset, 'bands and whiskers')}. Effects average 0 over the "
        "training rows. The grey strip is the density of those rows, on a square-root scale. Where "
        "rows are few, a curve may leave the frame."
    )
    if any(shape.scale.column.pooled for shape in shapes):
        caption += f" {OTHER} stands for the categories too rare to name."
    figure = partial(comparison.figure, dataset=dataset, legend=True)
    figures = []
    for name, output, start in _shape_figures(effects):
        shown = shapes[start : start + _SHAPES_IN_A_FIGURE]
        title = "shapes"
        if len(shown) < len(shapes):
            title += f" {start + 1} to {start + len(shown)} of {len(shapes)}, by importance"
        panels = [_shape_panel(shape, output, units[output], styles, True) for shape in shown]
        figures.append(figure(name, title, panels, caption, effects.models))
    sentences = [f"{caption} Click a chart to enlarge it."]
    if len(effects.outputs) < len(units):
        sentences.append(f"The first {len(effects.outputs)} of {len(units)} classes are drawn.")
    views = [_shape_view(shape, effects, styles) for shape in shapes]
    return Section("Shapes", sentences, figures=figures, terms=views)


def _shape_figures(effects: Effects) -> Iterator[tuple[str, int, int]]:
    """Each figure's name, its output, and the position of its first shape."""
    if len(effects.units) > 1:
        for output in effects.outputs[:_MOST_CLASS_FIGURES]:
            yield f"shapes_class{output + 1}", output, 0
    else:
        starts = range(0, len(effects.shapes), _SHAPES_IN_A_FIGURE)[:_MOST_SHAPE_FIGURES]
        for number, start in enumerate(starts, 1):
            yield f"shapes_{number}" if start else "shapes", 0, start


def _shape_panel(shape: Shape, output: int, unit: str, styles: Styles, titled: bool) -> Panel:
    curves = {styles[m]: (mean[:, output], sd[:, output]) for m, (mean, sd) in shape.curves.items()}
    return shape_panel(shape.scale, curves, unit, titled=titled)


def _shape_view(shape: Shape, effects: Effects, styles: Styles) -> ShapeView:
    term, charts, tables = shape.importance, {}, {}
    for output in effects.outputs:
        unit = effects.units[output]
        charts[unit] = Figure(term.name, [_shape_panel(shape, output, unit, styles, False)])
        if shape.listing:
            tables[unit] = _category_table(shape.listing, output, styles)
    return ShapeView(term.name, term.rank, term.overall, charts, tables)


def _category_table(shape: Shape, output: int, styles: Styles) -> Table:
    scale = shape.scale
    rows = [
        [category, f"{scale.weights[cell]:.0f}"]
        + [number_label(float(f"{mean[cell, output]:.3g}")) for mean, _ in shape.curves.values()]
        for cell, category in enumerate(scale.ticks.values())
    ]
    title = f"Table of the {scale.note}" if scale.note else "Table of all categories"
    return Table(title, ["Category", "Rows", *(styles[m].label for m in shape.curves)], rows)


def pairs_section(comparison: Comparison, dataset: DatasetInfo, effects: Effects) -> Section:
    if not effects.pairs:
        return Section("Pairs")
    absent = "; a fold without the pair counts as 0" if len(dataset.folds) > 1 else ""
    caption = (
        f"{comparison.describe_means(dataset)}{absent}. A map shows what the pair adds to its two "
        "main effects. Grey: no training rows nearby."
    )
    leading, styles = effects.pairs[:_PAIRS_IN_A_FIGURE], comparison.styles
    models = [m for m in effects.models if any(m in p.importance.by_model for p in leading)]
    panels = [
        panel
        for pair in leading
        for panel in _pair_panels(pair, models, effects.units[pair.output], styles)
    ]
    title, n_columns = "most important pairs", max(2, len(models))
    figure = comparison.figure(
        "pairs", title, panels, caption, models, dataset=dataset, n_columns=n_columns
    )
    views = [_pair_view(pair, effects.units[pair.output], styles) for pair in effects.pairs]
    return Section("Pairs", [caption], figures=[figure], terms=views)


def _pair_view(pair: Pair, unit: str, styles: Styles) -> PairView:
    term = pair.importance
    maps = {styles[model]: values for model, values in pair.maps.items()}
    remarks = {styles[m]: f"In {n} of {of} folds" for m, (n, of) in pair.folds.items() if n < of}
    lacking = ", ".join(styles[model].label for model in term.by_model if model not in pair.maps)
    note = lacking and f"Not kept for {lacking}."
    return PairView(
        term.name, term.rank, term.overall, pair.scales, maps, unit, pair.limit, remarks, note
    )


def _pair_panels(pair: Pair, models: Sequence[str], unit: str, styles: Styles) -> Iterator[Panel]:
    """One map for each model, sharing the first one's labels and the last one's colour bar."""
    across, up = pair.scales
    left = room_beside(tick_labels(up)[0]) + (0.24 if up.note else 0.12)
    bottom = room_below(across) + 0.14
    for model in models:
        first, last = model == models[0], model == models[-1]
        draw = partial(_draw_pair, pair, model, styles[model].label, first, unit if last else "")
        yield Panel(draw, 1.6, 1.4, left if first else 0.05, bottom, 0.72 if last else 0.12)


def _draw_pair(pair: Pair, model: str, title: str, labelled: bool, unit: str, ax: Axes) -> None:
    absent = np.full([len(scale) for scale in pair.scales], np.nan)
    image = draw_heat_map(ax, pair.scales, pair.maps.get(model, absent), pair.limit)
    ax.set_title(plain(title, 28))
    if model not in pair.maps:
        why = "Not kept" if model in pair.importance.by_model else "Not in this model"
        ax.text(0.5, 0.5, why, ha="center", transform=ax.transAxes)
    if not labelled:
        ax.set(yticks=[], ylabel="")
    if unit:
        beside, ticks = ax.inset_axes((1.04, 0, 0.05, 1)), [-pair.limit, 0, pair.limit]
        bar = ax.figure.colorbar(image, cax=beside, ticks=ticks, format=NUMBERS, extend="both")
        bar.set_label(plain(unit, 30), labelpad=1, fontsize=6.5)
