"""Which figures a data set gets, and drawing them across processes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any, TypeVar

from gambench.benchmark.record import Results
from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.summaries import Explanations, Summaries, explanations, read_summaries
from gambench.core.schema import OTHER
from gambench.report import charts, escape
from gambench.report.averages import average_panels
from gambench.report.canvas import FORMATS, Panel, Sheet, svg
from gambench.report.effects import Effects, gather_effects
from gambench.report.style import Styles
from gambench.report.table import ordered_models, run_label, scored

_SHAPES_ON_A_SHEET = 12
_MOST_SHAPE_SHEETS = 3
_MOST_CLASS_SHEETS = 10
_PAIRS_ON_A_SHEET = 4
_STEMS = (
    "speed",
    "diagnostics",
    "average",
    "importances",
    "pairs",
    "shapes",
    "shapes_[2-9]",
    "shapes_class*",
)

Job = Callable[[], Any]
Own = TypeVar("Own")


@dataclass(frozen=True)
class Drawn:
    """A data set's effects, its charts as SVG, and the captions that explain them.

    A chart's key is "speed", "diagnostic-<n>", "average-<n>", "importances" or
    "shape-<position>-<output>".
    """

    dataset: DatasetInfo
    effects: Effects
    charts: dict[str, str]
    captions: dict[str, str]


def draw_all(
    results: Results, styles: Styles, n_jobs: int, meanwhile: Callable[[Explanations], Own]
) -> tuple[list[Drawn], Own]:
    """Write every PNG and PDF, and return what the page needs.

    This process would be idle while others draw, so it does `meanwhile` then.
    """
    with workers(n_jobs) as start:
        plans = list(start(partial(_Plan, results, d, styles) for d in results.run.datasets))
        for plan in plans:
            plan.remove_earlier_figures()
        writing = start(sheet.write for plan in plans for sheet in plan.sheets)
        drawing = [
            start(partial(svg, panel, f"{number}-{key}") for key, panel in plan.panels.items())
            for number, plan in enumerate(plans)
        ]
        own = meanwhile({plan.dataset.name: plan.explanations for plan in plans})
        list(writing)
        return [
            Drawn(p.dataset, p.effects, dict(zip(p.panels, markup, strict=True)), p.captions)
            for p, markup in zip(plans, drawing, strict=True)
        ], own


@contextmanager
def workers(n_jobs: int) -> Iterator[Callable[[Iterable[Job]], Iterator[Any]]]:
    """A function that starts jobs, and gives their results in order."""
    if n_jobs == 1:
        yield lambda jobs: iter([job() for job in jobs])
    else:
        with ProcessPoolExecutor(n_jobs) as pool:
            yield partial(pool.map, call)


class _Plan:
    """What to draw for one data set: `panels` for the page and `sheets` for the figure files."""

    def __init__(self, results: Results, dataset: DatasetInfo, styles: Styles) -> None:
        self.dataset = dataset
        summaries = read_summaries(results, dataset.name)
        self.effects = gather_effects(results, dataset, summaries)
        self.explanations = explanations(summaries)
        self.captions = _captions(results, dataset)
        if any(shape.scale.column.pooled for shape in self.effects.shapes):
            self.captions["shapes"] += f" {OTHER} stands for the categories too rare to name."
        self.panels: dict[str, Panel] = {}
        self.sheets: list[Sheet] = []
        self._styles, self._label = styles, run_label(results.run)
        self._folder = results.root / "figures" / escape.file_name(dataset.name)
        self._add_performance(results, summaries)
        if self.effects.importances:
            panel = self.panels["importances"] = charts.importance_panel(self.effects, styles)
            self._add_sheet("importances", "importances", [panel], 1, self.effects.models)
            for output in self.effects.outputs:
                self._add_shapes(output)
        if self.effects.pairs:
            self._add_pairs()

    def remove_earlier_figures(self) -> None:
        """A figure that these records no longer give must not pass for a current one."""
        for pattern in (f"{stem}.{suffix}" for stem in _STEMS for suffix in FORMATS):
            for path in self._folder.glob(pattern):
                path.unlink(missing_ok=True)

    def _add_performance(self, results: Results, summaries: Summaries) -> None:
        shown = [m.name for m in ordered_models(results) if scored(results, self.dataset, m)]
        if speed := charts.speed_panel(results, self.dataset, self._styles):
            self.panels["speed"] = speed
            self._add_sheet("speed", "speed and accuracy", [speed], 1, shown, legend=False)
        if panels := charts.diagnostic_panels(results, self.dataset, summaries, self._styles):
            self.panels |= {f"diagnostic-{number}": panel for number, panel in enumerate(panels)}
            self._add_sheet("diagnostics", "test predictions", panels, 2, shown)
        if panels := average_panels(results, self.dataset, self._styles):
            self.panels |= {f"average-{number}": panel for number, panel in enumerate(panels)}
            self._add_sheet("average", "model average", panels, 2, shown, legend=False)

    def _add_shapes(self, output: int) -> None:
        shapes, units = self.effects.shapes, self.effects.units
        panel = partial(charts.shape_panel, output=output, unit=units[output], styles=self._styles)
        for position, shape in enumerate(shapes):
            self.panels[f"shape-{position}-{output}"] = panel(shape, in_page=True)
        if len(units) > 1:
            stems = [f"shapes_class{output + 1}"] if output < _MOST_CLASS_SHEETS else []
        else:
            stems = ["shapes", *(f"shapes_{n}" for n in range(2, _MOST_SHAPE_SHEETS + 1))]
        for stem, start in zip(stems, range(0, len(shapes), _SHAPES_ON_A_SHEET), strict=False):
            panels = [panel(s, in_page=False) for s in shapes[start : start + _SHAPES_ON_A_SHEET]]
            what = "shapes"
            if len(panels) < len(shapes):
                what += f" {start + 1} to {start + len(panels)} of {len(shapes)}, by importance"
            self._add_sheet(stem, what, panels, 3, self.effects.models)

    def _add_pairs(self) -> None:
        pairs, units = self.effects.pairs[:_PAIRS_ON_A_SHEET], self.effects.units
        models = [
            name
            for name in self.effects.models
            if any(name in p.importance.by_model for p in pairs)
        ]
        panels = [
            panel
            for pair in pairs
            for panel in charts.pair_panels(pair, models, units[pair.output], self._styles)
        ]
        n_columns = max(2, len(models))
        self._add_sheet("pairs", "most important pairs", panels, n_columns, models, legend=False)

    def _add_sheet(
        self,
        stem: str,
        what: str,
        panels: Sequence[Panel],
        n_columns: int,
        models: Sequence[str],
        legend: bool = True,
    ) -> None:
        styles = [self._styles[name] for name in models]
        footnotes = dict.fromkeys(style.footnote for style in styles)
        caption = " ".join([f"{self._label}.", self.captions[stem.partition("_")[0]], *footnotes])
        title, keys = f"{self.dataset.label}: {what}", styles if legend else []
        self.sheets.append(Sheet(self._folder / stem, title, panels, n_columns, keys, caption))


def _captions(results: Results, dataset: DatasetInfo) -> dict[str, str]:
    n_folds = len(dataset.folds)
    mean = f"Means over {n_folds} folds" if n_folds > 1 else "One fold"
    done = [(model, scored(results, dataset, model)) for model in ordered_models(results)]
    if fewer := [f"{model.label}: {len(own)}" for model, own in done if 0 < len(own) < n_folds]:
        mean += f" ({', '.join(fewer)})"
    borrowed = {results.run.borrows(r.dataset, r.model, r.fold) for _, own in done for r in own}
    elsewhere = " Some times are from an earlier run." * (True in borrowed)

    def spread(marks: str) -> str:
        return f"{mean}; {marks} are ± 1 standard deviation." if n_folds > 1 else f"{mean}."

    absent = "; a fold without the pair counts as 0" if n_folds > 1 else ""
    bins = "points are means within up to ten bins of about equally many test rows."
    return {
        "speed": spread("whiskers") + elsewhere,
        "diagnostics": (
            f"{mean}. Residual {bins}"
            if dataset.task == "regression"
            else f"{mean}. Calibration {bins}"
        ),
        "average": f"{spread('whiskers')} Right of 0, a model alone is worse than the average.",
        "importances": spread("whiskers"),
        "shapes": (
            f"{spread('bands and whiskers')} Effects average 0 over the training rows. The grey "
            "strip is the density of those rows, on a square-root scale. Where rows are few, a "
            "curve may leave the frame."
        ),
        "pairs": (
            f"{mean}{absent}. A map shows what the pair adds to its "
            "two main effects. Grey: no training rows nearby."
        ),
    }
