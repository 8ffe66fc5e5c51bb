"""What a run measured, arranged for comparing."""

import math
from functools import cached_property

from gambench.benchmark.record import Results
from gambench.benchmark.run import DatasetInfo, ModelInfo
from gambench.benchmark.summaries import Explanations
from gambench.core.cards import DatasetCard, load_cards
from gambench.report.table import ordered_models, run_label, scored

ByFold = dict[int, float]
_TRUTH = "gambench.estimators.truth."


class Measured:
    """`models` are in table order, without the `truths`: true functions compete with nothing.

    A model counts on the folds that it has finished, and not at all where one of them failed.
    """

    def __init__(self, results: Results, explanations: Explanations) -> None:
        self.results = results
        self.label, self.datasets = run_label(results.run), results.run.datasets
        self.truths = sorted({r.model for r in results.records if r.estimator.startswith(_TRUTH)})
        self.models = [m for m in ordered_models(results) if m.name not in self.truths]
        self.scores: dict[tuple[str, str, str], ByFold] = {}
        self.explanations: Explanations = {}
        for cell in (
            r for d in self.datasets for m in results.run.models for r in scored(results, d, m)
        ):
            if own := explanations.get(cell.dataset, {}).get(cell.model):
                self.explanations.setdefault(cell.dataset, {})[cell.model] = own
            values = {"fit_seconds": cell.fit_seconds, "peak_mb": cell.peak_mb, **cell.metrics}
            # Not every record states these two, but they follow exactly.
            values.setdefault("mse", values.get("rmse", math.nan) ** 2)
            values.setdefault("error", 1 - values.get("accuracy", math.nan))
            for metric, value in values.items():
                if math.isfinite(value):
                    self.scores.setdefault((cell.dataset, cell.model, metric), {})[cell.fold] = (
                        value
                    )

    def main_scores(self, dataset: DatasetInfo) -> dict[ModelInfo, ByFold]:
        """In the metric that heads the table, for the models that have any."""
        found = {m: self.scores.get((dataset.name, m.name, dataset.metric)) for m in self.models}
        return {model: folds for model, folds in found.items() if folds}

    def rows(self, dataset: DatasetInfo) -> tuple[int, int]:
        """How many rows a fold tests on, and how many the data set has."""
        counts = [r.rows for r in self.results.records if r.dataset == dataset.name]
        fullest = max(counts, key=lambda rows: sum(rows.values()), default={"test": 0})
        return fullest["test"], sum(fullest.values())

    def is_replaced(self, dataset: DatasetInfo) -> bool:
        """Whether a built-in name stands for another target, table or number of folds here."""
        card, (test, rows) = self._cards.get(dataset.name), self.rows(dataset)
        if card is None or not rows:
            return False
        same_rows = card.size is None or math.isclose(rows, card.size.rows, rel_tol=0.01)
        same_split = card.split.folds in (1, round(rows / test))
        return not (dataset.target == card.target and same_rows and same_split)

    @cached_property
    def _cards(self) -> dict[str, DatasetCard]:
        return load_cards().datasets
