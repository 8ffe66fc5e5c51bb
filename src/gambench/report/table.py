"""What a table says: means over folds, the best of each group, ranks and notes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np
import pandas as pd

from gambench.benchmark.record import DatasetInfo, ModelInfo, Record, Results, Run

GROUPS = {"GAM": "GAM", "GA2M": "GA2M", "full": "Full complexity"}


@dataclass(frozen=True)
class Quantity:
    """`digits` counts significant digits; without it there are three decimals."""

    label: str
    higher_is_better: bool
    digits: int | None = None

    @property
    def heading(self) -> str:
        return f"{self.label} {'↑' if self.higher_is_better else '↓'}"


QUANTITIES = {
    "auc": Quantity("AUC", True),
    "log_loss": Quantity("Log-loss", False),
    "calibration_error": Quantity("Calibration error", False),
    "accuracy": Quantity("Accuracy", True),
    "rmse": Quantity("RMSE", False, 4),
    "mae": Quantity("MAE", False, 4),
    "r2": Quantity("R²", True),
    "fit_seconds": Quantity("Fit, s", False, 2),
    "peak_mb": Quantity("Peak MB", False, 2),
}


@dataclass(frozen=True)
class Cell:
    """`text` is the mean as printed, or why there is none; `spread` is what follows the ±."""

    text: str
    spread: str = ""
    mean: float = math.nan
    sd: float = math.nan
    best: bool = False
    failed: bool = False


@dataclass(frozen=True)
class Column:
    dataset: DatasetInfo
    quantity: str

    @property
    def heading(self) -> str:
        return QUANTITIES[self.quantity].heading


@dataclass(frozen=True)
class Row:
    model: ModelInfo
    mark: str
    cells: tuple[Cell, ...]
    rank: Cell


@dataclass(frozen=True)
class Table:
    """`groups` maps a group's heading to its rows. `notes` include the reasons for failures."""

    title: str
    columns: tuple[Column, ...]
    groups: dict[str, tuple[Row, ...]]
    ranked: bool
    notes: tuple[str, ...]

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.groups.values() for row in rows]


def score_table(results: Results) -> Table:
    columns = [Column(dataset, dataset.metric) for dataset in results.run.datasets]
    return _table(results, "Test scores", columns, ranked=True)


def log_loss_table(results: Results) -> Table | None:
    """None where no data set has classes."""
    columns = [Column(d, "log_loss") for d in results.run.datasets if d.task != "regression"]
    return _table(results, "Test log-loss", columns, ranked=True) if columns else None


def time_table(results: Results) -> Table:
    columns = [Column(dataset, "fit_seconds") for dataset in results.run.datasets]
    return _table(results, "Fit time in seconds", columns, ranked=True)


def dataset_table(results: Results, dataset: DatasetInfo, *costs: str) -> Table:
    """Every metric of one data set, then `costs` such as "fit_seconds"."""
    of_classes = ("auc", "log_loss", "calibration_error", "accuracy")
    metrics = ("rmse", "mae", "r2") if dataset.metric == "rmse" else of_classes
    columns = [Column(dataset, name) for name in (*metrics, *costs)]
    return _table(results, f"Test scores on {dataset.label}", columns, ranked=False)


def run_label(run: Run) -> str:
    unsaid = run.reduced and "reduced" not in run.label.lower()
    return run.label + " (reduced budget)" * unsaid


def ordered_models(results: Results) -> list[ModelInfo]:
    """By group. Within one, models with a note, such as those outside the paper, come last."""
    return sorted(results.run.models, key=lambda m: (list(GROUPS).index(m.group), bool(m.note)))


def finished(results: Results, dataset: DatasetInfo, model: ModelInfo) -> list[Record]:
    """A model's records on a data set; none unless it finished every fold."""
    records = [r for r in results.records if (r.dataset, r.model) == (dataset.name, model.name)]
    return records if len(records) == len(dataset.folds) else []


def measurements(records: Iterable[Record], quantity: str) -> np.ndarray:
    """One value for each fold on which `quantity` is defined."""
    folds = ({**r.metrics, "fit_seconds": r.fit_seconds, "peak_mb": r.peak_mb} for r in records)
    values = np.array([fold.get(quantity, math.nan) for fold in folds])
    return values[np.isfinite(values)]


def _table(results: Results, title: str, columns: Sequence[Column], ranked: bool) -> Table:
    models = ordered_models(results)
    by_column = [_cells(results, column, models) for column in columns]
    ranks = _rank_cells(columns, by_column, models)
    symbols = chain("†‡§¶", (f"({number})" for number in count(1)))
    marks = dict(zip(dict.fromkeys(m.note for m in models if m.note), symbols, strict=False))
    rows = [
        Row(model, marks.get(model.note, ""), tuple(cells), rank)
        for model, rank, *cells in zip(models, ranks, *by_column, strict=True)
    ]
    groups = {
        heading: members
        for group, heading in GROUPS.items()
        if (members := tuple(row for row in rows if row.model.group == group))
    }
    datasets = list({column.dataset.name: column.dataset for column in columns}.values())
    notes = [
        _method_note(datasets),
        *results.run.notes,
        *(f"{mark} {note}" for note, mark in marks.items()),
        *_undefined_notes(results, columns, models),
        *_failure_notes(results, datasets),
    ]
    if ranked and any(math.isnan(rank.mean) for rank in ranks):
        notes.append("Average ranks are among the models that have every score.")
    return Table(f"{title}: {run_label(results.run)}", tuple(columns), groups, ranked, tuple(notes))


