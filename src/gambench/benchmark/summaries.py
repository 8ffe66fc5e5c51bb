"""What a report reads of each cell beside its record, the same from a run as from a kept folder."""

import json
import lzma
from dataclasses import dataclass
from pathlib import Path

from gambench.additive import AdditiveModel
from gambench.additive.explanation import Explanation, explain
from gambench.benchmark import record
from gambench.benchmark.curves import Curves, curves_of
from gambench.benchmark.json_files import FORMAT, parse, reading
from gambench.benchmark.record import Record, Results
from gambench.core.files import replacing


@dataclass(frozen=True)
class CellSummary:
    """Only an additive model has an `explanation`."""

    curves: Curves
    explanation: Explanation | None


Summaries = dict[tuple[str, int], CellSummary]  # By model and fold.
Explanations = dict[str, dict[str, dict[int, Explanation]]]  # By data set, model and fold.


def read_summaries(results: Results, dataset: str) -> Summaries:
    """One for each of the data set's records."""
    records = [own for own in results.records if own.dataset == dataset]
    wanted = [(own.model, own.fold) for own in records if results.is_kept(own)]
    kept = _load(record.kept_summaries(results.root, dataset), wanted) if wanted else {}
    return {
        (r.model, r.fold): kept.get((r.model, r.fold)) or _summarise(results, r) for r in records
    }


def read_explanations(results: Results) -> Explanations:
    return {d.name: explanations(read_summaries(results, d.name)) for d in results.run.datasets}


def explanations(summaries: Summaries) -> dict[str, dict[int, Explanation]]:
    """By model and fold, with just the tables that every kept folder has too."""
    found: dict[str, dict[int, Explanation]] = {}
    for (model, fold), summary in summaries.items():
        if summary.explanation:
            found.setdefault(model, {})[fold] = summary.explanation.leading()
    return found


def _summarise(results: Results, cell: Record) -> CellSummary:
    predictions = results.predictions(cell)
    assert predictions is not None
    model = results.model_path(cell)
    explanation = explain(AdditiveModel.load(model), cell.classes) if model else None
    return CellSummary(curves_of(predictions), explanation)


def save_summaries(summaries: Summaries, path: Path) -> None:
    """All in one file, since models and folds share most of their bins and counts."""
    cells = [
        {
            "model": model,
            "fold": fold,
            "curves": summary.curves,
            "explanation": summary.explanation and summary.explanation.to_plain(),
        }
        for (model, fold), summary in summaries.items()
    ]
    text = json.dumps({"format": FORMAT, "cells": cells}, separators=(",", ":"))
    with replacing(path) as partial:
        partial.write_bytes(lzma.compress(text.encode()))


def _load(path: Path, wanted: list[tuple[str, int]]) -> Summaries:
    with reading(path):
        content = parse(lzma.decompress(path.read_bytes()), path)
        cells = {(cell["model"], cell["fold"]): cell for cell in content["cells"]}
        return {
            name: CellSummary(cells[name]["curves"], plain and Explanation.from_plain(plain))
            for name in wanted
            for plain in [cells[name]["explanation"]]
        }
