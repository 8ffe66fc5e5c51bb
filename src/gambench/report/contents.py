"""Which sections a run's report has, and in which tabs."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.summaries import read_summaries
from gambench.render import Section, Tab, Table
from gambench.render.parallel import call_all
from gambench.report.comparison import Comparison
from gambench.report.effects import Fits, additive_fits, gather_effects
from gambench.report.experiments import experiment_tabs
from gambench.report.sections import terms
from gambench.report.sections.average import average_section, weights_table
from gambench.report.sections.predictions import predictions_section
from gambench.report.sections.provenance import provenance_section
from gambench.report.sections.scores import dataset_table, scores_section
from gambench.report.sections.verdict import verdict_sections


def report_tabs(
    comparison: Comparison, published: Sequence[Path], shapes: Path | None, n_jobs: int
) -> list[Tab]:
    """All that the page shows. `published` and `shapes` are as for `write_report`."""
    results = comparison.results
    tried = {own.dataset for own in results.records}
    tried |= {failure.dataset for failure in results.failures if failure.kind == "failed"}
    datasets = [dataset for dataset in comparison.datasets if dataset.name in tried]
    jobs = [partial(_dataset_tab, comparison, d, f"data-{n}") for n, d in enumerate(datasets, 1)]
    made = call_all(jobs, n_jobs)
    tabs = [tab for tab, _ in made]
    fits = {dataset.name: own for dataset, (_, own) in zip(datasets, made, strict=True)}
    if len(comparison.datasets) > 1 or not tabs:
        tabs.insert(0, Tab("scores", "All scores", [scores_section(comparison.by_table())]))
    return [
        *tabs,
        *experiment_tabs(results),
        Tab("verdict", "Verdict", verdict_sections(comparison, fits, published, shapes)),
        Tab("settings", "Settings and versions", [provenance_section(comparison)]),
    ]


def file_sections(comparison: Comparison, tabs: Sequence[Tab]) -> list[Section]:
    """The sections of the tabs, and the tables that every run writes whatever its page shows."""
    no_importances = pd.DataFrame(columns=terms.IMPORTANCE_COLUMNS)
    always = [weights_table(comparison.results), Table(name="importances", values=no_importances)]
    return [
        scores_section({"": comparison} | comparison.by_table()),
        Section("Values", tables=always),
        *(section for tab in tabs if tab.name != "scores" for section in tab.sections),
    ]


def _dataset_tab(comparison: Comparison, dataset: DatasetInfo, name: str) -> tuple[Tab, Fits]:
    """The tab, and for the verdict the fits, with just the tables that a kept folder has too."""
    summaries = read_summaries(comparison.results, dataset.name)
    fits = additive_fits(comparison, dataset, summaries)
    effects = gather_effects(comparison, dataset, fits)
    about = f"Task: {dataset.task}. Target: {dataset.target}. {dataset.credit}"
    scores = dataset_table(comparison, dataset, "fit_seconds", "peak_mb")
    sections = [
        Section(dataset.label, [about], [scores]),
        predictions_section(comparison, dataset, summaries),
        average_section(comparison, dataset),
        terms.importances_section(comparison, dataset, effects),
        terms.shapes_section(comparison, dataset, effects),
        terms.pairs_section(comparison, dataset, effects),
    ]
    models = [comparison.styles[model] for model in comparison.records(dataset)]
    leading = {model: {k: fit.leading() for k, fit in own.items()} for model, own in fits.items()}
    return Tab(name, dataset.label, sections, models), leading
