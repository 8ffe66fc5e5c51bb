from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gambench.core.cards import DatasetCard, validate
from gambench.data import Dataset
from gambench.data.preparing import prepare
from gambench.data.splits import make_fold
from gambench.errors import InputError


def table(y, task, method="stratified", groups=None, seed=1377):
    split = {"method": method, "folds": 5, "seed": seed}
    groups = None if groups is None else pd.Series(groups, name="g")
    return Dataset(pd.DataFrame({"x": range(len(y))}), pd.Series(y, name="y"), task, split, groups)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    n_rows=st.integers(60, 200),
    task=st.sampled_from(["regression", "binary"]),
    way=st.sampled_from(["nodegam", "stratified", "groups"]),
    seed=st.integers(0, 1000),
)
def test_folds_share_no_row_or_group_and_test_each_row_once(n_rows, task, way, seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(25, size=n_rows) if way == "groups" else None
    method = "nodegam" if way == "nodegam" else "stratified"
    dataset = table(rng.integers(2, size=n_rows), task, method, groups, seed)
    folds = [make_fold(dataset, index) for index in range(5)]
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(n_rows))
    for fold in folds:
        parts = (fold.train, fold.validation, fold.test)
        assert sorted(np.concatenate(parts)) == list(range(n_rows))
        if groups is not None:
            assert sum(len(set(groups[part])) for part in parts) == len(set(groups))


def test_a_table_of_bikeshares_size_gets_the_authors_row_counts():
    fold = make_fold(table(np.zeros(17379), "regression", "nodegam"), 0)
    assert (len(fold.train), len(fold.validation), len(fold.test)) == (11122, 2781, 3476)


def test_a_rare_class_is_spread_over_the_folds():
    dataset = table([1] * 5 + [0] * 94 + [2], "multiclass")
    assert [(dataset.y[make_fold(dataset, k).test] == 1).sum() for k in range(5)] == [1] * 5


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    n_rows=st.integers(100, 300),
    test_rows=st.integers(1, 40),
    way=st.sampled_from(["regression", "binary", "groups"]),
    seed=st.integers(0, 1000),
)
def test_a_given_split_validates_on_a_fifth_that_no_test_row_informs(n_rows, test_rows, way, seed):
    rng = np.random.default_rng(seed)
    y, n_rest = (rng.random(n_rows) < 0.3).astype(int), n_rows - test_rows
    groups = rng.integers(25, size=n_rows) if way == "groups" else None

    def cut():
        dataset = table(y, "binary" if way == "binary" else "regression", "given", groups, seed)
        return make_fold(replace(dataset, split=dataset.split | {"test_rows": test_rows}), 0)

    fold = cut()
    assert list(fold.test) == list(range(n_rest, n_rows))
    assert list(fold.whole_train) == list(range(n_rest))
    if way == "groups":
        assert not set(groups[fold.train]) & set(groups[fold.validation])
        assert len(set(groups[fold.validation])) == round(len(set(groups[:n_rest])) / 5)
    else:
        assert abs(len(fold.validation) - n_rest / 5) <= 1
    if way == "binary":
        assert abs(y[fold.validation].sum() - y[:n_rest].sum() / 5) <= 0.5
    y[n_rest:] = 1 - y[n_rest:]
    assert list(cut().validation) == list(fold.validation)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"split": {"method": "given"}}, "needs test_rows"),
        ({"split": {"method": "given", "test_rows": 5, "folds": 5}}, "one fold"),
        ({"split": {"folds": 1}}, "at least two"),
        ({"source": {"file": "t.csv", "part": "test"}}, "part needs"),
        ({"metric": "mse"}, "does not suit"),
    ],
)
def test_a_card_that_contradicts_itself_is_refused(keys, message):
    card = {"name": "t", "label": "T", "task": "binary", "target": "y", "source": {"file": "t.csv"}}
    with pytest.raises(InputError, match=message):
        validate(DatasetCard, card | keys, "t.yaml")


def test_too_few_groups_is_a_clear_error():
    with pytest.raises(InputError, match="too few groups"):
        make_fold(table(np.arange(30), "regression", groups=np.arange(30) % 3), 0)


def test_a_prepared_file_keeps_types_groups_and_hash(tmp_path):
    X = pd.DataFrame({"zip": pd.Categorical([7, 9, 7]), "on": pd.to_datetime(["2020-01-01"] * 3)})
    y, groups = pd.Series([True, False, True], name="y"), pd.Series([1, 1, 2], name="g")
    dataset = Dataset(X, y, "binary", {"folds": 5}, groups)
    dataset.save(tmp_path / "t.arrow")
    again = Dataset.load(tmp_path / "t.arrow")
    pd.testing.assert_frame_equal(again.X, X)
    pd.testing.assert_series_equal(again.groups, groups)
    assert again.sha256() == dataset.sha256()


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"drop": ["wav"]}, "Did you mean 'wave'"), ({"task": "binary"}, "50 distinct values")],
)
def test_a_card_that_does_not_match_its_table_is_refused(changes, message):
    card = {
        "name": "toy",
        "label": "Toy",
        "task": "regression",
        "target": "y",
        "loader": "gambench.data.synthetic.known_shapes",
        "options": {"task": "regression", "n_rows": 50},
    }
    with pytest.raises(InputError, match=message):
        prepare(DatasetCard(**card | changes))


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_copies_share_a_fold_even_under_new_identifiers(task):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200) if task == "binary" else rng.normal(size=200)
    source = np.arange(200).repeat(1 + 2 * (y > 0))
    X = pd.DataFrame(rng.normal(size=(200, 3))[source]).add_prefix("x")
    X["ticket"] = [f"T{row}" for row in range(len(X))]
    dataset = replace(table(y[source], task), X=X)
    for fold in (make_fold(dataset, index) for index in range(5)):
        assert sum(len(set(source[p])) for p in (fold.train, fold.validation, fold.test)) == 200


def test_a_card_without_a_loader_keeps_the_fingerprint_that_its_records_hold():
    card = DatasetCard(name="a", label="a", task="binary", target="y", source={"file": "a.csv"})
    assert card.fingerprint() == "56608a900b6cf158"
