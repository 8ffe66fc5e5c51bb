from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_runs import make_run, table, verdict
from pytest import approx
from scipy import stats

from gambench.benchmark.run import Failure
from gambench.report.significance import (
    cliques,
    corrected_t_test,
    critical_difference,
    friedman,
    holm,
)


def test_without_overlap_the_test_is_scipys():
    differences = np.random.default_rng(0).normal(0.5, 1, 7)
    ours, theirs = corrected_t_test(differences, 0), stats.ttest_1samp(differences, 0)
    assert (ours.t, ours.p) == approx((theirs.statistic, theirs.pvalue))
    assert ours.mean + ours.margin == approx(theirs.confidence_interval().high)


def false_positives(differences):
    """Without the correction, and with it."""
    return [
        np.mean([corrected_t_test(folds, ratio).p <= 0.05 for folds in differences])
        for ratio in (0, 1 / 4)
    ]


def test_the_level_holds_where_folds_correlate_by_their_share_of_the_rows():
    covariance = 0.8 * np.eye(5) + 0.2
    differences = np.random.default_rng(0).multivariate_normal(np.zeros(5), covariance, 3000)
    plain, corrected = false_positives(differences)
    assert plain > 0.12 and corrected == approx(0.05, abs=0.01)


def test_the_correction_halves_false_positives_between_two_equal_learners():
    # Mirror images of each other, so they are equally good, yet a sample favours one in all folds.
    y = np.random.default_rng(0).normal(size=(2000, 5, 20))
    trained = (y.sum(axis=(1, 2))[:, None] - y.sum(axis=2))[..., None] / 80
    up, down = (((y - (side - trained) / 2) ** 2).mean(axis=2) for side in (1, -1))
    assert false_positives(up - down) == approx([0.18, 0.08], abs=0.015)


def test_differences_without_variance_prove_nothing():
    assert corrected_t_test(np.zeros(5), 0.25).p == 1
    assert np.isnan(corrected_t_test(np.array([0.3 - 0.2, 0.2 - 0.1]), 0.25).p)
    assert np.isnan(corrected_t_test(np.array([0.1]), 0.25).p)


def test_holm_by_hand():
    adjusted = holm([0.01, 0.04, np.nan, 0.03, 0.005])
    assert adjusted == approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_rejects_what_stepping_down_rejects(p):
    rejected = set()
    for done, index in enumerate(np.argsort(p)):
        if p[index] * (len(p) - done) > 0.05:
            break
        rejected.add(index)
    assert set(np.flatnonzero(holm(p) <= 0.05)) == rejected


def test_friedman_agrees_with_scipy_on_many_tied_data_sets():
    scores = (np.random.default_rng(1).normal(size=(60, 4)) + np.arange(4) / 10).round()
    statistic, p = friedman(stats.rankdata(scores, axis=1))
    expected = stats.friedmanchisquare(*scores.T)
    assert statistic == approx(expected.statistic)
    assert p == approx(expected.pvalue, abs=0.015)


def test_friedman_agrees_with_enumeration_on_few():
    ranks = np.array([[1, 2, 3], [1, 3, 2], [1, 2.5, 2.5], [2, 1, 3]])
    every = np.array(list(product(*map(permutations, ranks))))
    exact = np.mean((every.sum(axis=1) ** 2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum())
    assert friedman(ranks)[1] == approx(exact, abs=0.01)
    assert friedman(np.full((3, 3), 2.0)) == (0, 1)


def test_the_critical_difference_of_two_models_is_the_normal_bound():
    # One average rank less the other has a variance of 1 / n.
    assert critical_difference(2, 9) == approx(stats.norm.ppf(0.975) / 3, rel=1e-5)


def test_shuffled_ranks_pass_the_critical_difference_one_time_in_twenty():
    ranks = np.random.default_rng(0).random((4000, 40, 6)).argsort(axis=2).mean(axis=1)
    assert np.mean(np.ptp(ranks, axis=1) > critical_difference(6, 40)) == approx(0.05, abs=0.012)


def test_bars_are_the_longest_runs():
    assert cliques(np.array([1, 1.5, 2.2, 2.4, 5]), 1) == [(0, 1), (1, 3)]
    assert cliques(np.array([1, 2, 3.0]), np.inf) == [(0, 2)]


def test_the_report_pairs_folds_and_corrects_over_all_pairs(tmp_path):
    base = np.array([10, 50, 20, 40, 30.0])
    scores = {"worse": base + np.arange(1, 6), "best": base, "some": base[:2] + np.array([1, 9])}
    results = make_run(tmp_path, {"d": scores})
    verdict(results)
    tests = table(results, "paired_tests").set_index(["model", "against"])
    # The differences have mean 3 and variance 2.5, and a fifth of the rows are test rows.
    t = 3 / np.sqrt((1 / 5 + 1 / 4) * 2.5)
    p = 2 * stats.t.sf(t, 4)
    assert list(tests.loc["worse", "best"][["t", "p", "p_holm"]]) == approx([t, p, 3 * p])
    assert list(tests.loc["some", "best"][["folds", "difference"]]) == [2, 5]


def test_one_fold_and_two_data_sets_get_no_test(tmp_path):
    page = verdict(make_run(tmp_path, {name: {"a": [1.0], "b": [2.0]} for name in "xy"}))
    assert "No test on x, y" in page and "No test, which takes" in page
    assert not [*tmp_path.glob("tables/verdict_[rp]a*"), *tmp_path.glob("figures/*")]


def test_ranks_leave_out_a_failed_model_and_share_ties(tmp_path):
    own = {"top": [0.9, 0.8], "tie": [0.7, 0.6], "tie2": [0.6, 0.7], "broken": [0.99, 0.99]}
    scores = dict.fromkeys("uvwxyz", own) | {"z": own | {"broken": [0.99]}, "empty": {"top": [0.5]}}
    scores["y"] = scores["z"]
    failures = [Failure(name, "broken", 1, "key", "No.") for name in "yz"]
    results = make_run(tmp_path, scores, "auc", failures=failures)
    page = verdict(results)
    ranks = table(results, "ranks").set_index("model")
    assert ranks["average_rank"].to_dict() == {"top": 1, "tie": 2.5, "tie2": 2.5}
    assert ranks["p"].iloc[0] == approx(3 / 3**6, abs=0.002)
    assert "want of scores: empty, broken" in page and "Critical difference 1.35" in page
    assert (tmp_path / "figures" / "verdict_ranks.pdf").exists()


@pytest.mark.usefixtures("no_figures")
def test_no_model_is_put_above_another_unless_friedman_rejects(tmp_path):
    page = verdict(make_run(tmp_path, {name: {"a": [1.0], "b": [2.0]} for name in "wxyz"}))
    # The ranks are 1 apart, and Nemenyi's difference is 0.98, but 2 of 16 orders are as extreme.
    assert "no model is shown to rank above another" in page
    assert "| a | GAM | 1.00 | 0 | 0 |" in (tmp_path / "tables" / "verdict_ranks.md").read_text()
