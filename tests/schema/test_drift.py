import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from test_one_reading import in_duckdb, in_sqlite

from gambench import AdditiveModel, ModelAverageRegressor
from gambench.cli import main
from gambench.errors import DriftWarning
from gambench.estimators.baselines.linear import LinearRegressor


def cars(n_rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "km": rng.lognormal(11, 0.7, n_rows),
            "fines": rng.exponential(90, n_rows) * (rng.random(n_rows) < 0.005),
            "power": np.where(rng.random(n_rows) < 0.6, np.nan, rng.normal(90, 20, n_rows)),
            "fuel": rng.choice(["petrol", "diesel"], n_rows),
            "model": [f"m{code}" for code in rng.zipf(1.3, n_rows)],
            "sold": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(999, size=n_rows), "D"),
        }
    )


@pytest.fixture(scope="module")
def estimator():
    X = cars(2000, 0)
    return LinearRegressor().fit(X, X.km)


def warned(predict, X):
    with warnings.catch_warnings(record=True, action="always", category=DriftWarning) as caught:
        predict(X)
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    ("name", "change", "fault"),
    [
        ("km", lambda X: X.km / 1000, "far outside the training range"),
        ("km", lambda X: X.km * 1000, "far outside the training range"),
        ("km", lambda X: X.km.mask(X.index % 3 == 0), "missing"),
        ("power", lambda X: X.power * np.nan, "missing"),
        ("fuel", lambda X: X.fuel.replace("petrol", "gasoline"), "not seen in training"),
        ("model", lambda X: "the " + X.model, "rare or not seen in training"),
        ("sold", lambda X: X.sold - pd.Timedelta(days=18_000), "far outside the training range"),
    ],
)
def test_every_interface_names_the_column_that_drifted(
    name, change, fault, estimator, tmp_path, capsys
):
    X = cars(200, 1).assign(**{name: change})
    estimator.to_additive().save(tmp_path / "model.json")
    model = AdditiveModel.load(tmp_path / "model.json")
    for predict in (estimator.predict, model.predict, model.contributions):
        (note,) = warned(predict, X)
        assert note.startswith(f"Column {name!r}") and fault in note
    X.to_csv(tmp_path / "new.csv")
    assert main(["predict", str(tmp_path / "model.json"), str(tmp_path / "new.csv")]) == 0
    assert capsys.readouterr().err.count(note) == 1
    for run in (in_sqlite, in_duckdb):
        found = run(model.to_drift_sql("t"), X)
        assert found[["name", "fault"]].to_numpy().tolist() == [[name, fault]]
        assert f"{found.share[0]:.0%}" in note


def test_an_average_warns_once_whatever_its_members():
    X = cars(200, 0)[["km", "fuel"]]
    average = ModelAverageRegressor([LinearRegressor(), DummyRegressor()], cv=2).fit(X, X.km)
    assert len(warned(average.predict, X.assign(fuel="coal"))) == 1


def test_ordinary_rows_and_a_single_odd_one_raise_no_alarm(estimator):
    model = estimator.to_additive()
    for seed, n_rows in enumerate([5, 10, 30, 100, 5000] * 20, start=1):
        assert not warned(model.predict, cars(n_rows, seed))
    assert not warned(model.predict, cars(1, 1).assign(km=np.inf, fuel="coal", fines=None))
    assert in_duckdb(model.to_drift_sql("t"), cars(500, 1)).empty


def test_the_limits_are_round_and_no_training_value(estimator, tmp_path):
    estimator.to_additive().save(tmp_path / "model.json")
    X = cars(2000, 0)
    for column in json.loads((tmp_path / "model.json").read_text())["schema"]["columns"][:3]:
        for limit in (column["usual"]["low"], column["usual"]["high"]):
            assert limit == float(f"{limit:.2g}") and limit not in X[column["name"]].to_numpy()
