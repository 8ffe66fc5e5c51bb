"""The terms of a data set's additive models: their importances, shapes and pairs."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from gambench.benchmark.run import DatasetInfo
from gambench.core.schema import OTHER
from gambench.render import Section, Table
from gambench.render.charts import output_panel, pair_panels, whisker_panel
from gambench.report.comparison import Comparison
from gambench.report.effects import Effects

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
    if not (shapes := effects.shapes):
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
        panels = [output_panel(shape, output) for shape in shown]
        figures.append(figure(name, title, panels, caption, effects.models))
    sentences = [f"{caption} Click a chart to enlarge it."]
    if (n_drawn := len(shapes[0].units)) < effects.n_outputs:
        sentences.append(f"The first {n_drawn} of {effects.n_outputs} classes are drawn.")
    return Section("Shapes", sentences, figures=figures, terms=shapes)


def _shape_figures(effects: Effects) -> Iterator[tuple[str, int, int]]:
    """Each figure's name, its output, and the position of its first shape."""
    if effects.n_outputs > 1:
        for output in range(min(len(effects.shapes[0].units), _MOST_CLASS_FIGURES)):
            yield f"shapes_class{output + 1}", output, 0
    else:
        starts = range(0, len(effects.shapes), _SHAPES_IN_A_FIGURE)[:_MOST_SHAPE_FIGURES]
        for number, start in enumerate(starts, 1):
            yield f"shapes_{number}" if start else "shapes", 0, start


def pairs_section(comparison: Comparison, dataset: DatasetInfo, effects: Effects) -> Section:
    if not effects.pairs:
        return Section("Pairs")
    absent = "; a fold without the pair counts as 0" if len(dataset.folds) > 1 else ""
    caption = (
        f"{comparison.describe_means(dataset)}{absent}. A map shows what the pair adds to its two "
        "main effects. Grey: no training rows nearby."
    )
    leading, styles = effects.pairs[:_PAIRS_IN_A_FIGURE], comparison.styles
    having = {style for pair in leading for style in (*pair.maps, *pair.not_kept)}
    models = [model for model in effects.models if styles[model] in having]
    panels = [panel for pair in leading for panel in pair_panels(pair, [styles[m] for m in models])]
    title, n_columns = "most important pairs", max(2, len(models))
    figure = comparison.figure(
        "pairs", title, panels, caption, models, dataset=dataset, n_columns=n_columns
    )
    return Section("Pairs", [caption], figures=[figure], terms=effects.pairs)
