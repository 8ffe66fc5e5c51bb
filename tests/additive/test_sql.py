import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from random_models import probing_rows, random_model

from gambench.additive import AdditiveModel, Axis, Term
from gambench.core.links import Identity
from gambench.core.schema import Column, Schema

NAME = 'my "rows"; DROP TABLE x'


def in_sqlite(query, X):
    with closing(sqlite3.connect(":memory:")) as connection:
        X.to_sql(NAME, connection, index=False)
        return pd.read_sql(query, connection)


def in_duckdb(query, X):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register(NAME, X)
        return connection.sql(query).df()


pytestmark = pytest.mark.parametrize("run", [in_sqlite, in_duckdb])


@pytest.mark.parametrize(("task", "n_edges"), [("binary", 300), ("multiclass", 9)])
def test_sql_gives_the_models_scores_at_every_edge(run, task, n_edges):
    model = random_model(task, n_edges=n_edges)
    X = probing_rows(model, 1500).assign(key=np.arange(1500))
    result = run(model.to_sql(NAME, keep="key"), X).set_index("key").sort_index()
    assert list(result) == (["score"] if task == "binary" else ["score_=a", "score_b$", "score_c'"])
    assert_allclose(result.to_numpy().squeeze(), model.decision_function(X), atol=1e-12)


@pytest.mark.parametrize(
    "stored",
    [
        lambda X: X.assign(day=X.day.dt.date, code=X.code.astype("Int64")),
        lambda X: X.assign(day=X.day.dt.strftime("%Y-%m-%dT%H:%M:%SZ")),
        lambda X: X.assign(day=X.day.dt.strftime("%Y-%m-%d %H:%M+00:00").fillna("")),
    ],
)
def test_other_storage_types_give_the_same_scores(run, stored):
    model = random_model()
    X = stored(probing_rows(model))
    assert_allclose(run(model.to_sql(NAME), X).score, model.predict(X), atol=1e-12)


def test_a_time_outside_utc_gets_no_score(run):
    model = random_model()
    X = probing_rows(model, 2).assign(day=["2024-01-01 10:00+02:00", "2024-01-01T10:00-05:00"])
    assert run(model.to_sql(NAME), X).score.isna().all()


def test_an_absent_column_is_an_error(run):
    model = random_model(n_edges=3)
    with pytest.raises((pd.errors.DatabaseError, duckdb.Error), match="flag"):
        run(model.to_sql(NAME), probing_rows(model).drop(columns="flag"))


def test_more_terms_than_an_expression_may_be_deep(run):
    rng = np.random.default_rng(0)
    names = tuple(f"x{i}" for i in range(1100))
    schema = Schema(names, tuple(Column(name, "number") for name in names), {})
    terms = [Term((Axis(i, [0.0]),), rng.normal(size=(3, 1)), np.ones(3)) for i in range(1100)]
    model = AdditiveModel(schema, Identity(), None, 1.5, terms)
    X = pd.DataFrame(rng.normal(size=(3, 1100)), columns=names)
    assert_allclose(run(model.to_sql(NAME), X).score, model.predict(X))
    assert_allclose(run(replace(model, terms=[]).to_sql(NAME), X).score, 1.5)
