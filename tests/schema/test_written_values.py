"""Values that programs write in different ways get one score, or an error."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gambench import AdditiveModel
from gambench.cli import main
from gambench.core.schema import Schema
from gambench.errors import DriftWarning, InputError
from gambench.estimators.baselines.linear import LinearRegressor

AMOUNTS = np.random.default_rng(0).integers(1, 99, 200)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fitted(file, *flags):
    command = f"fit {file} --target y -o model.json --interactions 0 --cores 1"
    assert main([*command.split(), *flags]) == 0
    return AdditiveModel.load("model.json")


def by_command(file):
    assert main(["predict", "model.json", file, "-o", "scores.csv"]) == 0
    return pd.read_csv("scores.csv").prediction.to_numpy()


def by_sql(model, X):
    """The scores from SQLite and from DuckDB."""
    query = model.to_sql("t")
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        X.to_sql("t", lite, index=False)
        duck.register("t", X)
        return [
            pd.read_sql(query, lite).score.to_numpy(float),
            duck.sql(query).df().score.to_numpy(float),
        ]


def read(values):
    X = pd.DataFrame({"c": values})
    return Schema.infer(X, keep=["c"]).encode(X)[:, 0]


@pytest.mark.parametrize("trained_on", ["rows.csv", "rows.xlsx"])
def test_a_percentage_has_one_score_as_text_and_as_a_workbook_holds_it(trained_on):
    text = pd.DataFrame({"share": [f"{amount}%" for amount in AMOUNTS], "y": AMOUNTS})
    text.to_csv("rows.csv", index=False)
    text.assign(share=AMOUNTS / 100).to_excel("rows.xlsx", index=False)
    model = fitted(trained_on)
    scores = by_command("rows.csv")
    assert_allclose(scores, AMOUNTS, atol=10)
    assert_array_equal(by_command("rows.xlsx"), scores)
    assert_allclose(model.predict(text), scores)
    assert_allclose(
        by_sql(model, text if "csv" in trained_on else pd.read_excel(trained_on))[1], scores
    )
    with pytest.warns(DriftWarning, match="far outside"):
        model.predict(text.assign(share=AMOUNTS))


@pytest.mark.parametrize("form", ["{}mmHg", "{}yrs", "{}K", "{} sq ft", "R$ {}", "CAD {}"])
def test_a_unit_that_the_column_shares_is_read_whatever_it_is(form):
    values = [form.format(amount) for amount in AMOUNTS]
    assert_array_equal(read(values), AMOUNTS)
    X = pd.DataFrame({"c": values})
    model = LinearRegressor().fit(X, AMOUNTS).to_additive()
    assert_allclose(by_sql(model, X), [model.predict(X)] * 2)


@pytest.mark.parametrize(
    ("form", "odd"), [("{}", "2 million"), ("{}%", "79"), ("{}mmHg", "refused"), ("{}GB", "2TB")]
)
def test_a_cell_in_another_unit_is_named(form, odd):
    with pytest.raises(InputError, match=f"'{odd}'"):
        read([*(form.format(amount) for amount in AMOUNTS), odd])


@pytest.mark.parametrize(
    "values",
    [
        ["3G", "4G", "5G"],
        [f"{n}th" for n in range(4, 20)],
        [f"{n}{'ABC'[n % 3]}" for n in range(15)],
    ],
)
def test_codes_that_start_with_a_number_stay_categories(values):
    assert Schema.infer(pd.DataFrame({"c": values * 5})).columns[0].kind == "category"


@pytest.mark.parametrize("form", ["%b %Y", "%m/%Y", "%Y/%m", "%d %b %Y", "%d%b%Y"])
def test_months_are_dates_in_python_and_in_sql_even_if_may_comes_first(form):
    months = pd.date_range("2021-05-01", periods=30, freq="MS").repeat(6)
    X = pd.DataFrame({"c": months.strftime(form)})
    assert_array_equal(read(X.c), (months - pd.Timestamp(0)).total_seconds())
    model = LinearRegressor().fit(X, np.arange(len(X))).to_additive()
    assert_allclose(by_sql(model, X), [model.predict(X)] * 2)


@pytest.mark.parametrize("words", [("No", "Yes"), ("f", "t"), ("N", "Y")])
def test_answers_and_booleans_find_each_other(words):
    flags = pd.DataFrame({"c": AMOUNTS > 40})
    answers = flags.map(words.__getitem__)
    for trained, new in ((answers, flags), (flags, answers)):
        model = LinearRegressor().fit(trained, AMOUNTS).to_additive()
        assert_allclose([model.predict(new), *by_sql(model, new)], [model.predict(trained)] * 3)


def test_a_sex_is_no_answer():
    model = LinearRegressor().fit(pd.DataFrame({"c": ["F", "M"] * 100}), AMOUNTS).to_additive()
    assert model.schema.encode(pd.DataFrame({"c": [False]})) == -1


def test_thousands_that_another_reader_took_for_fractions_get_no_score():
    Path("rows.csv").write_text("km;y\n" + "".join(f"{n - 1}.{n:03};{n}\n" for n in AMOUNTS + 1))
    model = fitted("rows.csv", "--decimal", ",")
    right = pd.read_csv("rows.csv", sep=";", decimal=",", thousands=".")
    assert_allclose([model.predict(right), *by_sql(model, right)], [by_command("rows.csv")] * 3)
    misread = pd.read_csv("rows.csv", sep=";")
    with pytest.raises(InputError, match=r"'km'.*thousands='\.'"):
        model.predict(misread)
    assert np.isnan(by_sql(model, misread)).all()


def test_two_categories_that_pandas_loses_are_not_taken_for_one_of_them():
    X = pd.DataFrame({"c": ["None", "NA", "mild", "severe"] * 50})
    model = LinearRegressor().fit(X, AMOUNTS)
    X.to_csv("rows.csv", index=False)
    with pytest.warns(DriftWarning, match="50% of the values are missing"):
        model.predict(pd.read_csv("rows.csv"))


@pytest.mark.filterwarnings("ignore::gambench.errors.OutlierWarning")
def test_the_error_of_a_saved_line_does_not_give_away_an_outlier():
    salaries = np.random.default_rng(0).uniform(30e3, 90e3, 200)
    errors = set()
    for highest in (912_345.0, 913_000.5):
        X = np.append(salaries, highest)[:, None]
        errors.add(LinearRegressor().fit(X, X[:, 0]).to_additive().max_error)
    assert errors == {900_000}
