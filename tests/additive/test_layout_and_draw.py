import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from gambench.additive import Axis, Term
from gambench.additive.binning import make_axis
from gambench.additive.plots.draw import Curve, draw_heat_map, draw_shape, mask_pair
from gambench.additive.plots.scale import make_scale, table_at
from gambench.core.schema import Column

NUMBER = Column("x", "number")


def scale_of(values, column=NUMBER, **options):
    values = np.asarray(values, dtype=float)
    axis = make_axis(0, column, values, 256)
    counts = np.bincount(axis.slots(values), minlength=axis.n_slots).astype(float)
    return make_scale(column, axis, counts, **options)


def tick_value(label):
    for suffix, exponent in {"\N{MINUS SIGN}": "-", "k": "e3", "M": "e6", "G": "e9"}.items():
        label = label.replace(suffix, exponent)
    return float(label)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(0.01, 4), st.integers(-9, 9), st.sampled_from([-1, 1]), st.sampled_from([0, 2000]))
def test_each_tick_stands_at_the_value_it_names(skew, magnitude, sign, offset):
    values = (sign * np.random.default_rng(0).lognormal(0, skew, 500) + offset) * 10.0**magnitude
    scale = scale_of(values)
    assert (np.diff(scale.values) > 0).all()
    assert scale.weights.sum() == pytest.approx(500)
    assert len(scale.ticks) >= 2
    for position, label in scale.ticks.items():
        found = np.interp(tick_value(label), scale.values, np.arange(len(scale)) + 0.5)
        assert found == pytest.approx(position, abs=0.6)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    st.lists(
        st.floats(-1e100, 1e100) | st.integers(0, 9) | st.just(np.nan), min_size=1, max_size=30
    ),
    st.sampled_from(["number", "date"]),
)
def test_any_column_gets_a_scale_that_holds_its_rows(values, kind):
    scale = scale_of(values, Column("x", kind))
    assert scale.weights.sum() == pytest.approx(len(values))
    assert all(-1e-6 <= position <= len(scale) + 1e-6 for position in scale.ticks)


def test_a_long_tail_is_compressed_and_said_to_be_but_a_bell_curve_is_not():
    rng = np.random.default_rng(0)
    gains = np.concatenate([np.zeros(9000), rng.uniform(1000, 15000, 950), np.full(50, 99999)])
    gains[-60:-50] = rng.uniform(20000, 42000, 10)
    scale = scale_of(gains)
    assert scale.note == "long tail compressed"
    assert (scale.values < 15000).mean() > 0.4
    assert scale_of(rng.normal(size=5000)).note == ""


def test_dates_are_labelled_as_dates():
    column = Column("day", "date")
    scale = scale_of(column.encode(pd.Series(pd.date_range("2019-06-01", "2022-06-01"))), column)
    assert list(scale.ticks.values()) == ["2020", "2021", "2022"]


def test_the_commonest_categories_are_kept_with_their_own_effects():
    column = Column("c", "category", tuple("abcdefg"))
    codes = np.repeat([0, 1, 2, 3, 4, 5, 6, np.nan], [9, 1, 9, 9, 1, 9, 9, 2])
    scores = np.array([5.0, 0, 4, 3, 0, 2, 1, -9])
    term = Term([Axis(0, groups=np.arange(7))], scores[:, None], np.ones(8))
    scale = scale_of(codes, column, most_categories=5)
    scale = scale.sorted_by(table_at(scores, term, [column], [scale]))
    assert scale.note == "5 commonest of 7 categories"
    assert list(scale.ticks.values()) == ["g", "f", "d", "c", "a", "(missing)"]
    assert_array_equal(table_at(scores, term, [column], [scale]), [1, 2, 3, 4, 5, -9])


def test_a_shape_draws_its_step_and_its_missing_value_inside_the_frame():
    scale = scale_of([*range(100), np.nan], Column("a$b^$", "number"))
    term = Term([Axis(0, edges=[24.5])], [[-1.0], [2.0], [7.0]], np.ones(3))
    ax = Figure().subplots()
    mean = table_at(term.scores, term, [NUMBER], [scale])[:, 0]
    draw_shape(ax, scale, [Curve(mean, gid="mine")])
    FigureCanvasAgg(ax.figure).draw()  # Would raise if the name were read as mathematics.
    line, dot = (artist for artist in ax.lines if artist.get_gid() == "mine")
    assert_array_equal(line.get_ydata(), [-1, -1, 2, 2])
    assert_allclose(line.get_xdata()[1:3] / scale.n_ordered, 0.25, atol=0.02)
    assert dot.get_ydata()[1] == 7 < ax.get_ylim()[1]
    assert scale.ticks[dot.get_xdata()[1]] == "missing"


def test_a_heat_map_is_centred_on_zero_and_blank_where_no_rows_are():
    scales = [scale_of([0, 1, 2], Column(name, "category", ("p", "q", "r"))) for name in "ab"]
    values, counts = np.arange(9.0).reshape(3, 3), np.ones((3, 3))
    counts[2, 0] = 0
    ax = Figure().subplots()
    image = draw_heat_map(ax, scales, mask_pair(values, counts, scales), limit=8)
    assert (ax.get_xlabel(), image.norm(0)) == ("a", 0.5)
    assert image.get_array().tolist() == [[0, 3, None], [1, 4, 7], [2, 5, 8]]


def test_rare_categories_stay_last_and_stand_in_for_those_that_a_fold_does_not_name():
    column = Column("c", "category", (*"abcde", "(other)"), pooled=True)
    scale = make_scale(column, Axis(0, groups=np.arange(6)), np.full(7, 9.0))
    scale = scale.sorted_by(-np.arange(7.0))
    assert list(scale.ticks.values()) == [*"edcba", "(other)", "(missing)"]
    fold = Column("c", "category", ("a", "(other)"), pooled=True)
    assert scale.slots(fold, Axis(0, groups=np.arange(2))).tolist() == [1, 1, 1, 1, 0, 1, 2]
