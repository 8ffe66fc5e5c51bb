"""The federated experiment's figures: convergence, sites' shapes and the leading risk factors."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, MaxNLocator, ScalarFormatter

from gambench.additive import AdditiveModel
from gambench.additive.plots.draw import Curve, draw_shape, plain
from gambench.additive.plots.scale import Scale, make_scale, table_at
from gambench.benchmark.experiments.federation.tables import (
    FEDERATED,
    METHODS,
    POOLED,
    Scenario,
    scenarios,
)
from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.study_results import StudyResults
from gambench.render import Figure, ModelStyle, Panel, escape
from gambench.render.charts import Whiskers, over_folds, whisker_panel

_SHAPES_IN_A_ROW, _MOST_TERMS = 4, 15
# In the second place, a model group of the report, for its kind of line.
_LOOKS = {
    "one_site": ("#a24fd6", "GA2M"),
    "fedavg": ("#000000", "GAM"),
    "scaffold": ("#d55e00", "GAM"),
    "shapes": ("#e6a800", "GAM"),
    "mlp": ("#0072b2", "full"),
}
_STYLES = {method: ModelStyle(METHODS[method], *look) for method, look in _LOOKS.items()}


def figures(study: StudyResults, dataset: DatasetInfo) -> Iterator[Figure]:
    def figure(
        stem: str, what: str, rows: list[list[Panel]], legend: list[ModelStyle], caption: str
    ) -> Figure:
        title, caption = f"{dataset.label}: {what}", f"{study.results.run.title}. {caption}"
        name = f"{escape.file_name(dataset.name)}/federation_{stem}"
        return Figure(title, [p for row in rows for p in row], caption, name, len(rows[0]), legend)

    methods = ("one_site", "fedavg", "scaffold", "mlp")
    panels = _convergence_panels(study, dataset, methods)
    yield figure(
        "convergence",
        "convergence by round",
        [panels[:3], panels[3:]],
        [_STYLES[method] for method in methods],
        "Log-loss of the shared model on all sites' validation rows, as a mean over folds. Each "
        "fit keeps its best round.",
    )
    factors, unit = _risk_factors(study, dataset), "Mean absolute effect over the training rows"
    yield figure(
        "risk_factors",
        "leading risk factors",
        [[whisker_panel(factors, "Most important terms", unit)]],
        [_STYLES[method] for method in ("one_site", *FEDERATED)],
        "In log-odds. Means over folds and partitions; whiskers are ± 1 standard deviation.",
    )
    if not study.results.run.has_shapes(dataset.name):
        return
    folder = study.results.folder(study.records_on(dataset)[0])
    for n_sites in study.design["sites"]:
        colours = sns.color_palette("crest", n_sites).as_hex()
        own = [scenario for scenario in scenarios(study) if scenario.n_sites == n_sites]
        ends = [ModelStyle(f"Site {k + 1} alone", colours[k]) for k in (0, n_sites - 1)]
        yield figure(
            f"shapes_{n_sites}",
            f"the shapes of {n_sites} sites and the global ones",
            [_shape_panels(folder, scenario, list(factors), colours) for scenario in own],
            [*ends, _STYLES["shapes"], _STYLES["fedavg"]],
            "First fold; effects in log-odds. A site's curve is drawn where it has rows. Where "
            "sites are skewed, darker ones have more of the rarer class, or higher values. The "
            "grey strip is the density of all sites' rows.",
        )


def _convergence_panels(
    study: StudyResults, dataset: DatasetInfo, methods: Sequence[str]
) -> list[Panel]:
    def mean_losses(scenario: Scenario, method: str) -> np.ndarray:
        labels = (POOLED if method == "one_site" else scenario).labels
        folds = [score["losses"] for score in study.scores(dataset, method=method, **labels)]
        return np.mean([losses[: min(map(len, folds))] for losses in folds], axis=0)

    curves = {s.label: {m: mean_losses(s, m) for m in methods} for s in scenarios(study)}
    every = np.concatenate([losses for own in curves.values() for losses in own.values()])
    limits = every.min() - 0.05 * np.ptp(every), every.max() + 0.05 * np.ptp(every)
    return [Panel(partial(_draw_losses, *own, limits), 1.75, 1.3) for own in curves.items()]


def _draw_losses(
    title: str, curves: Mapping[str, np.ndarray], limits: tuple[float, float], ax: Axes
) -> None:
    for method, losses in curves.items():
        ax.add_line(_STYLES[method].line(np.arange(len(losses)), losses, marker=""))
    ax.set(xlim=(0, max(map(len, curves.values())) - 1), ylim=limits)
    ax.set(xlabel="Round", ylabel="Validation log-loss")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.set_title(plain(title))


def _risk_factors(study: StudyResults, dataset: DatasetInfo) -> Whiskers:
    """The terms that matter most to FedAvg, in order."""
    fits = {
        _STYLES[method]: [score["importances"] for score in study.scores(dataset, method=method)]
        for method in ("one_site", *FEDERATED)
    }
    fedavg = _STYLES["fedavg"]
    rows = {
        term: {style: over_folds([fit.get(term, 0) for fit in own]) for style, own in fits.items()}
        for term in dict.fromkeys(term for fit in fits[fedavg] for term in fit)
    }
    return dict(sorted(rows.items(), key=lambda row: -row[1][fedavg][0])[:_MOST_TERMS])


def _shape_panels(
    folder: Path, scenario: Scenario, leading: list[str], colours: list[str]
) -> list[Panel]:
    def load(stem: str) -> AdditiveModel:
        models = folder / f"{scenario.n_sites}-{scenario.partition}"
        return AdditiveModel.load(models / f"{stem}.json.gz")

    shared = {method: load(method) for method in ("shapes", "fedavg")}
    sites = {colour: load(f"site{site}") for site, colour in enumerate(colours)}
    # All models of one partition have the same terms and bins.
    model = shared["fedavg"]
    panels: list[Panel] = []
    columns = model.schema.columns
    for name in [name for name in leading if name in model.term_names][:_SHAPES_IN_A_ROW]:
        index = model.term_index(name)
        term = model.terms[index]
        scale = make_scale(columns[term.columns[0]], term.axes[0], term.counts)
        read = partial(table_at, term=term, columns=columns, scales=[scale])
        curves = [
            Curve(read(own.terms[index].scores)[:, 0], colour=_STYLES[method].colour)
            for method, own in shared.items()
        ]
        thin = [
            Curve(
                np.where(_covered(read(own.counts), scale), read(own.scores)[:, 0], np.nan), None, c
            )
            for c, site in sites.items()
            for own in [site.terms[index]]
        ]
        label = "" if panels else scenario.label
        draw = partial(_draw_shapes, scale, curves, thin, label)
        panels.append(Panel(draw, 1.55, 1.2, left=0.38 + 0.15 * bool(label), bottom=0.36))
    return panels


def _covered(counts: np.ndarray, scale: Scale) -> np.ndarray:
    """The cells that hold a site's rows, or lie between two that do."""
    covered = counts > 0
    ordered = covered[: scale.n_ordered]
    ordered[:] = (ordered.cumsum() > 0) & (ordered[::-1].cumsum()[::-1] > 0)
    return covered


def _draw_shapes(
    scale: Scale, curves: Sequence[Curve], sites: Sequence[Curve], label: str, ax: Axes
) -> None:
    draw_shape(ax, scale, curves)
    n = scale.n_ordered
    width = 1 if n == 0 else n / 14
    for site, offset in zip(sites, np.linspace(-0.3, 0.3, len(sites)) * width, strict=True):
        ax.plot(np.linspace(0, n, n), site.mean[:n], color=site.colour, lw=0.7, zorder=1)
        marks = scale.marks + 0.5 + offset
        ax.plot(marks, site.mean[scale.marks], "o", color=site.colour, markersize=1.8, zorder=1)
    values = np.concatenate([curve.mean for curve in (*curves, *sites)])
    low, high = np.nanmin(values), np.nanmax(values)
    span = high - low or 1.0
    ax.set(xlim=(0, len(scale)), ylim=(low - 0.22 * span, high + 0.05 * span), ylabel=plain(label))
    ax.yaxis.set(major_locator=AutoLocator(), major_formatter=ScalarFormatter())
