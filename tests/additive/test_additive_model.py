import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from random_models import CLASSES, probing_rows, random_model, slow_scores
from scipy.special import expit, softmax

from gambench.additive import AdditiveModel, Axis
from gambench.additive.lookup import Binner
from gambench.core.links import Link
from gambench.errors import InputError

FORMAT_1 = Path(__file__).with_name("format_1.json")


@pytest.mark.parametrize("task", CLASSES)
def test_scores_equal_a_row_by_row_lookup_and_the_sum_of_contributions(task):
    model = random_model(task)
    X = probing_rows(model)
    expected = slow_scores(model, X)
    assert_allclose(model.decision_function(X), expected)
    assert_allclose(model.intercept + model.contributions(X).sum(axis=1), expected)
    assert model.decision_function(X[:0]).shape == expected[:0].shape


def test_many_rows_on_threads_give_the_scores_of_few():
    model = random_model()
    X = probing_rows(model)
    order = np.random.default_rng(0).integers(0, len(X), 140_000)
    expected = model.decision_function(X)[order]
    assert_array_equal(model.decision_function(X.iloc[order], threads=2), expected)
    assert_array_equal(model.scores(model.schema.encode(X)[order], threads=2)[:, 0], expected)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=200),
    st.lists(st.floats(), max_size=20),
)
def test_indexed_binning_equals_binary_search(edges, others):
    axis = Axis(0, edges=np.unique(edges))
    with np.errstate(over="ignore"):
        near = [np.nextafter(axis.edges, side) for side in (-np.inf, np.inf)]
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan]
    values = np.resize(np.concatenate([axis.edges, *near, others, special]), 5000)
    assert_array_equal(Binner(axis).slots(values), axis.slots(values))


def test_probabilities_and_labels_follow_the_scores():
    binary, several = random_model("binary"), random_model("multiclass")
    X = probing_rows(binary)
    assert_allclose(binary.predict_proba(X)[:, 1], expit(binary.decision_function(X)))
    assert_allclose(several.predict_proba(X), softmax(several.decision_function(X), axis=1))
    for model in (binary, several):
        assert_array_equal(model.predict(X), model.classes[model.predict_proba(X).argmax(1)])
    assert_array_equal(several.contributions(X, "b$"), several.contributions(X)[..., 1])


def test_columns_are_found_by_name():
    model = random_model()
    X = probing_rows(model)
    shuffled = X.iloc[::-1, ::-1].assign(extra=1)
    pd.testing.assert_frame_equal(model.contributions(shuffled), model.contributions(X)[::-1])
    with pytest.raises(InputError, match=r"'flag'.*Did you mean 'Flag'"):
        model.predict(X.rename(columns={"flag": "Flag"}))
    with pytest.raises(InputError, match="Two columns are named 'flag'"):
        model.predict(X.rename(columns={"code": "flag"}))


def test_removing_a_term_subtracts_its_contribution():
    model = random_model()
    X = probing_rows(model)
    parts = model.contributions(X)
    expected = model.predict(X) - parts["flag & code"] - parts["day"]
    assert_allclose(model.without(("code", "flag"), ("day",)).predict(X), expected)
    with pytest.raises(InputError, match="Did you mean 'flag'"):
        model.without("flags")


def test_removing_a_column_removes_every_term_that_reads_it():
    model = random_model().without("flag")
    X = probing_rows(model, unseen=False)
    assert_array_equal(model.predict(X.assign(flag=True)), model.predict(X.assign(flag=False)))
    assert "code & day" in model.term_names


@pytest.mark.parametrize("key", ["code", "day", "flag & code", "=lab; -- & day"])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_scores_in_another_order_go_by_their_labels(task, key):
    model = random_model(task)
    X, scores = probing_rows(model), model.table(key).filter(like="score")
    shuffled = scores.sample(frac=1, random_state=0).iloc[:, ::-1].squeeze()
    if shuffled.index.nlevels == 2:
        shuffled = shuffled.swaplevel()
    edited = model.with_scores(key, shuffled)
    assert_array_equal(edited.decision_function(X), model.decision_function(X))
    with pytest.raises(InputError, match="each label"):
        model.with_scores(key, shuffled.iloc[1:])


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_overwriting_a_term_through_its_table_leaves_the_original(task):
    model = random_model(task)
    X = probing_rows(model)
    before = model.decision_function(X)
    table = model.table("flag & code").filter(like="score")
    table.loc[("True", "30")] += 5
    changed = model.with_scores("flag & code", table).decision_function(X) - before
    chosen = (X.flag.fillna(False) & (X.code == 30)).to_numpy(bool)
    assert chosen.any()
    assert_allclose(changed[chosen], 5)
    assert not changed[~chosen].any()
    assert_array_equal(model.decision_function(X), before)
    with pytest.raises(InputError, match="takes finite scores of shape"):
        model.with_scores("flag", [1.0])


