"""Which figures a data set gets, and drawing them across processes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

from gambench.benchmark.record import DatasetInfo, Results
from gambench.report import charts, escape
from gambench.report.canvas import FORMATS, Panel, Sheet, svg
from gambench.report.effects import Effects, gather_effects
from gambench.report.style import Styles
from gambench.report.table import finished, ordered_models, run_label

_SHAPES_ON_A_SHEET = 12
_MOST_SHAPE_SHEETS = 3
_MOST_CLASS_SHEETS = 10
_PAIRS_ON_A_SHEET = 4
_STEMS = (
    "speed",
    "diagnostics",
    "importances",
    "pairs",
    "shapes",
    "shapes_[0-9]*",
    "shapes_class*",
)

Job = Callable[[], Any]


@dataclass(frozen=True)
class Drawn:
    """A data set's effects, its charts as SVG, and the captions that explain them.

    A chart's key is "speed", "diagnostic-0", "importances", or "shape-<rank>-<output>".
    """

    dataset: DatasetInfo
    effects: Effects
    charts: dict[str, str]
    captions: dict[str, str]


def draw_all(results: Results, styles: Styles, n_jobs: int) -> list[Drawn]:
    """Write every PNG and PDF, and return what the page needs."""
    datasets = results.run.datasets
    with _workers(n_jobs) as run:
        plans = list(run(partial(_plan, results, dataset, styles) for dataset in datasets))
        writing = run(sheet.write for _, _, sheets in plans for sheet in sheets)
        drawing = [
            run(partial(svg, panel, f"{number}-{key}") for key, panel in panels.items())
            for number, (_, panels, _) in enumerate(plans)
        ]
        list(writing)
        return [
            replace(drawn, charts=dict(zip(panels, markup, strict=True)))
            for (drawn, panels, _), markup in zip(plans, drawing, strict=True)
        ]


@contextmanager
def _workers(n_jobs: int) -> Iterator[Callable[[Iterable[Job]], Iterator[Any]]]:
    if n_jobs == 1:
        yield lambda jobs: iter([job() for job in jobs])
    else:
        with ProcessPoolExecutor(n_jobs) as pool:
            yield partial(pool.map, call)


def _plan(
    results: Results, dataset: DatasetInfo, styles: Styles
) -> tuple[Drawn, dict[str, Panel], list[Sheet]]:
    effects = gather_effects(results, dataset)
    scored = [m.name for m in ordered_models(results) if finished(results, dataset, m)]
    captions = _captions(dataset)
    folder = results.root / "figures" / escape.file_name(dataset.name)
    for pattern in (f"{stem}.{suffix}" for stem in _STEMS for suffix in FORMATS):
        for earlier in folder.glob(pattern):
            earlier.unlink()
    panels: dict[str, Panel] = {}
    sheets: list[Sheet] = []

    def add_sheet(
        stem: str, what: str, content: Sequence[Panel], columns: int, models: Sequence[str]
    ) -> None:
        kind = stem.partition("_")[0]
        notes = {styles[m.name].footnote: None for m in results.run.models if m.name in models}
        caption = " ".join([f"{run_label(results.run)}.", captions[kind], *filter(None, notes)])
        legend = [] if kind in ("speed", "pairs") else [styles[name] for name in models]
        sheets.append(
            Sheet(folder / stem, f"{dataset.label}: {what}", content, columns, legend, caption)
        )

    if speed := charts.speed_panel(results, dataset, styles):
        panels["speed"] = speed
        add_sheet("speed", "speed and accuracy", [speed], 1, scored)
    if diagnostics := charts.diagnostic_panels(results, dataset, styles):
        panels |= {f"diagnostic-{number}": panel for number, panel in enumerate(diagnostics)}
        add_sheet("diagnostics", "test predictions", diagnostics, 2, scored)
    if effects.importances:
        panels["importances"] = charts.importance_panel(effects, styles)
        add_sheet("importances", "importances", [panels["importances"]], 1, effects.models)

    several = len(effects.units) > 1
    for output in effects.outputs:
        shapes = [
            charts.shape_panel(s, output, effects.units[output], styles) for s in effects.shapes
        ]
        panels |= {f"shape-{rank}-{output}": panel for rank, panel in enumerate(shapes)}
        n_sheets = int(output < _MOST_CLASS_SHEETS) if several else _MOST_SHAPE_SHEETS
        for number, start in enumerate(range(0, len(shapes), _SHAPES_ON_A_SHEET)[:n_sheets], 1):
            content = shapes[start : start + _SHAPES_ON_A_SHEET]
            stem = f"shapes_class{output + 1}" if several else f"shapes_{number}".removesuffix("_1")
            what = "shapes"
            if len(content) < len(shapes):
                what += f" {start + 1} to {start + len(content)} of {len(shapes)}, by importance"
            add_sheet(stem, what, content, 3, effects.models)

    if pairs := effects.pairs[:_PAIRS_ON_A_SHEET]:
        models = [name for name in effects.models if any(name in pair.maps for pair in pairs)]
        maps = [
            p
            for pair in pairs
            for p in charts.pair_panels(pair, models, effects.units[pair.output], styles)
        ]
        add_sheet("pairs", "most important pairs", maps, max(2, len(models)), models)
    return Drawn(dataset, effects, {}, captions), panels, sheets


def _captions(dataset: DatasetInfo) -> dict[str, str]:
    n_folds = len(dataset.folds)
    mean = f"Means over {n_folds} folds" if n_folds > 1 else "One fold"

    def spread(marks: str) -> str:
        return f"{mean}; {marks} are ± 1 standard deviation." if n_folds > 1 else f"{mean}."

    bins = "points are means within up to ten bins of equally many test rows from all folds."
    return {
        "speed": spread("whiskers"),
        "diagnostics": (
            f"Residual {bins}"
            if dataset.task == "regression"
            else f"ROC curves are means over folds. Calibration {bins}"
        ),
        "importances": spread("whiskers"),
        "shapes": (
            f"{spread('bands and whiskers')} Effects average 0 over the training rows. The grey "
            "strip is the density of those rows, on a square-root scale. Where rows are few, a "
            "curve may leave the frame."
        ),
        "pairs": (
            f"{mean}; a fold without the pair counts as 0. A map shows what the pair adds to its "
            "two main effects. Grey: no training rows nearby."
        ),
    }
