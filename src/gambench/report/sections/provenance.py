"""How the scores came about: library versions, and each model's settings on each data set."""

import json

import pandas as pd

from gambench.benchmark.record import Record
from gambench.render import Section, Table
from gambench.report.comparison import Comparison


def provenance_section(comparison: Comparison) -> Section:
    records = comparison.results.records
    seen = sorted({item for record in records for item in record.versions.items()})
    versions = pd.DataFrame(seen, columns=["Library", "Version"])
    tables = [_table("Versions", versions)]
    for dataset in comparison.datasets:
        rows = [
            {"Model": style.label, **_settings(record)}
            for model, style in comparison.styles.items()
            for record in records
            if (record.dataset, record.model) == (dataset.name, model)
        ]
        if rows:
            tables.append(_table(dataset.label, pd.DataFrame(rows)))
    opening = f"Preset: {comparison.run.preset}. Where folds differ, each value is listed."
    return Section("Settings and versions", [opening], tables)


def _settings(record: Record) -> dict[str, str]:
    settings = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in record.settings.items())
    return {
        "Estimator": record.estimator,
        "Settings": ", ".join(settings),
        "Seed": str(record.seed),
        "Device": record.device,
        "Threads": str(record.threads),
        "Rows": ", ".join(f"{n:,} {part}" for part, n in record.rows.items()),
        "Data SHA-256": record.data_sha256[:12],
    }


def _table(title: str, facts: pd.DataFrame) -> Table:
    """A row for each value of the first column."""
    groups = facts.groupby(facts.columns[0], sort=False, as_index=False)
    rows = groups.agg(lambda values: "; ".join(values.unique())).to_numpy().tolist()
    return Table(title, list(facts), rows, n_labels=facts.shape[1])
