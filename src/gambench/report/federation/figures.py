"""The federated experiment's figures: convergence, sites' shapes and the leading risk factors."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, MaxNLocator, ScalarFormatter

from gambench.additive import AdditiveModel
from gambench.additive.plots.draw import Curve, draw_shape, plain
from gambench.additive.plots.scale import Scale, make_scale, table_at
from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.trials import model_file, trial_folder
from gambench.report import escape
from gambench.report.canvas import Panel, Sheet
from gambench.report.charts import importance_panel
from gambench.report.effects import Effects, Importance, over_folds
from gambench.report.federation.findings import FEDERATED, METHODS, POOLED, Findings, Scenario
from gambench.report.style import Style

_SHAPES_IN_A_ROW = 4
# In the second place, a model group of the report, for its kind of line.
_LOOKS = {
    "one_site": ("#a24fd6", "GA2M"),
    "fedavg": ("#000000", "GAM"),
    "scaffold": ("#d55e00", "GAM"),
    "shapes": ("#e6a800", "GAM"),
    "mlp": ("#0072b2", "full"),
}
_STYLES = {m: Style(METHODS[m], group, colour, m, "") for m, (colour, group) in _LOOKS.items()}


def sheets(findings: Findings, dataset: DatasetInfo) -> Iterator[Sheet]:
    """A sheet of shapes has no panels where the records were kept without their models."""
    folder = findings.root / "figures" / escape.file_name(dataset.name)

    def sheet(
        stem: str, what: str, panels: list[Panel], n_columns: int, legend: list[Style], caption: str
    ) -> Sheet:
        path, title = folder / f"federation_{stem}", f"{dataset.label}: {what}"
        return Sheet(path, title, panels, n_columns, legend, f"{findings.label}. {caption}")

    methods = ("one_site", "fedavg", "scaffold", "mlp")
    yield sheet(
        "convergence",
        "convergence by round",
        _convergence_panels(findings, dataset.name, methods),
        3,
        [_STYLES[method] for method in methods],
        "Log-loss of the shared model on all sites' validation rows, as a mean over folds. Each "
        "fit keeps its best round.",
    )
    effects = _risk_factors(findings, dataset.name)
    yield sheet(
        "risk_factors",
        "leading risk factors",
        [importance_panel(effects, _STYLES)],
        1,
        [_STYLES[method] for method in effects.models],
        "In log-odds. Means over folds and partitions; whiskers are ± 1 standard deviation.",
    )
    leading = [item.name for item in effects.importances]
    for n_sites in findings.study.sites:
        colours = sns.color_palette("crest", n_sites).as_hex()
        scenarios = [scenario for scenario in findings.scenarios if scenario[0] == n_sites]
        try:
            rows = [_shape_panels(findings, dataset.name, s, leading, colours) for s in scenarios]
        except FileNotFoundError:
            rows = [[]]
        ends = [Style(f"Site {k + 1} alone", "GAM", colours[k], "", "") for k in (0, n_sites - 1)]
        yield sheet(
            f"shapes_{n_sites}",
            f"the shapes of {n_sites} sites and the global ones",
            [panel for row in rows for panel in row],
            len(rows[0]),
            [*ends, _STYLES["shapes"], _STYLES["fedavg"]],
            "First fold; effects in log-odds. A site's curve is drawn where it has rows. Where "
            "sites are skewed, darker ones have more of the rarer class, or higher values. The "
            "grey strip is the density of all sites' rows.",
        )


def _convergence_panels(findings: Findings, dataset: str, methods: Sequence[str]) -> list[Panel]:
    def mean_losses(scenario: Scenario, method: str) -> np.ndarray:
        fits = findings.fits(dataset, POOLED if method == "one_site" else scenario, method)
        shortest = min(len(fit.losses) for fit in fits)
        return np.mean([fit.losses[:shortest] for fit in fits], axis=0)

    curves = {s: {m: mean_losses(s, m) for m in methods} for s in findings.scenarios}
    every = np.concatenate([losses for own in curves.values() for losses in own.values()])
    limits = every.min() - 0.05 * np.ptp(every), every.max() + 0.05 * np.ptp(every)
    return [
        Panel(
            partial(_draw_losses, findings.name(s), own, limits), 1.75, 1.3, left=0.55, bottom=0.4
        )
        for s, own in curves.items()
    ]


def _draw_losses(
    title: str, curves: Mapping[str, np.ndarray], limits: tuple[float, float], ax: Axes
) -> None:
    for method, losses in curves.items():
        ax.add_line(_STYLES[method].line(np.arange(len(losses)), losses, marker=""))
    ax.set(xlim=(0, max(map(len, curves.values())) - 1), ylim=limits)
    ax.set(xlabel="Round", ylabel="Validation log-loss")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.set_title(plain(title), y=1.0, pad=4)


def _risk_factors(findings: Findings, dataset: str) -> Effects:
    fits = {"one_site": findings.fits(dataset, POOLED, "one_site")}
    for method in FEDERATED:
        fits[method] = [f for s in findings.scenarios for f in findings.fits(dataset, s, method)]
    items = []
    for name in dict.fromkeys(name for fit in fits["fedavg"] for name in fit.importances):
        spreads = {
            method: over_folds([fit.importances.get(name, 0.0) for fit in own])
            for method, own in fits.items()
        }
        items.append(Importance((name,), spreads, float(spreads["fedavg"][0])))
    items.sort(key=lambda item: -item.overall)
    return Effects(tuple(fits), (), (), tuple(items), (), ())


def _shape_panels(
    findings: Findings, dataset: str, scenario: Scenario, leading: list[str], colours: list[str]
) -> list[Panel]:
    def load(stem: str) -> AdditiveModel:
        folder = trial_folder(findings.root, dataset, 0)
        return AdditiveModel.load(model_file(folder, *scenario, stem))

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
        label = "" if panels else findings.name(scenario)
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
