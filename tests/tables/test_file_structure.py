import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from gambench.core.schema import TextFormat
from gambench.core.table_files.reader import read_cells, read_table
from gambench.core.table_files.totals import refuse_totals
from gambench.errors import InputError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "city": RNG.choice(["Zürich", "L\u2019Aquila €", "Paris, TX"], 40),
        "age": RNG.integers(20, 80, 40),
        "income": RNG.lognormal(7, 1, 40).round(2),
        "y": RNG.normal(30, 5, 40).round(3),
    }
)
CLEAN = TABLE.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines()
SUMS = TABLE[["age", "income", "y"]].sum()


@pytest.fixture
def read(tmp_path):
    def cells(content, name="rows.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_cells(tmp_path / name, TextFormat(), **options)

    return cells


def joined(*lines):
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        joined(HEADER, ROWS[0], "   ", *ROWS[1:], "\t"),
        "\r\n".join([HEADER, *ROWS[:9]]) + "\n" + "\r".join(ROWS[9:]),
        joined("sep=,", HEADER, *ROWS),
        joined("Incomes, by city, 2024", "# Rows: 40", "", HEADER, *ROWS),
        joined("```csv", HEADER, *ROWS, "```"),
        joined(HEADER, *ROWS, "", "Source: the registry", "(40 rows)"),
        joined(HEADER, *ROWS, ",,,", '"Source: the registry, 2024",,,'),
        joined(HEADER, *ROWS[:7], "\ufeff" + HEADER, *ROWS[7:], HEADER),
        joined(HEADER, *(row + "," for row in ROWS)),
        joined(HEADER + ",", *ROWS),
        TABLE.to_csv(index=False, sep="|"),
    ],
)
def test_what_surrounds_the_rows_changes_no_cell(text, read):
    assert_frame_equal(read(text), read(CLEAN))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-32", "mac_roman"])
def test_any_encoding_can_be_named_and_the_advice_names_others(encoding, read):
    data = CLEAN.encode(encoding)
    assert_frame_equal(read(data, encoding=encoding), read(CLEAN))
    assert_frame_equal(read(gzip.compress(data), "a.csv.gz", encoding=encoding), read(CLEAN))
    with pytest.raises(InputError, match=r"Line \d+ .* not utf-8 text.*--encoding cp1252") as error:
        read(data)
    assert "--encoding utf-8" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {"encoding": "windows"}, "'windows' is not a text encoding"),
        (CLEAN.encode("utf-16"), {"encoding": "latin-1"}, "--encoding utf-16"),
        (b"x,y\n1,a\n2,\xe9\n", {}, "Line 3 of"),
        (CLEAN, {"separator": ";;"}, "one character"),
        (gzip.compress(CLEAN.encode())[:-30], {"name": "a.csv.gz"}, "Cannot read a.csv.gz"),
        (joined(HEADER, *ROWS, "age,city,income,y", *ROWS), {}, "row 41 .* another order"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(content, options, message, read):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_commas_in_names_and_numbers_do_not_outvote_semicolons(read):
    text = "age, years;bmi, kg;y\n79;27,7;31,6\n63;21,9;23,2\n"
    assert list(read(text)) == ["age, years", "bmi, kg", "y"]
    assert list(read(text, separator=",")) == ["age", "years;bmi", "kg;y"]
    assert read('a b\n1 "x y"\n', separator=" ").to_numpy().tolist() == [["1", "x y"]]
    assert read('a, b\n1, "x, y"\n').to_numpy().tolist() == [["1", "x, y"]]


@pytest.mark.parametrize(
    "line", ["Oslo,1,2,3,4", "Oslo,1,2,3,", "Oslo,1", "Oslo", 'Oslo,1,2,"3', '"Oslo,1,2,3']
)
@pytest.mark.parametrize("place", [0, 20, 150, 200])
def test_a_line_too_long_or_cut_short_is_named(line, place, read):
    rows = ROWS * 5
    text = joined("Incomes", "", HEADER, *rows[:place], line, *rows[place:])
    with pytest.raises(InputError, match=f"(?i)line {place + 4}\\b"):
        read(text)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.lists(st.text('a1 ,;|"\n\té', max_size=5), min_size=3, max_size=3), max_size=8),
    st.sampled_from(",;|\t"),
)
def test_cells_come_back_as_pandas_wrote_them(tmp_path_factory, rows, separator):
    frame = pd.DataFrame(rows, columns=["u", "v", "w"]).assign(n="7")
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame.to_csv(path, index=False, sep=separator)
    cells = read_cells(path, TextFormat(), separator=separator).fillna("")
    assert cells.map(str.strip).to_numpy().tolist() == frame.map(str.strip).to_numpy().tolist()


def with_row(row, place=40):
    return pd.concat([TABLE[:place], pd.DataFrame([row]), TABLE[place:]])[TABLE.columns]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("row", "place"),
    [
        ({"city": "Total", **SUMS}, 40),
        ({"city": "Yhteensä", **SUMS.round()}, 40),
        (dict(SUMS), 40),
        (dict(SUMS), 0),
        (dict(SUMS), 17),
        ({"y": SUMS.y}, 40),
        ({"age": TABLE.age.mean().round(1), "y": SUMS.y}, 40),
        ({"city": "Subtotal", **TABLE[SUMS.index][:12].sum()}, 12),
        ({"city": "Grand total", **SUMS * 1.3}, 40),
    ],
)
def test_a_row_of_totals_is_named(row, place, suffix, tmp_path):
    path, table = tmp_path / f"rows.{suffix}", with_row(row, place)
    getattr(table, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    with pytest.raises(InputError, match=f"Data row {place + 1} is a row of totals"):
        read_table(path)


def test_totals_are_found_among_decimal_commas_and_units(read):
    table = with_row(dict(SUMS))
    table = table.assign(age=table.age.astype(str).str.replace(".0", " years"))
    with pytest.raises(InputError, match="Data row 41"):
        refuse_totals(read(table.to_csv(index=False, sep=";", decimal=",")), ",")


@pytest.mark.parametrize(
    "row",
    [
        {"city": "Total", "age": 79, "income": 5 * TABLE.income.max(), "y": 99},
        {"city": "Zürich", "age": 25, "income": SUMS.income, "y": 20},
        {"city": "Oslo", "age": 999, "income": 1e9, "y": 999},
        {"income": 1e9},
    ],
)
def test_an_unusual_row_is_still_a_row(row, tmp_path):
    with_row(row).to_csv(tmp_path / "rows.csv", index=False)
    assert len(read_table(tmp_path / "rows.csv")) == 41


def test_chance_makes_no_totals_in_counts_or_heavy_tails():
    rng = np.random.default_rng(0)
    draws = [
        lambda size: rng.pareto(1, size).round(),
        lambda size: rng.negative_binomial(0.2, 0.2, size),
        lambda size: rng.integers(-3, 4, size),
        rng.standard_cauchy,
    ]
    flagged = []
    for trial in range(400):
        values = draws[trial % 4]((rng.choice([8, 30, 300]), rng.choice([2, 3, 30])))
        try:
            refuse_totals(pd.DataFrame(values[values[:, 0].argsort()]).rename(columns=str), None)
        except InputError as error:
            flagged.append(error)
    assert not flagged