def _cells(results: Results, column: Column, models: Sequence[ModelInfo]) -> list[Cell]:
    quantity, dataset = QUANTITIES[column.quantity], column.dataset
    values = [measurements(finished(results, dataset, m), column.quantity) for m in models]
    smallest = min((abs(v.mean()) for v in values if len(v)), default=0.0)
    cells = []
    for model, folds in zip(models, values, strict=True):
        failed = sum((f.dataset, f.model) == (dataset.name, model.name) for f in results.failures)
        if failed:
            cells.append(Cell(f"failed {failed}/{len(dataset.folds)}", failed=True))
        elif not len(folds):
            cells.append(Cell("undefined"))
        else:
            mean, sd = folds.mean(), folds.std(ddof=1) if len(folds) > 1 else math.nan
            # Scores share their decimals down a column; times span too many magnitudes for that.
            style = _number_style(quantity, mean if column.quantity == "fit_seconds" else smallest)
            spread = "" if math.isnan(sd) else format(sd, style)
            cells.append(Cell(format(mean, style), spread, float(mean), float(sd)))
    return _mark_best(cells, models, quantity.higher_is_better)


def _number_style(quantity: Quantity, size: float) -> str:
    if quantity.digits is None or size == 0:
        return ".3f"
    if not 1e-4 <= size < 1e7:
        return f".{quantity.digits - 1}e"
    magnitude = math.floor(math.log10(size))
    # Below 1 the leading zero counts as a digit, so that 0.712 is as long as an AUC.
    digits = min(quantity.digits, 3) if magnitude < 0 else quantity.digits
    return f".{max(0, digits - 1 - magnitude)}f"


def _mark_best(cells: Sequence[Cell], models: Sequence[ModelInfo], highest: bool) -> list[Cell]:
    """Cells that print the same as the best of their group share its mark."""
    marked = list(cells)
    for group in GROUPS:
        rivals = [
            i for i, m in enumerate(models) if m.group == group and not math.isnan(cells[i].mean)
        ]
        if rivals:
            best = (max if highest else min)(rivals, key=lambda i: cells[i].mean)
            for i in rivals:
                marked[i] = replace(cells[i], best=cells[i].text == cells[best].text)
    return marked


def _rank_cells(
    columns: Sequence[Column], by_column: Sequence[Sequence[Cell]], models: Sequence[ModelInfo]
) -> list[Cell]:
    losses = pd.DataFrame(
        [
            -cell.mean if QUANTITIES[column.quantity].higher_is_better else cell.mean
            for cell in cells
        ]
        for column, cells in zip(columns, by_column, strict=True)
    )
    # Every rank in an average must come from the same field of models.
    complete = losses.dropna(axis=0, how="all").dropna(axis=1)
    ranks = complete.rank(axis=1).mean().reindex(losses.columns)
    cells = [Cell("n/a") if math.isnan(rank) else Cell(f"{rank:.1f}", mean=rank) for rank in ranks]
    return _mark_best(cells, models, highest=False)


def _method_note(datasets: Sequence[DatasetInfo]) -> str:
    sizes = {len(dataset.folds) for dataset in datasets}
    if sizes == {1}:
        return "One fold, so there is no standard deviation."
    if len(sizes) == 1:
        return f"Mean ± standard deviation over {sizes.pop()} folds."
    each = ", ".join(f"{dataset.label} {len(dataset.folds)}" for dataset in datasets)
    return f"Mean ± standard deviation over folds ({each})."


def _undefined_notes(
    results: Results, columns: Sequence[Column], models: Sequence[ModelInfo]
) -> Iterable[str]:
    for column in columns:
        dataset, short = column.dataset, defaultdict(list)
        for model in models:
            records = finished(results, dataset, model)
            if (defined := len(measurements(records, column.quantity))) < len(records):
                short[defined].append(model.label)
        for defined, labels in short.items():
            yield (
                f"{QUANTITIES[column.quantity].label} on {dataset.label} is defined in only "
                f"{defined} of {len(dataset.folds)} folds, for {_names(labels, len(models))}."
            )


def _failure_notes(results: Results, datasets: Sequence[DatasetInfo]) -> Iterable[str]:
    labels = {model.name: model.label for model in results.run.models}
    for dataset in datasets:
        folds, alike = defaultdict(list), defaultdict(list)
        for failure in results.failures:
            if failure.dataset == dataset.name:
                folds[failure.model, failure.reason].append(str(failure.fold))
        for (model, reason), numbers in folds.items():
            alike[", ".join(numbers), reason].append(labels[model])
        for (where, reason), names in alike.items():
            unit = "folds" if "," in where else "fold"
            who = _names(names, len(labels))
            yield f"Failed on {dataset.label}, {unit} {where}: {who}. {reason}"
        if folds and any(r.weights for r in results.records if r.dataset == dataset.name):
            yield f"On {dataset.label}, an average leaves a model out where it failed."


def _names(labels: Sequence[str], n_models: int) -> str:
    return "every model" if len(labels) == n_models > 1 else ", ".join(labels)
