"""Awkward tables, targets and settings, for each of our estimators."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from small_models import ADDITIVE, SETTINGS, scores, small, target, visits

from gambench.core import memory
from gambench.core.folds import hold_out
from gambench.core.rows import Rows
from gambench.errors import InputError

each_model = pytest.mark.parametrize("name", SETTINGS)


@cache
def fitted(name, task="regression"):
    X, score = visits()
    return small(name, task).fit(X, target(score, task))


@each_model
@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_learns_from_a_raw_table_and_answers_in_the_users_labels(name, task):
    X, score = visits(seed=1)
    model = pickle.loads(pickle.dumps(fitted(name, task)))
    assert model.score(X, target(score, task)) > 0.75
    assert model.schema_.ignored == {
        "site": "constant",
        "note": "empty",
        "ticket": "identifier",
        "patient_id": "identifier",
    }


@each_model
def test_columns_go_by_name_and_a_missing_one_is_named(name):
    model, (X, _) = fitted(name), visits(20, seed=1)
    assert_array_equal(model.predict(X.iloc[:, ::-1].assign(extra=1)), model.predict(X))
    with pytest.raises(InputError, match="'dose'"):
        model.predict(X.drop(columns="dose"))
    with pytest.raises(InputError, match="'dose'"):
        model.predict(pd.concat([X, X["dose"]], axis=1))


@each_model
def test_a_value_past_the_training_range_acts_as_the_edge(name):
    model, (X, _) = fitted(name), visits(20, seed=1)
    edge = model.predict(X.assign(dose=visits()[0]["dose"].max()))
    for far in (1e9, np.inf):
        assert_allclose(model.predict(X.assign(dose=far)), edge)


@pytest.mark.parametrize("name", ADDITIVE)
@pytest.mark.parametrize(("column", "value"), [("ward", "new"), ("dose", np.nan)])
def test_a_value_never_met_has_no_effect(name, column, value):
    model, X = fitted(name), visits(20, seed=1)[0].assign(**{column: value})
    table = model.to_additive()
    parts = table.contributions(X)
    assert not parts.filter(like=column).to_numpy().any()
    assert_allclose(model.predict(X), table.intercept + parts.sum(axis=1))


@each_model
def test_weight_zero_is_a_dropped_row_and_other_weights_count(name):
    X, y = visits(200)
    keep = np.arange(200) % 4 > 0
    weighted = small(name).fit(X, np.where(keep, y, 99), sample_weight=keep * 3.0)
    assert_allclose(weighted.predict(X), small(name).fit(X[keep], y[keep]).predict(X))
    torn = small(name).fit(X[["dose"]], keep * 1.0, sample_weight=np.where(keep, 1, 27))
    assert torn.predict(X[["dose"]]).mean() == pytest.approx(0.1, abs=0.15)


@each_model
def test_hard_tables_give_finite_scores(name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 1))
    tables = [
        (x, x[:, 0] > 0),
        (rng.normal(size=(12, 30)), np.arange(12) % 2),
        (np.ones((20, 2)), np.arange(20) % 2),
        ([["a", "x"], ["b", "y"], ["a", "y"]] * 5, [7, -1, 7] * 5),
        (x * 1e300, np.append(np.arange(49) % 2, 2)),
        (np.where(x > 1, np.inf, x), x[:, 0] > 0),
        (np.where(x > 0, np.nan, 1), x[:, 0] > 0),
        ([[0.0], [1.0]], [0, 1]),
    ]
    for X, y in tables:
        model = small(name, "binary", max_steps=20).fit(X, y)
        assert np.isfinite(model.decision_function(X)).all()
        assert set(model.predict(X)) <= set(y)
    assert_allclose(small(name).fit(x, np.full(50, 3.0)).predict(x), 3, atol=0.1)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0.5, 1.5, 0.2, 1], {}, "continuous"),
        (["a"] * 4, {}, "one class"),
        (["a", "b", None, "a"], {}, "missing"),
        ([0, 1, 0], {}, "3 values for 4 rows"),
        ([0, 1, 0, 1], {"sample_weight": [1, -1, 1, 1]}, "negative"),
        ([0, 1, 0, 1], {"sample_weight": [0] * 4}, "zero in every row"),
        ([0, 1, 0, 1], {"groups": [1] * 4}, "one group"),
        ([0, 1, 0, 1], {"X_val": [[1]]}, "both"),
        ([0, 1, 0, 1], {"X_val": [[1]], "y_val": [2]}, "Label 2"),
    ],
)
def test_a_bad_target_or_weight_is_explained(y, options, message):
    with pytest.raises(InputError, match=message):
        small("grid", "binary").fit([[0], [1], [2], [3]], y, **options)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("grid", {"interactions": -1}, "interactions must be"),
        ("grid", {"interactions": [("dose", "Ward")]}, "Did you mean 'ward'"),
        ("grid", {"monotone_constraints": {"ward": 1}}, "categories"),
        ("grid", {"device": f"cuda:{torch.cuda.device_count()}"}, "was asked for"),
        ("paper", {"interactions": 3}, "needs the grid GAM"),
        ("node", {"head": "mean", "head_dropout": 0.1}, "no weights to drop"),
        ("node", {"n_trees": 0}, "n_trees must be"),
        ("nam", {"dropout": 1}, "dropout must be"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(name, changes, message):
    with pytest.raises(InputError, match=message):
        small(name, **changes).fit(*visits(50))


@each_model
def test_a_fit_too_large_for_memory_is_refused_with_its_size(name, monkeypatch):
    little = memory.psutil.virtual_memory()._replace(available=1000)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: little)
    with pytest.raises(InputError, match="GB of memory"):
        small(name).fit(*visits(50))


@each_model
def test_two_fits_at_once_equal_one_alone_and_leave_no_trace(name, tmp_path, monkeypatch, capfd):
    expected, (X, y) = fitted(name), visits()
    monkeypatch.chdir(tmp_path)
    state = torch.get_rng_state()
    with ThreadPoolExecutor(2) as pool:
        for model in pool.map(lambda _: small(name).fit(X, y), range(2)):
            assert_array_equal(scores(model, X), scores(expected, X))
    assert torch.equal(state, torch.get_rng_state())
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@each_model
def test_verbose_shows_a_bar(name, capsys):
    small(name, verbose=True, max_steps=5).fit(*visits(50))
    assert "step" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["grid", "nam", "node"])
def test_validation_rows_decide_when_to_stop_and_are_not_trained_on(name):
    (X, y), (X_val, y_val) = visits(300), visits(100, seed=1)
    settings = {"max_steps": 400, **({} if name == "grid" else {"patience_steps": 100})}
    agreeing, opposed = (
        small(name, **settings).fit(X, y, X_val=X_val, y_val=sign * y_val) for sign in (1, -1)
    )
    if name == "grid":
        assert opposed.held_out_error_ > y_val.var() > 5 * agreeing.held_out_error_
    else:
        assert opposed.n_steps_ < agreeing.n_steps_
    assert opposed.score(X_val, y_val) > 0.5


def test_holding_out_splits_no_group_and_keeps_a_class_of_one_for_training():
    rng = np.random.default_rng(0)
    groups, y = rng.permutation(np.arange(200) // 5), np.append(0, np.arange(199) % 2 + 1)
    train, held = hold_out(Rows(np.zeros((200, 1)), y, np.ones(200), groups), rng)
    assert len(held) == 40
    assert not set(train.groups) & set(held.groups)
    train, held = hold_out(Rows(rng.random((200, 1)), y, np.ones(200)), rng)
    assert np.bincount(held.y).tolist() == [0, 20, 20]


@pytest.mark.parametrize("name", ["nam", "node"])
def test_a_noise_column_of_many_categories_does_no_harm(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=1600), "code": rng.integers(400, size=1600).astype(str)})
    X["code"] = "c" + X["code"]
    model = small(name).fit(X[:800], X["x"][:800] + rng.normal(size=800))
    assert np.std(model.predict(X[800:]) - X["x"][800:]) < 0.3


@pytest.mark.parametrize("labels", [[2019, 2020], [0, 1]])
def test_integer_column_labels_are_names(labels):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=labels)
    model = small("grid", max_steps=5).fit(X, X[labels[0]])
    assert_array_equal(model.predict(X[labels[::-1]]), model.predict(X))


def test_whole_numbers_as_text_stay_numbers_and_a_stray_word_is_named():
    ages = pd.DataFrame({"age": (20 + np.arange(90) % 45).astype(str)}).replace("34", "?")
    assert small("grid").fit(ages, np.arange(90) % 45).schema_.columns[0].kind == "number"
    with pytest.raises(InputError, match=r"'age'.*'old'"):
        small("grid").fit(ages.replace("33", "old"), np.arange(90))


def test_a_failed_refit_leaves_the_last_model_whole():
    X, score = visits(100)
    model = small("grid", "binary").fit(X, target(score, "binary"))
    expected = model.predict(X)
    with pytest.raises(InputError, match="one group"):
        model.fit(X, np.where(score > 1, "z", "a"), groups=np.zeros(100))
    assert_array_equal(model.predict(X), expected)
