"""The exact sum against a list of every tree, and the sampler against the exact sum."""

from math import log, prod

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from gambench import BayesianTreesClassifier, BayesianTreesRegressor

PRIOR = {"split_prior": 0.8, "depth_decay": 0.7, "max_depth": 3}


def questions(values):
    """Every cut of a column, as the rows that it sends left."""
    missing = values.isna().to_numpy()
    present = sorted(values.dropna().unique())
    if not pd.api.types.is_numeric_dtype(values):
        levels = [(values == level).to_numpy() for level in present] + [missing] * int(
            missing.any()
        )
        return levels[:1] if len(levels) == 2 else levels
    below = [(values <= value).to_numpy() for value in present[:-1]]
    return [*below, *(left | missing for left in below), missing] if missing.any() else below


def every_tree(cuts, rows, depth=0):
    """Each tree as its prior, the rows of its leaves, and the columns that it uses."""
    valid = {name: [q for q in own if 0 < q[rows].sum() < rows.sum()] for name, own in cuts.items()}
    valid = {name: own for name, own in valid.items() if own and depth < PRIOR["max_depth"]}
    split = PRIOR["split_prior"] / (1 + depth) ** PRIOR["depth_decay"] if valid else 0
    trees = [(1 - split, [rows], set())]
    for name, own in valid.items():
        for left in own:
            rights = every_tree(cuts, rows & ~left, depth + 1)
            trees += [
                (split / len(valid) / len(own) * a[0] * b[0], a[1] + b[1], {name} | a[2] | b[2])
                for a in every_tree(cuts, rows & left, depth + 1)
                for b in rights
            ]
    return trees


def urn(y, alpha):
    """A leaf's log-likelihood as a product of one-step predictions, and its next prediction."""
    counts, steps = alpha.copy(), []
    for label in y:
        steps.append(counts[label] / counts.sum())
        counts[label] += 1
    return log(prod(steps)), counts / counts.sum()


def joint_student(y, leaves):
    """The same for numbers, which are jointly Student's t."""
    z = (y - leaves.centre) / leaves.scale
    shape = leaves.noise * np.eye(len(y)) + 1
    mean = leaves.centre + leaves.scale * np.linalg.solve(shape, z).sum()
    return stats.multivariate_t(np.zeros(len(y)), shape, df=4).logpdf(z), np.array([mean])


def small_table(seed, kind):
    rng = np.random.default_rng(seed)
    columns = {
        "binary": {"a": [0, 1], "b": [0, 1], "c": ["no", "yes"]},
        "ordered": {"a": [0, 1], "b": [1.5, 2.5, 7.0]},
        "categories": {"a": [0, 1], "b": ["x", "y", None]},
        "missing": {"a": [0, 1], "b": [1.5, 2.5, np.nan]},
    }[kind]
    X = pd.DataFrame({name: rng.permutation(levels * 12)[:24] for name, levels in columns.items()})
    return X, 1.5 * X["a"].to_numpy() * (X["b"] == X["b"].dropna().iloc[0]) + rng.normal(size=24)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("kind", ["binary", "ordered", "categories", "missing"])
@given(seed=st.integers(0, 1000))
@settings(max_examples=3, deadline=None, derandomize=True)
def test_the_exact_sum_is_the_sum_over_a_list_of_every_tree(kind, n_classes, seed):
    X, signal = small_table(seed, kind)
    y = pd.qcut(signal, n_classes, labels=False).to_numpy() if n_classes else signal.to_numpy()
    family = BayesianTreesClassifier if n_classes else BayesianTreesRegressor
    model = family(method="exact", weight_meaning="counts", **PRIOR).fit(X, y)

    trees = every_tree({name: questions(X[name]) for name in X}, np.ones(len(X), dtype=bool))
    assert sum(prior for prior, _, _ in trees) == pytest.approx(1)
    distinct = {rows.tobytes(): rows for _, leaves, _ in trees for rows in leaves}
    fits = {
        key: urn(y[rows], model.leaves_.alpha)
        if n_classes
        else joint_student(y[rows], model.leaves_)
        for key, rows in distinct.items()
    }
    joint = np.array([log(p) + sum(fits[r.tobytes()][0] for r in leaves) for p, leaves, _ in trees])
    posterior = np.exp(joint - logsumexp(joint))
    expected = sum(
        chance * np.outer(rows, fits[rows.tobytes()][1])
        for chance, (_, leaves, _) in zip(posterior, trees, strict=True)
        for rows in leaves
    )

    assert_allclose(model.run_log_evidence_, [logsumexp(joint)])
    assert_allclose(model.predict_proba(X) if n_classes else model.predict(X)[:, None], expected)
    use = [posterior @ [name in used for _, _, used in trees] for name in X]
    assert_allclose(model.feature_probabilities(), use)
    top = [tree.probability for tree in model.top_trees(7)]
    assert_allclose(top, np.sort(posterior)[::-1][:7])


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(150, 5))).add_prefix("x")
    X["x4"] = rng.choice([1.0, 2.0, 3.0, np.nan], 150)
    signal = 2.0 * (X["x0"] ^ X["x1"]) + 1.0 * X["x2"] - 1.5
    return X, (signal + rng.logistic(size=150)).to_numpy()


