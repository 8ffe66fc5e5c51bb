from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gambench.additive.binning import make_axis
from gambench.core.schema import Column

NUMBER, DATE = Column("x", "number"), Column("day", "date")


def edges_of(values, most_bins=256, **options):
    return make_axis(0, NUMBER, np.asarray(values, dtype=float), most_bins, **options).edges


def digits(value):
    return len(Decimal(repr(float(value))).normalize().as_tuple().digits)


@pytest.mark.parametrize("decimals", [0, 2])
@pytest.mark.parametrize("n_rows", [30, 200, 1000, 50_000])
def test_no_salary_is_an_edge_or_alone_in_its_bin(n_rows, decimals):
    salaries = np.random.default_rng(n_rows).lognormal(11, 0.5, n_rows).round(decimals)
    edges = edges_of(salaries)
    rows = np.bincount(edges.searchsorted(salaries))
    assert rows.min() >= 5 and len(rows) >= min(n_rows / 9, 180)
    assert not np.isin(edges, salaries).any()
    assert np.median([digits(edge) for edge in edges]) <= 4


def test_no_shorter_number_would_separate_the_same_rows():
    values = np.sort(np.random.default_rng(0).uniform(-3, 3, 400))
    for edge in edges_of(values):
        below, above = values[values.searchsorted(edge) + np.array([-1, 0])]
        clear = 0.02 * (above - below)
        if digits(edge) > 1:
            shorter = float(f"{below / 2 + above / 2:.{digits(edge) - 1}g}")
            assert not below + clear < shorter < above - clear


def test_edges_do_not_change_with_the_last_digits_of_the_values():
    salaries = np.random.default_rng(0).choice(np.arange(30_000, 150_000, 100), 200, replace=False)
    assert_array_equal(edges_of(salaries + 41.37), edges_of(salaries + 43.11))


@pytest.mark.parametrize(
    ("levels", "rows", "expected"),
    [
        ([0, 1], [999, 1], [0.5]),
        ([0, 1, 2, 3], [1, 1, 1, 1], [0.5, 1.5, 2.5]),
        ([0, 101], [50, 50], [50]),
        ([2.5, 10, 40, 1000], [9, 2, 9, 3], [5, 20, 500]),
        (np.float32([0.6, 0.7, 0.8]), [9, 9, 9], [0.65, 0.75]),
    ],
)
def test_levels_keep_a_bin_each_with_edges_near_the_middle(levels, rows, expected):
    assert_array_equal(edges_of(np.repeat(levels, rows)), expected)


def test_ages_keep_their_years_but_the_oldest_and_youngest_share_a_bin():
    ages = np.append(np.arange(20, 80).repeat(2), 104)
    assert_array_equal(edges_of(ages), np.arange(22.5, 78))


def test_a_rare_price_does_not_join_a_common_one():
    prices = np.repeat(np.arange(1, 31) * 7.3, np.tile([40, 2, 40], 10))
    assert len(edges_of(prices)) == 29


def test_a_few_amounts_among_zeros_are_not_levels():
    assert len(edges_of(np.append(np.zeros(500), [120, 950, 4100, 7300, 52_000]))) == 1


def test_rows_that_stand_for_many_give_the_edges_of_those_many():
    rng = np.random.default_rng(0)
    values, repeats = rng.normal(size=300), rng.integers(1, 30, 300)
    assert_array_equal(edges_of(values, repeats=repeats * 1.0), edges_of(values.repeat(repeats)))


@pytest.mark.parametrize(("span", "unit"), [("36500D", "MS"), ("2000D", "D"), ("2D", "min")])
def test_dates_are_cut_at_round_dates(span, unit):
    offsets = np.random.default_rng(0).uniform(0, pd.Timedelta(span).total_seconds(), 150)
    edges = pd.to_datetime(make_axis(0, DATE, 1e9 + offsets, 256).edges, unit="s")
    assert len(edges) > 15
    assert edges.isin(pd.date_range("2000-01-01", edges[-1], freq=unit)).mean() > 0.9
