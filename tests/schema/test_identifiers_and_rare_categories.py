import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import gambench
from gambench.cli import main
from gambench.core.schema import OTHER, Schema
from gambench.errors import IdentifierWarning, InputError, RareCategoryWarning
from gambench.estimators.baselines import cart, ebm, forest, linear, spline, xgb
from gambench.estimators.baselines.linear import LinearRegressor

RNG = np.random.default_rng(0)
N = 300
NOISE = RNG.normal(size=N)
ESTIMATORS = [
    kind
    for module in (gambench, cart, ebm, forest, linear, spline, xgb)
    for name in dir(module)
    if name.endswith(("Classifier", "Regressor"))
    and (kind := getattr(module, name)).__module__.startswith("gambench")
    and name not in ("Classifier", "Regressor")
]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_estimator_takes_the_table_options_and_checks_them(kind):
    options = {"keep_columns": ["a"], "min_count": 7, "weight_meaning": "counts"}
    assert clone(kind(**options)).get_params().items() >= options.items()
    assert kind().get_params()["min_count"] == 5
    with pytest.raises(TypeError, match="min_counts"):
        kind(min_counts=7)
    for name, wrong in (("min_count", 0), ("weight_meaning", "frequency")):
        with pytest.raises(InputError, match=f"{name} must be"):
            kind(**{name: wrong}).fit([[0.0], [1.0]], [0, 1])


@pytest.mark.parametrize("name", ["patient_id", "day", "dose", "x"])
@pytest.mark.parametrize("copies", [0, 1, 200, 5 * N])
@pytest.mark.parametrize(
    ("values", "identifier"),
    [
        (RNG.permutation(N), True),
        (7_000_001 + 37 * RNG.permutation(N), True),
        (RNG.choice(10 * N, N, replace=False), True),
        (RNG.integers(1, 10**5, N).cumsum(), True),
        (-RNG.integers(1, 10**5, N).cumsum(), True),
        (np.arange(N) // 2, True),
        (np.arange(N) // 3, False),
        ([f"P-{row}" for row in range(N)], True),
        (RNG.choice(10**6, N, replace=False), False),
        (RNG.integers(10 * N, size=N), False),
        (np.sort(RNG.integers(18, 90, N)), False),
        (np.arange(N) + 0.5, False),
    ],
)
def test_identifiers_are_told_by_their_values_whatever_the_name_or_the_copies(
    name, copies, values, identifier
):
    rows = np.append(np.arange(N), np.random.default_rng(1).integers(N, size=copies))
    X = pd.DataFrame({name: values, "other": NOISE}).iloc[rows]
    assert Schema.infer(X).ignored == ({name: "identifier"} if identifier else {})


def test_rows_that_are_alike_by_nature_do_not_make_an_identifier():
    X = pd.DataFrame({"age": RNG.integers(18, 90, 2000)})
    assert not Schema.infer(X, target=X.age.to_numpy() > 50).ignored
    assert not Schema.infer(X.assign(old=X.age > 65), target=RNG.random(2000) < 0.5).ignored


def test_the_user_settles_doubt_by_a_parameter_or_a_flag(tmp_path, monkeypatch, capsys):
    X = pd.DataFrame({"dose": RNG.permutation(N), "other": NOISE})
    with pytest.warns(IdentifierWarning, match="'dose'.*keep_columns"):
        assert LinearRegressor().fit(X, X.dose).score(X, X.dose) < 0.1
    assert LinearRegressor(keep_columns=["dose"]).fit(X, X.dose).score(X, X.dose) > 0.99
    monkeypatch.chdir(tmp_path)
    X.assign(y=X.dose).to_csv("rows.csv", index=False)
    command = "fit rows.csv --target y -o model.json --interactions 0 --cores 1"
    assert main([*command.split(), "--keep-columns", "dose"]) == 0
    assert "identifier" not in capsys.readouterr().err
    assert np.corrcoef(gambench.AdditiveModel.load("model.json").predict(X), X.dose)[0, 1] > 0.99


def wards(n_rare):
    """Two common wards, one of five rows, and `n_rare` rows in twos with an effect of 6."""
    names = ["a"] * 100 + ["b"] * 60 + ["five"] * 5 + [f"secret {i // 2}" for i in range(n_rare)]
    X = pd.DataFrame({"ward": names, "x": NOISE[: len(names)]})
    return X, X.x + (X.ward == "b") + 6 * X.ward.str.startswith("secret")


def test_rare_categories_share_one_effect_that_new_ones_get_too(tmp_path):
    X, y = wards(60)
    model = gambench.GridGAMRegressor(random_state=0, n_jobs=1).fit(X, y).to_additive()
    assert model.schema.columns[0].categories == ("a", "b", "five", OTHER)
    a, rare, new = model.predict(pd.DataFrame({"ward": ["a", "secret 1", "new"], "x": 0.0}))
    assert rare == new == pytest.approx(a + 6, abs=0.5)
    model.save(tmp_path / "model.json.gz")
    assert b"secret" not in gzip.decompress((tmp_path / "model.json.gz").read_bytes())
    assert "secret" not in model.to_sql("t") + model.to_drift_sql("t")
    assert "secret 1" in LinearRegressor(min_count=2).fit(X, y).schema_.columns[0].categories


def test_a_pool_of_under_five_rows_leaves_no_trace_and_new_values_stay_neutral():
    X, y = wards(4)
    model = LinearRegressor().fit(X, y).to_additive()
    assert model.table("ward")["count"].tolist() == [104, 60, 5, 0]
    assert_allclose(model.contributions(X[-4:])["ward"], 0)


def test_losing_a_column_or_most_of_it_is_said():
    X, y = wards(2)
    X = X.assign(mail=np.arange(len(X)) // 2, town=np.arange(len(X)).clip(40) // 2)
    with pytest.warns(RareCategoryWarning, match=r"Left out.*'mail'.*Pooled.*'town'.*min_count"):
        LinearRegressor(categorical_features=["mail", "town"]).fit(X, y)


def test_weights_that_are_counts_make_a_category_common():
    X = pd.DataFrame({"town": [f"town {i}" for i in range(30)]})
    y, weight = np.arange(30.0), np.where(np.arange(30) < 2, 3, 50)
    model = LinearRegressor(weight_meaning="counts").fit(X, y, weight)
    assert set(model.schema_.columns[0].categories) == {*X.town[2:], OTHER}
    with pytest.warns(IdentifierWarning, match='weight_meaning="counts"'):
        assert not LinearRegressor().fit(X, y, weight).schema_.columns
    with pytest.warns(RareCategoryWarning, match='min_count.*weight_meaning="counts"'):
        LinearRegressor().fit(X[:10], y[:10], weight[:10])


def test_a_rare_task_is_refused_rather_than_named():
    X, y = wards(2)
    with pytest.raises(InputError, match="under min_count=5 rows"):
        gambench.MultitaskNAMRegressor(task_column="ward").fit(X, y)
