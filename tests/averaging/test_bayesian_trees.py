import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from gambench import BayesianTreesClassifier, BayesianTreesRegressor
from gambench.errors import InputError

SMALL = {"n_runs": 2, "n_trees": 4, "n_jobs": 1, "random_state": 0}
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights are scaled to a mean of 1, so that their unit cannot pass for more evidence."
    ),
}


@parametrize_with_checks(
    [kind(method="sampled", **SMALL) for kind in (BayesianTreesClassifier, BayesianTreesRegressor)],
    expected_failed_checks=lambda _: EXCEPTIONS,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.choice([20.0, 40.0, 60.0, np.nan], 600),
            "ward": rng.choice(["a", "b", "c"], 600),
            "day": pd.to_datetime(rng.choice(["2020-01-01", "2020-01-03"], 600)),
            "patient_id": np.arange(600),
            "site": "north",
        }
    )
    return X, np.where((X["age"] == 40) & (X["ward"] == "b") | X["age"].isna(), "ill", "well")


def test_the_best_tree_reads_as_the_rule_behind_the_labels(visits):
    X, y = visits
    model = BayesianTreesClassifier().fit(X, y)
    best = model.top_trees(1)[0]
    ill = best.rules[best.rules["P(ill)"] > 0.5]
    assert {frozenset(rule.split(" and ")) for rule in ill["rule"]} == {
        frozenset(["age is missing"]),
        frozenset(["30 <= age < 50", "ward is 'b'"]),
    }
    assert ill["rows"].sum() == (y == "ill").sum()
    assert "age is missing: P(ill) = 0.99" in str(best)
    use = model.feature_probabilities()
    assert use[["age", "ward"]].min() > 0.999 and use["day"] < 0.5
    assert use[["patient_id", "site"]].tolist() == [0, 0]


def test_rules_give_dates_as_dates(visits):
    X, _ = visits
    rules = BayesianTreesRegressor().fit(X, X["day"].dt.day).top_trees(1)[0].rules
    assert rules["rule"].tolist() == ["day < 2020-01-02 00:00:00", "day >= 2020-01-02 00:00:00"]
    assert_allclose(rules["mean"], [1, 3], rtol=1e-6)


def test_what_training_never_met_gets_the_mean_of_what_it_did():
    X = pd.DataFrame({"ward": ["a"] * 30 + ["b"] * 10, "dose": [0.0, 1.0] * 20})
    model = BayesianTreesRegressor().fit(X, 8 * (X["ward"] == "b") + 2 * X["dose"])
    new = pd.DataFrame({"ward": ["z", None, "b", "b"], "dose": [1, 0, np.nan, np.inf]})
    assert_allclose(model.predict(new), [4, 2, 9, 10], atol=1e-3)


@pytest.mark.parametrize("method", ["auto", "sampled"])
@pytest.mark.parametrize("family", [BayesianTreesClassifier, BayesianTreesRegressor])
@pytest.mark.parametrize(
    "X",
    [np.ones((12, 2)), np.random.default_rng(0).random((12, 300)), [[1.0], [np.inf]] * 6],
    ids=["constant", "wide", "no cut"],
)
def test_awkward_tables_give_finite_answers(X, family, method):
    model = family(method=method, **SMALL).fit(X, [0] * 6 + [1] * 5 + [2])
    ends = model.predict_interval(X)
    assert np.isfinite(ends).all() and (ends[..., 0] < ends[..., 1]).all()
    assert np.isfinite(model._decision(X)).all()
    assert model.compare_with_greedy(X).log_odds >= 0
    assert model.top_trees()[0].rules["rows"].sum() == 12
    none = np.asarray(X)[:0]
    assert len(model.predict(none)) == len(model.predict_interval(none)) == 0


@pytest.mark.parametrize("unit", [0.0, 1e-200, 1e200])
def test_the_unit_of_the_target_does_not_matter(visits, unit):
    X, y = visits[0][["age", "ward"]], 1.0 + (visits[1] == "ill")
    plain, scaled = (BayesianTreesRegressor().fit(X, y * u).predict(X) for u in (1, unit))
    assert_allclose(scaled, plain * unit)


def test_weights_count_and_their_unit_does_not():
    X, y = np.zeros((400, 1)), np.arange(400) % 2
    small, large = (
        BayesianTreesClassifier().fit(X, y, unit * (1 + 2 * y)).predict_proba(X[:1])
        for unit in (1e-6, 1e6)
    )
    assert_allclose(small, [[0.25, 0.75]], atol=1e-3)
    assert_allclose(small, large)


@pytest.mark.parametrize("kind", [BayesianTreesClassifier, BayesianTreesRegressor])
def test_counted_weights_are_repeated_rows(kind):
    rng = np.random.default_rng(0)
    X, y, n = rng.integers(2, size=(30, 3)), rng.integers(2, size=30), rng.integers(1, 20, 30)
    counted = kind(method="exact", weight_meaning="counts").fit(X, y, n)
    repeated = kind(method="exact").fit(X.repeat(n, axis=0), y.repeat(n))
    score = "decision_function" if kind is BayesianTreesClassifier else "predict"
    assert_allclose(getattr(counted, score)(X), getattr(repeated, score)(X), atol=1e-9)


def test_the_result_follows_the_seed_and_not_the_threads(visits):
    X, y = visits
    one, two, other = (
        BayesianTreesClassifier(method="sampled", n_runs=4, n_jobs=n_jobs, random_state=seed)
        .fit(X, y)
        .predict_proba(X)
        for n_jobs, seed in [(1, 0), (2, 0), (1, 1)]
    )
    assert_array_equal(one, two)
    assert not np.array_equal(one, other)


def test_it_beats_one_tuned_tree_on_a_real_table():
    X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    grid = {"min_samples_leaf": [5, 20, 50], "max_depth": [1, 2, 4]}
    cart = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, scoring="neg_log_loss")
    ours, theirs = (
        log_loss(y_test, model.fit(X, y).predict_proba(X_test))
        for model in (BayesianTreesClassifier(n_runs=8, random_state=0), cart)
    )
    assert ours < 0.8 * theirs


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"method": "mcmc"}, "method must be"),
        ({"n_runs": 0}, "n_runs must be a whole number"),
        ({"max_depth": None}, "max_depth must be"),
        ({"split_prior": 1}, "split_prior must be"),
        ({"method": "exact"}, "too many trees"),
    ],
)
def test_impossible_settings_are_refused(setting, message):
    with pytest.raises(InputError, match=message):
        BayesianTreesClassifier(**setting).fit(*load_breast_cancer(return_X_y=True))
