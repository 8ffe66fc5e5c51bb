"""The studies' and the federation's tables and figures, as tabs."""

from collections.abc import Iterator
from io import StringIO
from typing import Any

import pandas as pd

from gambench.benchmark.record import Results
from gambench.benchmark.run import Failure
from gambench.render import Figure, Section, Tab, Table
from gambench.report.federation import findings as federation
from gambench.report.studies import scores as studies
from gambench.report.studies.tables import grids


def experiment_tabs(results: Results) -> list[Tab]:
    tabs = []
    if results.run.federation:
        trials = federation.Findings(results)
        tables = _tables(trials.grids(), "federation", trials.csv())
        section = Section("Federation", [], tables, _figures(results, trials))
        tabs.append(Tab("federation", "Federation", [section]))
    if results.run.studies:
        found = studies.Findings(results)
        tables = _tables(grids(found), "study_scores", found.csv())
        section = Section("Studies", [], tables, _figures(results, found))
        tabs.append(Tab("studies", "Studies", [section]))
    return tabs


def experiment_failures(results: Results) -> tuple[Failure, ...]:
    of_trials = federation.Findings(results).failures if results.run.federation else ()
    return (*of_trials, *studies.Findings(results).failures)


def _tables(by_name: dict[str, Any], csv_name: str, csv: str) -> list[Table]:
    values = pd.read_csv(StringIO(csv), dtype=str, keep_default_na=False)
    tables = [Table(g.title, g.header, g.rows, g.notes, n, n_labels=2) for n, g in by_name.items()]
    return [*tables, Table(name=csv_name, values=values)]


def _figures(results: Results, found: federation.Findings | studies.Findings) -> Iterator[Figure]:
    from gambench.report.federation.figures import sheets as of_federation
    from gambench.report.studies.figures import sheets as of_studies

    sheets: list[Any]
    if isinstance(found, studies.Findings):
        sheets = list(of_studies(found))
    else:
        sheets = [sheet for dataset in found.datasets for sheet in of_federation(found, dataset)]
    for sheet in sheets:
        name = sheet.path.relative_to(results.root / "figures").as_posix()
        yield Figure(sheet.title, sheet.panels, sheet.caption, name, sheet.n_columns, sheet.legend)
