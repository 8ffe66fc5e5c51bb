import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from random_models import CLASSES, probing_rows, random_model

from gambench.additive.binning import coarsen, make_axis
from gambench.additive.purify import average_members, purify
from gambench.additive.tabulate import tabulate
from gambench.additive.term import Term
from gambench.core.links import Identity
from gambench.core.rows import Rows
from gambench.core.schema import Column, Schema

NUMBER = Column("x", "number")


def bin_counts(axis, values):
    return np.bincount(axis.slots(values), minlength=axis.n_slots)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.floats(), st.integers(1, 50)), min_size=1, max_size=80),
    st.integers(1, 40),
    st.integers(1, 20),
)
def test_axes_keep_their_limit_nest_and_have_no_empty_bin(runs, most, fewer):
    values = np.repeat(*map(np.array, zip(*runs, strict=True)))
    distinct = len(np.unique(values[np.isfinite(values)]))
    axis = make_axis(0, NUMBER, values, most)
    counts = bin_counts(axis, values)
    assert axis.n_bins <= most and not np.isin(axis.edges, values).any()
    assert counts[:-1].all() or not distinct
    coarse = coarsen(axis, counts, fewer)
    assert coarse.n_bins <= fewer
    assert_array_equal(axis.slots_in(coarse)[axis.slots(values)], coarse.slots(values))


def test_a_repeated_value_gets_its_own_bin_and_leaves_the_rest_theirs():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(20_000) < 0.95, 0, rng.normal(size=20_000))
    axis = make_axis(0, NUMBER, values, 64)
    assert bin_counts(axis, values).max() == (values == 0).sum()
    assert axis.n_bins >= 58
    assert not np.isin(axis.edges, values).any()


def test_a_long_tail_gets_more_cuts_than_its_rows_would_earn():
    values = np.random.default_rng(0).lognormal(size=50_000)
    assert (make_axis(0, NUMBER, values, 64).edges > np.quantile(values, 0.995)).sum() >= 3


def test_the_rarest_categories_share_a_bin():
    codes = np.repeat([0.0, 1, 2, 3], [1, 9, 2, 7])
    axis = make_axis(0, Column("c", "category", tuple("abcd")), codes, 3)
    assert_array_equal(axis.groups, [2, 0, 2, 1])


@pytest.mark.parametrize("task", CLASSES)
@pytest.mark.parametrize("dropped", [(), ("code", "day")])
def test_purification_keeps_every_prediction_and_leaves_no_mean(task, dropped):
    whole = random_model(task)
    model, X = whole.without(*dropped), probing_rows(whole, unseen=False)
    pure = purify(model)
    assert_allclose(pure.decision_function(X), model.decision_function(X), atol=1e-9)
    for term in pure.terms:
        for side in range(len(term.axes)):
            assert_allclose((term.counts[..., None] * term.scores).sum(side), 0, atol=1e-6)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "a": rng.integers(0, 9, 500),
            "b": rng.choice(["x", "y", None], 500),
            "c": rng.normal(size=500),
        }
    )
    schema = Schema.infer(X)
    return X, schema, schema.encode(X)


def unlabelled(X, weight=None):
    return Rows(X, np.zeros(len(X)), np.ones(len(X)) if weight is None else weight)


def black_box(rows):
    return (rows[:, 0] ** 2 * np.nan_to_num(rows[:, 1], nan=3) + np.sin(rows[:, 0]))[:, None]


def test_a_black_box_on_few_values_is_read_exactly(table):
    X, schema, rows = table
    weight = np.arange(500) + 1.0
    model = tabulate(black_box, schema, Identity(), None, unlabelled(rows, weight), [(1, 0)])
    assert_allclose(model.predict(X), black_box(rows)[:, 0], atol=1e-9)
    assert model.max_error < 1e-9
    assert model.intercept == pytest.approx(np.average(black_box(rows)[:, 0], weights=weight))
    means = np.average(model.contributions(X).abs(), axis=0, weights=weight)
    assert_allclose(model.importances()[list(model.term_names)], means, atol=1e-9)
    assert not model.contributions(X.assign(a=np.nan))[["a", "a & b"]].any(axis=None)
    assert not model.contributions(X.assign(b="new"))[["b", "a & b"]].any(axis=None)


def test_a_pair_that_was_not_listed_shows_in_max_error(table):
    X, schema, rows = table
    model = tabulate(black_box, schema, Identity(), None, unlabelled(rows))
    error = np.abs(model.predict(X) - black_box(rows)[:, 0]).max()
    assert error <= model.max_error < 2 * error
    assert model.max_error > 10


def test_spread_is_the_deviation_of_centred_members(table):
    _, schema, rows = table
    axis, slopes = make_axis(0, NUMBER, rows[:, 0], 9), np.array([1, 2, 3])
    lines = np.outer([*range(9), 0], slopes) + 100 * slopes
    members = Term((axis,), lines, bin_counts(axis, rows[:, 0]))
    term = average_members(schema, Identity(), None, np.zeros((3, 1)), [members], 1.0).terms[0]
    centred = np.arange(9) - rows[:, 0].mean()
    assert_allclose(term.scores[:-1, 0], 2 * centred)
    assert_allclose(term.spread[:-1, 0], np.abs(centred))


def test_many_columns_get_fewer_probes_each():
    rows = np.random.default_rng(0).normal(size=(300, 1000))
    columns = tuple(Column(str(i), "number") for i in range(1000))
    schema = Schema(tuple(column.name for column in columns), columns, {})
    sizes = []

    def first_column(batch):
        sizes.append(len(batch))
        return batch[:, :1]

    tabulate(first_column, schema, Identity(), None, unlabelled(rows))
    assert sum(sizes) < 60 * 1000


def test_the_scores_of_a_line_repeat_no_training_value():
    salaries = np.random.default_rng(0).lognormal(11, 0.4, (200, 1))
    schema = Schema(("x",), (NUMBER,), {})
    model = tabulate(lambda rows: rows, schema, Identity(), None, unlabelled(salaries))
    assert np.abs(model.scores(salaries) - salaries.T).min() > 1e-3
