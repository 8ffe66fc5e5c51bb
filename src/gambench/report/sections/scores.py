"""The tables of scores: means over folds, the best of each group, and average ranks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from gambench.benchmark.record import Results
from gambench.benchmark.run import DatasetInfo
from gambench.render import METRICS, Entry, Section, Table, score_entry
from gambench.render.style import GROUPS
from gambench.report.comparison import Comparison
from gambench.report.sections import score_notes

_TITLES = {
    "scores": "Test scores",
    "log_loss": "Test log-loss",
    "fit_seconds": "Fit time in seconds",
}


@dataclass(frozen=True)
class _Column:
    """Everything is by model. `losses`, of which lower is better, are only over all folds."""

    entries: dict[str, Entry]
    losses: pd.Series
    means: pd.Series
    sds: pd.Series


def every_score(results: Results) -> pd.DataFrame:
    """One row for each finished fold and metric."""
    header = ["dataset", "model", "fold", "metric", "value", "fit_seconds", "peak_mb", "device"]
    rows = [
        [r.dataset, r.model, r.fold, metric, value, r.fit_seconds, r.peak_mb, r.device]
        for r in results.records
        for metric, value in r.metrics.items()
    ]
    return pd.DataFrame(rows, columns=header)


def scores_section(comparisons: dict[str, Comparison]) -> Section:
    """Scores, log-loss and fit time. A key of `comparisons` is the folder of its tables."""
    tables = [
        replace(table, name=f"{folder}/{name}".lstrip("/"))
        for name in _TITLES
        for folder, comparison in comparisons.items()
        if (table := ranked_table(comparison, name))
    ]
    return Section("All scores", tables=tables)


def ranked_table(comparison: Comparison, name: str = "scores") -> Table | None:
    """Data sets across, in their own metrics or in the one named. None if none has that one."""
    datasets = [d for d in comparison.datasets if name != "log_loss" or d.task != "regression"]
    if not datasets:
        return None
    measures = [(dataset, dataset.metric if name == "scores" else name) for dataset in datasets]
    models = [model for model in comparison.styles if any(model in d.keys for d in datasets)]
    columns = [_column(comparison, dataset, metric, models) for dataset, metric in measures]
    ranks = _average_ranks(comparison, columns, models)
    header = [f"{dataset.label}\n({METRICS[metric].heading})" for dataset, metric in measures]
    notes = score_notes.of_table(comparison, measures, [column.entries for column in columns])
    if 0 < ranks.means.count() < len(models):
        notes.append("Average ranks are among the models that have every score.")
    title = f"{_TITLES[name]}: {comparison.label}"
    table = _table(comparison, title, [*header, "Average\nrank"], [*columns, ranks], notes)
    return replace(table, values=_values(comparison, table, measures, columns, ranks))


def dataset_table(comparison: Comparison, dataset: DatasetInfo, *costs: str) -> Table:
    """Every metric of one data set across, then `costs` such as "fit_seconds"."""
    of_classes = ("auc", "log_loss", "calibration_error", "accuracy")
    usual = ("rmse", "mae", "r2") if dataset.task == "regression" else of_classes
    metrics = dict.fromkeys((dataset.metric, *usual, *costs))
    models = [model for model in comparison.styles if model in dataset.keys]
    columns = [_column(comparison, dataset, metric, models) for metric in metrics]
    measures = [(dataset, metric) for metric in metrics]
    notes = score_notes.of_table(comparison, measures, [column.entries for column in columns])
    title = f"Test scores on {dataset.label}: {comparison.label}"
    return _table(comparison, title, [METRICS[m].heading for m in metrics], columns, notes)


def _table(
    comparison: Comparison, title: str, header: list[str], columns: list[_Column], notes: list[str]
) -> Table:
    rows: list[list[str | Entry]] = [
        [GROUPS[style.group], Entry(style.label, model=style), *(c.entries[model] for c in columns)]
        for model, style in comparison.styles.items()
        if model in columns[0].entries
    ]
    header = ["Group", "Model", *header]
    return Table(title, header, rows, notes, n_labels=2, grouped=True, transposed=True)


def _column(
    comparison: Comparison, dataset: DatasetInfo, metric: str, models: list[str]
) -> _Column:
    records, n_folds = comparison.records(dataset), len(dataset.folds)
    scores = pd.DataFrame(comparison.scores(dataset, metric), columns=models, dtype=float)
    means, losses = scores.mean(), pd.Series(math.nan, models)
    # Scores share their decimals down a column; times span too many magnitudes for that.
    like = None if metric == "fit_seconds" else means.abs().min()
    entries = {}
    for model in models:
        if math.isnan(means[model]):
            entries[model] = score_notes.instead_of_a_score(comparison, dataset, model)
            continue
        mark = score_notes.BORROWED if comparison.borrows(records[model]) else ""
        if len(records[model]) < n_folds:
            mark += f" ({len(records[model])}/{n_folds} folds)"
        else:
            losses[model] = METRICS[metric].loss_sign * means[model]
        entries[model] = replace(score_entry(scores[model].dropna(), metric, like=like), mark=mark)
    return _Column(_with_best(comparison, entries, losses), losses, means, scores.std())


def _average_ranks(comparison: Comparison, columns: list[_Column], models: list[str]) -> _Column:
    # Every rank in an average must come from the same field of models.
    complete = pd.DataFrame([column.losses for column in columns]).dropna(how="all").dropna(axis=1)
    ranks = complete.rank(axis=1).mean().reindex(models)
    entries = {
        model: Entry("n/a", emphasis="faint") if math.isnan(rank) else Entry(f"{rank:.1f}")
        for model, rank in ranks.items()
    }
    return _Column(_with_best(comparison, entries, ranks), ranks, ranks, ranks * math.nan)


def _with_best(
    comparison: Comparison, entries: dict[str, Entry], losses: pd.Series
) -> dict[str, Entry]:
    """Entries that print the same as the best of their group share its mark."""
    marked = dict(entries)
    for _, rivals in losses.dropna().groupby(lambda model: comparison.styles[model].group):
        for model in rivals.index:
            if entries[model].text == entries[rivals.idxmin()].text:
                marked[model] = replace(entries[model], emphasis="best")
    return marked


def _values(
    comparison: Comparison,
    table: Table,
    measures: Sequence[score_notes.Measure],
    columns: Sequence[_Column],
    ranks: _Column,
) -> pd.DataFrame:
    """The title and the notes fill the last column, so that the file stays a table."""
    rows = []
    for model, rank in ranks.means.items():
        style = comparison.styles[model]
        row = {"group": GROUPS[style.group], "model": model, "label": style.label}
        best, notes = [], [f"{table.title}."]
        for (dataset, metric), column in zip(measures, columns, strict=True):
            entry, name = column.entries[model], f"{dataset.name}_{metric}"
            row[name] = entry.text if entry.emphasis == "bad" else column.means[model]
            row[f"{name}_sd"] = column.sds[model]
            if entry.emphasis == "best":
                best.append(dataset.name)
            if remark := score_notes.remark_on(entry):
                notes.append(f"{dataset.label}: {remark}.")
        of_others = set(comparison.footnotes(comparison.styles)) - {style.footnote}
        notes += [note for note in table.notes if note not in of_others]
        last = {"average_rank": rank, "best_in_group": " ".join(best), "notes": " ".join(notes)}
        rows.append(row | last)
    return pd.DataFrame(rows)
