"""The additive models of one data set, put on common axes and averaged over folds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gambench.additive.explanation import Explanation, Key
from gambench.additive.plots.draw import colour_limit, mask_pair, tick_labels
from gambench.additive.plots.scale import PAIR_CELLS, Scale, make_scale, table_at
from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.summaries import Summaries
from gambench.render import PairView, ShapeView, Styles
from gambench.render.charts import Spread, over_folds
from gambench.report.comparison import Comparison

_MOST_SHAPES = 600  # Panels: a feature has one for each class.
_MOST_PAIRS = 600
_MOST_LISTED_CATEGORIES = 300

Fits = dict[str, dict[int, Explanation]]  # By model and fold.


@dataclass(frozen=True)
class Importance:
    """`by_model` has the mean and standard deviation over folds; `overall` averages the means."""

    columns: Key
    by_model: dict[str, Spread]
    overall: float
    rank: int = 0

    @property
    def name(self) -> str:
        return " & ".join(self.columns)


@dataclass(frozen=True)
class Effects:
    """Everything comes in order of importance. Classes have an output each, if more than two."""

    models: list[str]
    n_outputs: int
    importances: list[Importance]
    shapes: list[ShapeView]
    pairs: list[PairView]


def additive_fits(comparison: Comparison, dataset: DatasetInfo, summaries: Summaries) -> Fits:
    """Those of each additive model that has a score."""
    fits = {
        model: {r.fold: fit for r in records if (fit := summaries[model, r.fold].explanation)}
        for model, records in comparison.records(dataset).items()
    }
    return {model: folds for model, folds in fits.items() if folds}


def gather_effects(comparison: Comparison, dataset: DatasetInfo, fits: Fits) -> Effects:
    classes = next((r.classes for r in comparison.results.records if r.dataset == dataset.name), ())
    if len(classes) > 2:
        units = tuple(f"Score of class {label}" for label in classes)
    else:
        target = dataset.target
        units = (f"Log-odds, {target} = {classes[1]}" if classes else f"Effect on {target}",)

    importances = rank_terms(fits)
    drawable = [item for item in importances if _knowing(fits, item).keys() & item.by_model.keys()]
    mains = [item for item in drawable if len(item.columns) == 1]
    pairs = [item for item in drawable if len(item.columns) == 2][:_MOST_PAIRS]
    paired = {name for pair in pairs for name in pair.columns}
    coarse = {name: _scale(fits, name, cells=PAIR_CELLS) for name in paired}
    drawn, styles = units[: max(1, _MOST_SHAPES // max(1, len(mains)))], comparison.styles
    shapes = [_shape(fits, item, drawn, styles) for item in mains[:_MOST_SHAPES]]
    maps = [_pair(fits, item, [coarse[c] for c in item.columns], units, styles) for item in pairs]
    return Effects(list(fits), len(units), importances, shapes, maps)


def _knowing(fits: Fits, term: Importance) -> Fits:
    """The models whose every fold can be read for this term."""
    return {
        name: folds
        for name, folds in fits.items()
        if all(fit.knows(term.columns) for fit in folds.values())
    }


def rank_terms(fits: Fits) -> list[Importance]:
    by_term: dict[Key, dict[str, Spread]] = defaultdict(dict)
    having_pairs = set()
    for name, folds in fits.items():
        sizes = [fit.importances for fit in folds.values()]
        keys = list(dict.fromkeys(key for fold in sizes for key in fold))
        means, sds = over_folds([[fold.get(key, 0.0) for key in keys] for fold in sizes])
        for key, mean, sd in zip(keys, means, sds, strict=True):
            by_term[key][name] = (mean, sd)
            if len(key) == 2:
                having_pairs.add(name)
    items = []
    for key, by_model in by_term.items():
        able = len(fits if len(key) == 1 else having_pairs)
        items.append(Importance(key, by_model, float(sum(m for m, _ in by_model.values())) / able))
    items.sort(key=lambda item: -item.overall)
    return [replace(item, rank=rank) for rank, item in enumerate(items, 1)]


def _scale(fits: Fits, name: str, **options: int) -> Scale:
    """From the fit that bins the column most finely, and so knows its distribution best."""
    every = (fit for folds in fits.values() for fit in folds.values())
    candidates = [(fit, fit.terms[name,]) for fit in every if (name,) in fit.terms]
    fit, term = max(candidates, key=lambda c: (c[1].counts[-1] > 0, np.count_nonzero(c[1].counts)))
    return make_scale(fit.columns[term.columns[0]], term.axes[0], term.counts, **options)


def _shape(fits: Fits, term: Importance, units: Sequence[str], styles: Styles) -> ShapeView:
    def on(scale: Scale) -> ShapeView:
        curves = {
            styles[name]: over_folds([fit.scores(term.columns, [scale]) for fit in folds.values()])
            for name, folds in _knowing(fits, term).items()
        }
        return ShapeView(term.name, term.rank, term.overall, scale, curves, units)

    name = term.columns[0]
    shape = on(_scale(fits, name))
    if shape.scale.column.kind != "category":
        return shape
    if len(effect := np.mean([mean for mean, _ in shape.curves.values()], axis=0).T) == 1:
        shape = on(shape.scale.sorted_by(effect[0]))
    if shape.scale.note:
        listing = on(_scale(fits, name, most_categories=_MOST_LISTED_CATEGORIES))
        return replace(shape, listing=listing)
    return shape


def _pair(
    fits: Fits, term: Importance, scales: Sequence[Scale], units: Sequence[str], styles: Styles
) -> PairView:
    key, known = term.columns, _knowing(fits, term)
    means, counts, folds = {}, [], {}
    for name in (name for name in known if name in term.by_model):
        style, n_folds = styles[name], len(fits[name])
        having = [fit for fit in fits[name].values() if key in fit.terms]
        means[style] = np.sum([fit.scores(key, scales) for fit in having], axis=0) / n_folds
        tables = [table_at(f.terms[key].counts, f.terms[key], f.columns, scales) for f in having]
        counts.append(np.sum(tables, axis=0))
        folds[style] = len(having), n_folds
    # The models saw the same rows, so the one with the finest bins decides where there are none.
    rows = np.min(counts, axis=0)
    output = int(np.abs([mean[rows > 0] for mean in means.values()]).sum(axis=(0, 1)).argmax())
    maps = {style: mask_pair(mean[..., output], rows, scales) for style, mean in means.items()}
    slanted = [tick_labels(scale)[1] for scale in scales]
    if slanted == [True, False]:  # Long labels read better up the side.
        scales, maps = scales[::-1], {style: values.T for style, values in maps.items()}
    unit, limit = units[output], colour_limit(list(maps.values()))
    not_kept = [styles[name] for name in term.by_model if name not in known]
    return PairView(term.name, term.rank, term.overall, scales, maps, unit, limit, folds, not_kept)