def test_a_table_is_indexed_in_the_users_units():
    model = AdditiveModel.load(FORMAT_1)
    assert model.table("age").score.loc[40] == 0.25
    assert model.table("day").score.loc[pd.Timestamp("2023-12-31")] == -0.125
    assert model.table("ward").score.loc["b"] == 1.0


def test_a_file_of_format_1_gives_its_known_scores():
    model = AdditiveModel.load(FORMAT_1)
    X = pd.DataFrame(
        {
            "age": [39.9, 40, np.nan, 70],
            "ward": ["a", "c", "new", None],
            "day": ["2023-12-31", "2024-01-01", None, "2030-01-01"],
        }
    )
    assert_array_equal(model.decision_function(X), [-2.0, -0.5, 1.0, 0.125])
    assert model.predict(X).tolist() == ["no", "no", "yes", "yes"]
    assert model.importances()["age"] == pytest.approx((40 * 0.5 + 30 * 0.25 + 20 + 20) / 100)


@pytest.mark.parametrize("name", ["model.json", "model.json.gz"])
@pytest.mark.parametrize("task", CLASSES)
def test_saving_and_loading_changes_nothing(task, name, tmp_path):
    model = random_model(task)
    model.save(tmp_path / name)
    loaded = AdditiveModel.load(tmp_path / name)
    X = probing_rows(model)
    assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    assert_array_equal(loaded.predict(X), model.predict(X))
    pd.testing.assert_frame_equal(loaded.table("day"), model.table("day"))
    assert [path.name for path in tmp_path.iterdir()] == [name]
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
    with pytest.raises(InputError, match="is damaged"):
        AdditiveModel.load(tmp_path / name)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=3), "version 3.*upgrade"),
        (lambda d: d.pop("format"), "not a gambench model"),
        (lambda d: d.pop("intercept"), "'intercept' is missing"),
        (lambda d: d.update(intercept=None), "finite"),
        (lambda d: d.update(task="regression"), "2 classes"),
        (lambda d: d.update(task="ranking"), "'ranking' is not known"),
        (lambda d: d["terms"][0]["scores"].pop(), "slots"),
        (lambda d: d["terms"][0]["axes"][0]["edges"].reverse(), "increasing"),
        (lambda d: d["terms"][0]["axes"][0].update(column=9), "no column 9"),
        (lambda d: d["terms"][0]["axes"][0].update(column=0.5), "damaged"),
        (lambda d: d["schema"]["columns"][1]["categories"].pop(), "'ward'"),
        (lambda d: d["schema"]["columns"][0].update(kind="text"), "'age'"),
    ],
)
def test_a_damaged_or_newer_file_is_a_clear_error(damage, message, tmp_path):
    document = json.loads(FORMAT_1.read_text())
    damage(document)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        AdditiveModel.load(tmp_path / "model.json")


def test_loading_and_predicting_import_no_heavy_library():
    code = (
        "import sys; from gambench import AdditiveModel;"
        "AdditiveModel.load(sys.argv[1]).predict([[1, 50, 'a', '2024-01-01']]);"
        "print({'torch', 'sklearn', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, FORMAT_1], text=True) == "set()\n"


class Log(Link):
    name = "log"

    def inverse(self, scores):
        return np.exp(scores)


class LogLog(Link):
    name = "complementary log-log"

    def inverse(self, scores):
        return 1 - np.exp(-np.exp(scores))


def test_a_link_of_ones_own_predicts_and_is_refused_by_save(tmp_path):
    plain = random_model("regression")
    model, X = replace(plain, link=Log()), probing_rows(plain)
    assert_array_equal(model.predict(X), np.exp(plain.predict(X)))
    assert model.to_sql("t") == plain.to_sql("t")
    with pytest.raises(InputError, match="link 'log' cannot be saved"):
        model.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_link_of_ones_own_decides_the_likeliest_class():
    model = replace(random_model("binary"), link=LogLog())
    X = probing_rows(model)
    # This link passes one half at log(log(2)), and not at 0.
    assert_array_equal(model.predict(X) == "yes", model.decision_function(X) > np.log(np.log(2)))
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
