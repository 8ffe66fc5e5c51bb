from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_runs import fit_of, make_run, table, verdict
from pytest import approx

from gambench.additive import AdditiveModel, Term
from gambench.additive.binning import make_axis
from gambench.additive.explanation import explain
from gambench.additive.term import count_rows
from gambench.benchmark.plan import make_plan
from gambench.core.links import Identity
from gambench.core.schema import Schema
from gambench.data import load_dataset, synthetic
from gambench.errors import InputError
from gambench.estimators.baselines.linear import LinearRegressor
from gambench.estimators.truth import TruthClassifier, TruthRegressor
from gambench.report.sections.verdict.consistency import shape_gaps
from gambench.report.sections.verdict.recovery import recovery

XOR = np.array([[1, -1], [-1, 1]])


def truth_of(name):
    data = load_dataset(name)
    kind = TruthRegressor if data.task == "regression" else TruthClassifier
    settings = make_plan({"preset": "explanations"}).job(name, "truth", 0).settings
    return kind(**settings, random_state=0).fit(data.X, data.y), data.X, data.y


def test_the_true_tables_are_exact_and_pure_and_have_the_true_pairs():
    truth, X, y = truth_of("known_pairs")
    model = truth.to_additive()
    assert model.decision_function(X) == approx(synthetic.pairs_score(X))
    assert np.std(y - truth.predict(X)) == approx(1, abs=0.05)
    pairs = [name for name in model.term_names if "&" in name]
    assert pairs == ["smooth & slope", "stepped & kind", "left & right"]
    parts = model.contributions(X)
    for pair in pairs:
        for column in pair.split(" & "):
            assert parts[pair].groupby(X[column]).mean().abs().max() < 1e-6


def test_the_true_log_odds_are_calibrated_and_ignore_the_shadow():
    truth, X, y = truth_of("known_log_odds")
    stated = truth.predict_proba(X)[:, 1]
    assert (y - stated).groupby(pd.qcut(stated, 4), observed=True).mean().abs().max() < 0.03
    assert X["cause"].corr(X["shadow"]) > 0.85
    assert truth.to_additive().importances()[["shadow", "unrelated"]].max() < 1e-12


def triple(X):
    return X["smooth"] * X["stepped"] * X["unrelated"]


@pytest.mark.parametrize(
    ("function", "message"), [("", "Name the function"), (f"{__name__}.triple", "not a sum")]
)
def test_a_truth_that_cannot_be_tabulated_is_refused(function, message):
    X = synthetic.shapes_table("regression", 2000)
    with pytest.raises(InputError, match=message):
        TruthRegressor(function=function).fit(X[["smooth", "stepped", "unrelated"]], X["y"])


def test_recovery_is_the_error_over_the_rows():
    truth, X, y = truth_of("known_shapes")
    true, linear = truth.to_additive(), LinearRegressor().fit(X, y).to_additive()
    found = {(name, key): value for name, key, value in recovery(explain(linear), explain(true))}
    squares = ((linear.contributions(X) - true.contributions(X)) ** 2).mean()
    assert [found["rms_error", (name,)] for name in X] == approx(list(squares**0.5), abs=0.003)
    size = (true.contributions(X) ** 2).mean().sum()
    assert found["shape_error", ()] == approx(np.sqrt(squares.sum() / size), abs=0.002)


def test_an_effect_kept_inside_a_pair_is_no_error():
    truth = fit_of({"a": [0, 2], "b": [0, 0]}, {("a", "b"): XOR})
    hidden = fit_of({"a": [5, 5], "b": [0, 0]}, {("a", "b"): XOR + np.array([[0], [2]])})
    found = {name: value for name, key, value in recovery(hidden, truth) if not key}
    expected = {"shape_error": 0, "pairs_found": 1, "pair_error": 0, "false_pairs": 0}
    assert found == approx(expected, abs=0.01)


def test_the_report_scores_pairs_and_keeps_the_truth_out_of_the_contest(tmp_path):
    mains = {"a": [-1, 1], "b": [0, 0], "c": [0, 0]}
    fits = {
        "truth": {0: fit_of(mains, {("a", "b"): XOR})},
        "half": {0: fit_of(mains | {"a": [-0.5, 0.5]}, {("a", "b"): XOR / 2, ("b", "c"): XOR})},
        "flat": {0: fit_of(mains | {"a": [0, 0]})},
    }
    results = make_run(tmp_path, {"d": {name: [1.0] for name in fits}})
    first, *others = results.records
    first = replace(first, estimator="gambench.estimators.truth.TruthRegressor")
    results = replace(results, records=(first, *others))
    verdict(results, {"d": fits})
    found = table(results, "recovery").pivot_table("value", "model", "measure")
    measures = ["shape_error", "pairs_found", "pair_error", "false_pairs"]
    assert list(found.loc["half", measures]) == approx([0.5, 0, 0.5, 1])
    assert list(found.loc["flat", measures]) == approx([1, 0, 1, 0])
    assert table(results, "agreement")[["model", "other"]].values.tolist() == [["half", "flat"]]
    assert (tmp_path / "figures" / "d" / "verdict_recovery.png").exists()


def test_the_shape_gap_is_that_over_the_rows_whatever_the_bins():
    rng = np.random.default_rng(0)
    spent = np.where(rng.random(6000) < 0.6, 0, rng.lognormal(3, 1, 6000))
    X = pd.DataFrame({"spent": np.where(rng.random(6000) < 0.1, np.nan, spent)})
    X["town"] = rng.choice(["x", "y", "z"], 6000, p=[0.7, 0.2, 0.1])
    models = []
    for bins, rows in ((8, X[:4800]), (300, X[1200:]), (1000, X[600:5400]), (1000, X[::2])):
        schema = Schema.infer(rows)
        terms = []
        for position, values in enumerate(schema.encode(rows).T):
            axis = make_axis(position, schema.columns[position], values, bins)
            counts = count_rows([axis], [axis.slots(values)], np.ones(len(rows)))
            scores = np.sin(counts.cumsum() / len(rows) * 6 + rng.normal(0, 0.5))
            terms.append(Term([axis], (scores - counts @ scores / len(rows))[:, None], counts))
        models.append(AdditiveModel(schema, Identity(), None, 0.0, terms))
    parts = [model.contributions(X).to_numpy() for model in models]
    expected = [
        [np.sqrt(2 * np.sum((a - b) ** 2) / np.sum(a**2 + b**2)) for a in parts] for b in parts
    ]
    assert shape_gaps([explain(model) for model in models]) == approx(np.array(expected), abs=0.02)


def test_stability_is_within_a_model_and_agreement_within_a_fold(tmp_path):
    up, down = (fit_of({"a": [-side, side], "b": [0, 0]}) for side in (1, -1))
    fits = {"steady": {0: up, 1: up}, "flips": {0: up, 1: down}}
    fits["private"] = dict.fromkeys((0, 1), up.without_tables())
    results = make_run(tmp_path, {"$d_": {name: [1.0, 2.0] for name in fits}})
    page = verdict(results, {"$d_": fits})
    stability, agreement = table(results, "stability"), table(results, "agreement")
    assert list(stability["shape_gap"]) == approx([0, 2, np.nan], nan_ok=True)
    assert list(stability["importance_correlation"]) == approx([1, 1, 1])
    assert list(agreement["shape_gap"]) == approx([1, np.nan, np.nan], nan_ok=True)
    assert page.count("<svg") == 2 and "nan" not in page

    verdict(make_run(tmp_path, {"d": {"rf": [1.0]}}))
    assert not [*tmp_path.glob("*/verdict_stability*"), *tmp_path.glob("*/verdict_agreement*")]
