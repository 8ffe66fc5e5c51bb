"""On each data set, which models differ by more than its folds can explain."""

import math
from functools import partial
from itertools import combinations

import pandas as pd

from gambench.benchmark.run import DatasetInfo
from gambench.render import METRICS, Entry, Section, Table, format_score
from gambench.report.comparison import Comparison
from gambench.report.sections.verdict.wording import verdict_entry
from gambench.report.significance import LEVEL, corrected_t_test, holm


def paired_tests_section(comparison: Comparison) -> Section:
    sentences, tables, untested = [], [], []
    for dataset in comparison.datasets:
        scores = pd.DataFrame(comparison.rival_scores(dataset)).sort_index()
        if (tests := _tests(comparison, dataset, scores)).empty:
            untested += [] if scores.empty else [dataset.label]
            continue
        leader, differ = tests["against"][0], tests["p_holm"] <= LEVEL
        of_leader = differ[tests["against"] == leader]
        among = " the models with the most folds" if scores.count().nunique() > 1 else ""
        sentences.append(
            f"{dataset.label}: {comparison.model_labels[leader]} leads{among}, and differs "
            f"significantly from {of_leader.sum()} of the {len(of_leader)} others. Of all "
            f"{len(tests)} pairs, {differ.sum()} differ."
        )
        tables.append(_table(comparison, dataset, tests, leader, scores[leader].mean()))
    if untested:
        sentences.append(
            f"No test on {', '.join(untested)}: it takes two models with two folds in common."
        )
    return Section("Paired tests", sentences, tables)


def _tests(comparison: Comparison, dataset: DatasetInfo, scores: pd.DataFrame) -> pd.DataFrame:
    """Of each `model` less each that it is `against`, which has more folds or the better mean."""
    sign, (n_test, n_rows) = METRICS[dataset.metric].loss_sign, comparison.n_rows(dataset)
    order = sorted(scores, key=lambda model: (-scores[model].count(), sign * scores[model].mean()))
    rows = []
    for against, model in combinations(order, 2):
        differences = (scores[model] - scores[against]).dropna().to_numpy()
        if len(differences) > 1:
            test = corrected_t_test(differences, n_test / (n_rows - n_test))
            rows.append([dataset.name, dataset.metric, model, against, len(differences), *test])
    names = ["dataset", "metric", "model", "against", "folds", "difference", "margin_95", "t", "p"]
    tests = pd.DataFrame(rows, columns=names)
    return tests.assign(p_holm=holm(tests["p"]))


def _table(
    comparison: Comparison, dataset: DatasetInfo, tests: pd.DataFrame, leader: str, size: float
) -> Table:
    metric, labels = METRICS[dataset.metric], comparison.model_labels
    signed = partial(format_score, metric=dataset.metric, like=size, signed=True, extra=1)
    rows = []
    for test in tests[tests["against"] == leader].itertuples():
        outcome: list[str | Entry] = ["", "", "", "no variance"]
        if not math.isnan(test.p):
            ends = (signed(test.difference + side * test.margin_95) for side in (-1, 1))
            way = "worse" if metric.loss_sign * test.difference > 0 else "better"
            verdict = verdict_entry(way if test.p_holm <= LEVEL else "not shown")
            outcome = [" to ".join(ends), f"{test.p:.2g}", f"{test.p_holm:.2g}", verdict]
        rows.append([labels[test.model], str(test.folds), signed(test.difference), *outcome])
    header = ["Model", "Folds", "Difference", "95% interval", "p", "p after Holm", "Verdict"]
    notes = [
        "Nadeau and Bengio's corrected resampled t-test, which allows for the training rows that "
        "folds share. The interval is for one comparison alone.",
        "The leader was chosen by these same scores, so Holm's correction counts all "
        f"{len(tests)} pairs of models, at a level of {LEVEL}. With few folds that finds only "
        "large differences: not shown does not mean equal.",
    ]
    title = f"{metric.heading} on {dataset.label}, less {labels[leader]}: {comparison.label}"
    return Table(title, header, rows, notes, "verdict_paired_tests", tests, folded=True)
