"""Runs made in memory from given scores and shapes, and their verdicts."""

import numpy as np
import pandas as pd

from gambench.additive import AdditiveModel, Axis, Term
from gambench.additive.explanation import explain
from gambench.benchmark import record
from gambench.benchmark.run import DatasetInfo, ModelInfo, Run
from gambench.core.cards import load_cards
from gambench.core.links import Identity
from gambench.core.schema import Column, Schema
from gambench.render import Tab
from gambench.render.files import write_files
from gambench.render.html import page_html
from gambench.report.comparison import Comparison
from gambench.report.sections.verdict import verdict_sections

CARDS = load_cards()


def make_run(root, scores, metric="rmse", rows=None, reduced=False, failures=()):
    """`scores[dataset][model]` has a value for each fold. Built-in names get their cards' facts."""
    names = dict.fromkeys(model for own in scores.values() for model in own)
    labels = {name: card.label for name, card in (CARDS.models | CARDS.datasets).items()}
    models = tuple(ModelInfo(name, labels.get(name, name), "GAM", "") for name in names)
    datasets, records = [], []
    for name, own in scores.items():
        card = CARDS.datasets.get(name)
        total, folds = rows or (card.size.rows if card else 100), max(map(len, own.values()))
        task, target = (
            ("regression" if metric == "rmse" else "binary"),
            card.target if card else "y",
        )
        facts = task, target, metric, tuple(range(folds)), "", dict.fromkeys(own, "key")
        datasets.append(DatasetInfo(name, labels.get(name, name), *facts))
        sizes = {"train": total - total // 5, "test": total // 5}
        for model, values in own.items():
            for fold, value in enumerate(values):
                how = "key", "package.Model", {}, 0, 1, "", {}, "cpu", 2.0, 1.0, (), sizes
                records.append(record.Record(name, model, fold, *how, {metric: value}, {}, False))
    run = Run("trial", "Trial", reduced, (), models, tuple(datasets))
    return record.Results(root, run, tuple(records), tuple(failures))


def verdict(results, fits=None, **files):
    """Write the verdict's files, and return its page."""
    sections = verdict_sections(Comparison(results), fits or {}, **files)
    write_files(results.root, sections)
    return page_html("Trial", [Tab("verdict", "Verdict", sections)], results.root)


def table(results, stem):
    return pd.read_csv(results.root / "tables" / f"verdict_{stem}.csv")


def fit_of(shapes, pairs=None):
    """Columns that take 0, 1, 2, ... equally often, with these effects; `pairs` are tables."""
    axes = {
        n: Axis(i, edges=np.arange(len(s) - 1) + 0.5) for i, (n, s) in enumerate(shapes.items())
    }
    terms = []
    for key, scores in ({(name,): s for name, s in shapes.items()} | (pairs or {})).items():
        scores = np.array(scores, dtype=float)
        counts = np.pad(np.ones(scores.shape) / scores.size, (0, 1))
        terms.append(Term([axes[name] for name in key], np.pad(scores, (0, 1))[..., None], counts))
    schema = Schema(tuple(shapes), tuple(Column(name, "number") for name in shapes), {})
    return explain(AdditiveModel(schema, Identity(), None, 0.0, terms))
