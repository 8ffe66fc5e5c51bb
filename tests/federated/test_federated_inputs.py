import numpy as np
import pandas as pd
import pytest
from cohorts import QUICK, cohort
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from gambench import AdditiveModel, FederatedNAMClassifier, FederatedNAMRegressor
from gambench.errors import IdentifierWarning, InputError

X, SCORE, Y = cohort(150)
SITES = np.arange(150) % 3


def fit(X=X, y=Y, family=FederatedNAMClassifier, settings=None, **arguments):
    return family(**QUICK | (settings or {})).fit(X, y, **{"sites": SITES[: len(y)]} | arguments)


@parametrize_with_checks(
    [
        family(n_rounds=5, hidden_sizes=(8,), learning_rate=0.03, n_jobs=1)
        for family in (FederatedNAMClassifier, FederatedNAMRegressor)
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "Rows, not weights, are held out.",
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["fedavg", "scaffold", "shapes"])
def test_every_kind_of_column_and_several_classes(method, tmp_path):
    rng = np.random.default_rng(0)
    table = X.assign(
        age=X["age"].mask(rng.random(150) < 0.2),
        dose=X["dose"].mask(X.index == 0, np.inf),
        smoker=pd.array(rng.choice([True, False, None], 150), dtype="boolean"),
        grade=pd.Categorical(rng.integers(1, 4, 150)),
        visits=pd.array(rng.integers(0, 9, 150), dtype="Int64"),
        seen=pd.date_range("2020-01-01", periods=150),
        constant=1.5,
        empty=np.nan,
        name=[f"p{row}" for row in range(150)],
    )
    y = np.where(SCORE > 0, "ill", "well").astype(object)
    y[0] = "=rare"
    with pytest.warns(IdentifierWarning, match="'name'"):
        model = fit(table, y, settings={"method": method})
    kinds = [column.kind[0] for column in model.schema_.columns]
    assert "".join(kinds) == "nncccnd"
    assert set(model.schema_.ignored) == {"constant", "empty", "name"}
    assert model.classes_.tolist() == ["=rare", "ill", "well"]
    assert (model.predict(table) == y).mean() > 0.6
    for number, additive in enumerate([model.to_additive(), *model.site_models_.values()]):
        additive.save(tmp_path / f"{number}.json")
    saved = AdditiveModel.load(tmp_path / "0.json")
    assert_allclose(saved.predict_proba(table.iloc[:, ::-1]), model.predict_proba(table))


def test_new_values_are_neutral_and_far_ones_take_the_edge():
    table = fit().to_additive()
    rows = pd.DataFrame({"age": [np.nan, np.inf, X["age"].max()], "dose": 0.0, "ward": "new"})
    parts = table.contributions(rows)
    assert parts["age"][0] == 0 and not parts["ward"].any()
    assert parts["age"][1] == parts["age"][2] != 0


@pytest.mark.parametrize("labels", [[False, True], [-5, 7], ["no", "yes"]])
def test_predictions_and_site_models_use_the_users_labels(labels):
    model = fit(y=np.array(labels)[Y], sites=SITES + 10)
    assert_array_equal(model.predict(X), np.array(labels)[fit().predict(X)])
    assert list(model.site_models_) == [10, 11, 12]
    assert model.site_models_[10].classes.tolist() == labels


def test_a_row_of_weight_zero_is_a_dropped_row():
    kept = np.arange(150) % 7 > 0
    weighted = fit(sample_weight=kept.astype(float))
    dropped = fit(X[kept], Y[kept], sites=SITES[kept])
    assert_array_equal(weighted.decision_function(X), dropped.decision_function(X))


def test_weights_count_within_a_site_and_between_sites():
    for sites in (SITES, Y):
        risk = fit(sample_weight=1 + 9 * Y, sites=sites).predict_proba(X)[:, 1].mean()
        assert risk == pytest.approx(np.average(Y, weights=1 + 9 * Y), abs=0.05)


def test_given_validation_rows_decide_the_round():
    assert fit(X_val=X, y_val=Y).best_round_ == 3
    assert fit(X_val=X, y_val=1 - Y).best_round_ == 0


def test_without_sites_rows_are_dealt_by_group():
    model = fit(settings={"n_sites": 3}, sites=None, groups=np.arange(150) // 10)
    assert [own.terms[0].counts.sum() for own in model.site_models_.values()] == [50, 50, 50]


def test_a_small_sites_distinct_measurements_do_not_cost_the_column():
    pulse = np.r_[np.arange(60, 82), np.random.default_rng(0).integers(55, 90, 128)]
    model = fit(X.assign(pulse=pulse), sites=np.arange(150) < 22)
    assert not model.schema_.ignored
    assert model.site_models_[True].table("pulse")["count"].sum() == 22


@pytest.mark.parametrize("sites", [SITES, np.arange(150) // 50, np.arange(150) < 10])
def test_row_numbers_are_left_out_however_the_rows_are_dealt(sites):
    table = X.assign(row=np.arange(150), income=np.random.default_rng(0).integers(10**6, size=150))
    with pytest.warns(IdentifierWarning, match="'row'"):
        assert fit(table, np.sort(Y), sites=sites).schema_.ignored == {"row": "identifier"}
    assert not fit(table, sites=sites, settings={"keep_columns": ["row"]}).schema_.ignored


def test_a_failed_fit_leaves_the_last_model():
    model = fit()
    before = model.predict(X)
    with pytest.raises(InputError):
        model.fit(X, np.array(["no", "yes"])[Y], sites="ward")
    assert_array_equal(model.predict(X), before)


def test_integer_labels_are_names_and_a_numpy_seed_is_the_same_seed():
    table = X.set_axis([10, 2, 0], axis=1)
    model = fit(table, settings={"random_state": np.int64(0)})
    assert_array_equal(model.decision_function(table.iloc[:, ::-1]), fit().decision_function(X))


def test_awkward_tables_give_finite_output():
    wide = np.random.default_rng(0).normal(size=(50, 80))
    assert np.isfinite(fit(wide, wide[:, 0] > 0).decision_function(wide)).all()
    assert np.isfinite(fit(X[["ward"]]).decision_function(X)).all()
    constant = fit(X[["age"]] * 0, SCORE, FederatedNAMRegressor)
    assert_allclose(constant.predict(X), SCORE.mean())
    assert_allclose(fit(X, Y * 0 + 3.0, FederatedNAMRegressor).predict(X), 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sites": SITES[1:]}, "sites has 149 values"),
        ({"sites": "ward"}, "a label for each row"),
        ({"sites": np.where(Y, "a", None)}, "sites is missing"),
        ({"sites": np.arange(150) > 1}, "Site 'False' has 2 row"),
        ({"groups": np.arange(150) % 6}, "has 2 group"),
        ({"y": SCORE}, "continuous"),
        ({"y": Y * 0}, "only one class"),
        ({"y": np.where(Y, 1, np.nan)}, "y is missing"),
        ({"sample_weight": -np.ones(150)}, "not negative"),
        ({"X": X.set_axis(["a", "a", "b"], axis=1)}, "Two columns"),
        ({"X_val": X[["age"]], "y_val": Y}, "needs column 'dose'"),
        ({"settings": {"method": "mean"}}, "method must be 'fedavg' or"),
        ({"settings": {"n_rounds": 0}}, "n_rounds must be"),
        ({"settings": {"min_count": 1}}, "min_count must be"),
        ({"settings": {"hidden_sizes": (10**6, 10**6)}}, "GB of memory"),
        ({"settings": {"ranges": {"agee": (0, 1)}}}, "Did you mean 'age'"),
        ({"settings": {"ranges": {"age": (9, 1)}}}, "lower one first"),
        ({"settings": {"ranges": {"ward": (0, 1)}}}, "holds categories"),
        ({"settings": {"categories": {"ward": "abc"}}}, "list of values"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fit(**arguments)