@pytest.mark.parametrize("family", [BayesianTreesClassifier, BayesianTreesRegressor])
def test_one_run_of_the_sampler_tends_to_the_exact_sum(problem, family):
    X, y = problem
    y = y > 0 if family is BayesianTreesClassifier else y / y.std()
    exact = family(method="exact").fit(X, y)
    few, many = (
        family(method="sampled", n_runs=1, n_trees=n_trees, random_state=0).fit(X, y)
        for n_trees in (10, 50_000)
    )

    def gap(model):
        return np.abs(model._decision(X) - exact._decision(X)).mean()

    assert gap(many) < 0.015 < gap(few)
    assert_allclose(many.run_log_evidence_, exact.run_log_evidence_, atol=0.1)
    assert_allclose(many.feature_probabilities(), exact.feature_probabilities(), atol=0.03)
    assert many.top_trees(1)[0].log_joint == pytest.approx(exact.top_trees(1)[0].log_joint)
    assert many.top_trees(1)[0].probability is None


def test_even_small_runs_estimate_the_evidence_without_bias():
    X, signal = small_table(1, "missing")
    exact = BayesianTreesClassifier(method="exact").fit(X, signal > 0)
    sampled = BayesianTreesClassifier(
        method="sampled", n_trees=3, n_runs=400, n_jobs=1, random_state=0
    ).fit(X, signal > 0)
    ratios = np.exp(sampled.run_log_evidence_ - exact.run_log_evidence_)
    assert abs(ratios.mean() - 1) < 3 * stats.sem(ratios) < 0.1


def test_the_default_sampler_is_near_the_exact_sum(problem):
    X, y = problem
    exact, sampled = (
        BayesianTreesClassifier(method=method, random_state=0).fit(X, y > 0)
        for method in ("auto", "sampled")
    )
    assert (exact.method_, sampled.method_) == ("exact", "sampled")
    assert np.abs(exact.predict_proba(X) - sampled.predict_proba(X)).mean() < 0.03


def test_greedy_growth_finds_a_plain_rule_and_misses_a_hidden_one():
    X = pd.DataFrame(np.indices((2, 2, 2, 25))[:3].reshape(3, -1).T, columns=list("abc"))
    plain = BayesianTreesClassifier().fit(X, X["a"]).compare_with_greedy(X)
    assert (plain.log_odds, plain.shared_rules, plain.mean_gap) == (0, 1, 0)
    hidden = BayesianTreesClassifier().fit(X, X["a"] ^ X["b"]).compare_with_greedy(X)
    assert (len(hidden.greedy.rules), len(hidden.best.rules)) == (1, 4)
    assert hidden.log_odds > 100 and hidden.shared_rules == 0 and hidden.mean_gap > 0.45


def test_class_intervals_are_quantiles_of_the_mixture_of_trees():
    X = pd.DataFrame({"a": [0] * 12 + [1] * 12})
    y = np.array([0] * 8 + [1] * 4 + [0] * 3 + [1] * 9)
    model = BayesianTreesClassifier().fit(X, y)
    split = model.feature_probabilities()["a"]
    whole, first = (stats.beta(*(model.leaves_.alpha + n)) for n in ([11, 13], [8, 4]))
    ends = model.predict_interval(X[:1], level=0.8)[0]
    assert_allclose(split * first.cdf(ends[0]) + (1 - split) * whole.cdf(ends[0]), [0.1, 0.9], 1e-5)
    assert_allclose(ends[1], 1 - ends[0, ::-1])


def test_intervals_cover_new_values_and_widen_with_the_noise():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    noisy = X[:, 1] > 0.5
    y = 100 + 5 * (X[:, 0] > 0.5) + np.where(noisy, 2, 0.5) * rng.normal(size=3000)
    model = BayesianTreesRegressor(n_runs=4, random_state=0).fit(X[:1500], y[:1500])
    low, high = model.predict_interval(X[1500:], level=0.9).T
    inside, noisy = (low < y[1500:]) & (y[1500:] < high), noisy[1500:]
    assert_allclose([inside[noisy].mean(), inside[~noisy].mean()], 0.9, atol=0.04)
    assert np.median((high - low)[noisy]) > 3 * np.median((high - low)[~noisy])
