import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from gambench import ModelAverageClassifier, ModelAverageRegressor
from gambench.averaging.weights import model_weights
from gambench.errors import IdentifierWarning, InputError
from gambench.estimators.baselines.forest import ForestClassifier, ForestRegressor

EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "The copies of a repeated row fall in several folds, and a weighted row in one."
    ),
}


@parametrize_with_checks(
    [
        ModelAverageClassifier([ForestClassifier(n_estimators=3)] * 2, cv=2, n_jobs=1),
        ModelAverageRegressor([ForestRegressor(n_estimators=3)] * 2, cv=2, n_jobs=1),
    ],
    expected_failed_checks=lambda _: EXCEPTIONS,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@given(seed=st.integers(0, 1000), regression=st.booleans())
@settings(max_examples=20, deadline=None, derandomize=True)
def test_no_mixture_beats_the_stacked_one(seed, regression):
    rng = np.random.default_rng(seed)
    y, weight = rng.integers(3, size=40), rng.random(40)
    predicted = y + rng.normal(size=(3, 40)) if regression else rng.dirichlet([1] * 3, (3, 40))

    def loss(weights):
        mixed = np.tensordot(weights, predicted, axes=1)
        return weight @ ((mixed - y) ** 2 if regression else -np.log(mixed[np.arange(40), y]))

    best = model_weights(predicted, y, "stacking", weight)
    assert best.min() >= 0 and best.sum() == pytest.approx(1)
    rivals = [*np.eye(3), *rng.dirichlet([1] * 3, 50)]
    assert all(loss(best) <= loss(0.99 * best + 0.01 * rival) + 1e-9 for rival in rivals)


def test_likelihood_weights_follow_bayes_rule():
    coins = np.array([[[0.5, 0.5]] * 3, [[0.2, 0.8]] * 3])
    likelihood = np.array([0.5**3, 0.8 * 0.8 * 0.2])
    weights = model_weights(coins, np.array([1, 1, 0]), "likelihood")
    assert_allclose(weights, likelihood / likelihood.sum())

    errors = np.random.default_rng(0).normal(size=(3, 10))
    logs = [stats.norm.logpdf(e, scale=stats.norm.fit(e, floc=0)[1]).sum() for e in errors]
    assert_allclose(model_weights(errors, np.zeros(10), "likelihood"), softmax(logs))


@pytest.mark.parametrize("method", ["stacking", "likelihood"])
def test_a_faultless_model_takes_all_the_weight(method):
    y = np.arange(20.0)
    assert_allclose(model_weights(np.array([y + 1, y]), y, method), [0, 1], atol=1e-9)


def test_a_member_that_memorises_patients_gets_no_credit_for_it():
    rng = np.random.default_rng(0)
    patient = np.arange(100).repeat(4)
    X, y = rng.normal(size=(100, 2))[patient], rng.normal(size=100)[patient]
    y = y + rng.normal(0, 0.01, 400)
    members = [("memory", KNeighborsRegressor(1)), ("mean", DummyRegressor())]
    model = ModelAverageRegressor(members, random_state=0)
    assert model.fit(X, y).weights_["memory"] > 0.9
    assert model.fit(X, y, groups=patient).weights_["memory"] < 0.2


def test_no_member_learns_the_target_from_row_numbers():
    X = pd.DataFrame({"row": np.arange(60), "noise": np.random.default_rng(0).normal(size=60)})
    X["name"], y = [f"p{row}" for row in X["row"]], np.arange(60.0)
    line = make_pipeline(make_column_transformer(("passthrough", [0, 1])), LinearRegression())
    model = ModelAverageRegressor([line, ForestRegressor(n_estimators=3)], cv=2, n_jobs=1)
    with pytest.warns(IdentifierWarning, match="'row', 'name'") as caught:
        model.fit(X, y)
    assert len(caught) == 1
    assert_allclose(model.predict(X.assign(row=-5)), model.predict(X))
    assert X["row"].tolist() == y.tolist()


def test_given_validation_rows_set_the_weights_of_the_mean():
    members = [DummyRegressor(strategy="constant", constant=value) for value in (0, 10)]
    X = np.arange(6.0)[:, None]
    model = ModelAverageRegressor(members).fit(X, np.zeros(6), X_val=X, y_val=np.full(6, 3.0))
    expected = {"DummyRegressor": 0.7, "DummyRegressor (2)": 0.3}
    assert model.weights_.to_dict() == pytest.approx(expected)
    assert_allclose(model.predict(X), 3)


@pytest.fixture(scope="module")
def wards():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"ward": rng.choice(list("abc"), 90), "dose": rng.choice([1, 2, np.nan], 90)})
    return X, np.array(["rare", *np.where(X["ward"] == "a", "ill", "well")[1:]])


def test_members_get_the_users_own_columns_and_labels(wards):
    X, y = wards
    pipeline = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["ward"])),
        LogisticRegression(class_weight={"ill": 2}),
    )
    model = ModelAverageClassifier([pipeline]).fit(X, y)
    shuffled = X[["dose", "ward"]].assign(extra=1)
    assert_allclose(model.predict_proba(shuffled), pipeline.fit(X, y).predict_proba(X))
    with pytest.raises(InputError, match="'dose'"):
        model.predict(X[["ward"]])


def test_the_default_members_read_a_raw_table_with_a_class_of_one_row(wards):
    X, y = wards
    model = ModelAverageClassifier(cv=2, n_jobs=1, random_state=0).fit(X, y)
    assert model.weights_.index.tolist() == ["linear", "bayes_trees", "forest"]
    assert model.score(X, y) > 0.95
    assert model.predict_proba(X[:0]).shape == (0, 3)
    assert model.fit(X, y == "rare").predict_proba(X)[:, 1].mean() < 0.1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ModelAverageClassifier([]), "at least one model"),
        (ModelAverageClassifier([LinearSVC()]), "'LinearSVC' .* no predict_proba"),
        (ModelAverageRegressor([LogisticRegression()]), "not a regressor"),
        (ModelAverageRegressor([KNeighborsRegressor()]), "takes no sample_weight"),
        (ModelAverageRegressor([LinearRegression()], method="vote"), "method must be"),
        (ModelAverageRegressor([LinearRegression()], cv=1), "cv must be"),
    ],
)
def test_what_cannot_be_averaged_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(np.eye(6), [0, 1] * 3, sample_weight=np.arange(1, 7))
