"""The same rows get the same scores from every container, and from SQL or else NULL."""

import datetime as dt
import sqlite3
from contextlib import closing, redirect_stderr
from decimal import Decimal
from io import StringIO

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gambench import AdditiveModel
from gambench.additive import Axis, Term
from gambench.cli import main
from gambench.core.links import Identity
from gambench.core.schema import OTHER, Column, Schema, TextFormat, as_frame
from gambench.core.schema.numbers import CLOCK, as_floats
from gambench.core.schema.usual import Usual
from gambench.errors import InputError
from gambench.estimators.baselines.linear import LinearClassifier, LinearRegressor

pytestmark = pytest.mark.filterwarnings("ignore::gambench.errors.DriftWarning")


def seeded(n_examples):
    """Shrinking a failure through databases and files would take minutes."""
    return settings(
        derandomize=True,
        max_examples=n_examples,
        deadline=None,
        database=None,
        phases=[Phase.generate],
    )


def in_sqlite(query, X):
    with closing(sqlite3.connect(":memory:")) as connection:
        X.to_sql("t", connection, index=False)
        return pd.read_sql(query, connection)


def in_duckdb(query, X):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("t", X)
        return connection.sql(query).df()


def telling_model(columns, edges):
    """Every slot of every column has a score of its own."""
    rng, terms = np.random.default_rng(0), []
    for position, column in enumerate(columns):
        if column.categories:
            axis = Axis(position, groups=np.arange(len(column.categories)))
        else:
            axis = Axis(position, edges=edges[column.name])
        terms.append(Term([axis], rng.normal(size=(axis.n_slots, 1)), np.ones(axis.n_slots)))
    schema = Schema(tuple(column.name for column in columns), tuple(columns), {})
    return AdditiveModel(schema, Identity(), None, 0.0, terms)


DAY = dt.date(2024, 3, 1)
MIDNIGHT = dt.datetime(2024, 3, 1, tzinfo=dt.UTC).timestamp()
MODEL = telling_model(
    [
        Column("dose", "number", unit=""),
        Column("ward", "category", ("None", "North wing", "Zürich", OTHER), True, usual=Usual(0)),
        Column("zip", "category", ("00501", "07030", "94110")),
        Column("grade", "category", ("0.1", "0.7", "1")),
        Column("smoker", "category", ("False", "True")),
        Column("day", "date"),
        Column("at", "number", unit=CLOCK),
    ],
    {
        "dose": np.arange(-9, 10) / 10,
        "day": MIDNIGHT + 86_400 * np.arange(40),
        "at": 900 * np.arange(96),
    },
)
ROW = st.fixed_dictionaries(
    {
        name: st.none() | values
        for name, values in {
            "dose": st.integers(-10, 10).map(lambda tenths: tenths / 10),
            "ward": st.sampled_from(["None", "North wing", "Zürich", "new"]),
            "zip": st.sampled_from(["00501", "07030", "94110", "10001"]),
            "grade": st.sampled_from([0.1, 0.7, 1.0, 2.0]),
            "smoker": st.booleans(),
            "day": st.dates(DAY, DAY + dt.timedelta(40)),
            "at": st.builds(dt.time, st.integers(0, 23), st.sampled_from([0, 15, 44])),
        }.items()
    }
)


def known_scores(rows):
    """Straight from the tables, without the schema."""
    total = np.zeros(len(rows))
    for column, term in zip(MODEL.schema.columns, MODEL.terms, strict=True):
        for at, row in enumerate(rows):
            value = row[column.name]
            if column.name == "ward":
                value = {None: "None", "new": OTHER}.get(value, value)
            if value is None:
                total[at] += term.scores[-1, 0]
            elif column.categories:
                label = f"{value:g}" if isinstance(value, float) else str(value)
                total[at] += dict(zip(column.categories, term.scores[:, 0], strict=False)).get(
                    label, 0
                )
            else:
                if column.name == "day":
                    value = MIDNIGHT + 86_400 * (value - DAY).days
                elif column.name == "at":
                    value = 3600 * value.hour + 60 * value.minute
                total[at] += term.scores[(term.axes[0].edges <= value).sum(), 0]
    return total


@seeded(12)
@given(st.lists(ROW, min_size=1, max_size=12), st.sampled_from([str.upper, str.lower, str.title]))
def test_every_container_and_interface_gives_the_known_scores(tmp_path_factory, rows, recase):
    folder, expected = tmp_path_factory.mktemp("rows"), known_scores(rows)
    arrow = pa.Table.from_pylist([row | {"id": at} for at, row in enumerate(rows)])
    frame = arrow.to_pandas()
    retyped = frame.astype({"dose": "float32", "grade": "float32", "smoker": "Int8"}).assign(
        day=pd.to_datetime(frame.day).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        at=pd.to_timedelta(frame["at"].map(str, "ignore").astype(object)),
        zip=pd.to_numeric(frame.zip),
        ward=frame.ward.astype("category"),
    )
    typed = frame.astype(object).map(lambda v: "?" if pd.isna(v) else f" {recase(str(v))} ")
    frame.to_csv(folder / "plain.csv", index=False)
    typed.to_csv(folder / "typed.csv", index=False)
    frame.to_excel(folder / "plain.xlsx", index=False)
    retyped.to_parquet(folder / "retyped.parquet")
    names = list(MODEL.schema.names)
    tables = [
        *(arrow, arrow.to_batches()[0], pl.from_arrow(arrow).select(names[::-1])),
        frame.add_prefix(" "),
        *(frame, frame.convert_dtypes(), arrow.to_pandas(types_mapper=pd.ArrowDtype)),
        *(retyped, pa.table(retyped), pl.from_pandas(retyped), typed),
        *(frame[names].to_numpy(), typed[names].to_numpy(str), frame.to_records()),
        [[row[name] for name in names] for row in rows],
        *(pd.read_csv(folder / "plain.csv"), pl.read_csv(folder / "typed.csv")),
        *(pd.read_excel(folder / "plain.xlsx"), pl.read_parquet(folder / "retyped.parquet")),
    ]
    MODEL.save(folder / "model.json")
    saved = AdditiveModel.load(folder / "model.json")
    for X in tables:
        assert_allclose(saved.predict(X), expected)
    for file in ("plain.csv", "typed.csv", "plain.xlsx", "retyped.parquet"):
        paths = [str(folder / name) for name in ("model.json", file, "out.csv")]
        with redirect_stderr(StringIO()) as said:
            assert main(["predict", *paths[:2], "-o", paths[2]]) == 0, said.getvalue()
        assert_allclose(pd.read_csv(paths[2]).prediction, expected)
    query = saved.to_sql("t")
    for X in (frame, typed, pd.read_csv(folder / "plain.csv")):
        assert_allclose(in_sqlite(query, X).score, expected)
    for X in (arrow, typed, retyped.assign(day=frame.day)):
        assert_allclose(in_duckdb(query, X).score, expected)


def spelt(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=5).map("".join)


NUMBERS = spelt("1", "234", "0", ".", ",", "-", "+", "e", " ", "$", "%", "NA", "inf", " months")
DATES = st.builds(
    "".join,
    st.tuples(
        st.sampled_from(
            ["2024-03-", "2024/03/", "2023-02-", "2024-13-", "03/02/20", "2024-", "202403"]
        ),
        st.sampled_from(["01", "03", "24", "29", "3", ""]),
        st.sampled_from(["", "", " 10:00", "T23:59:59.5", " 25:00", " 10"]),
        st.sampled_from(["", "", "Z", "+00:00", "+00:30", "-05"]),
    ),
)
TIMES = spelt("1", "19", ":45", ":45", ":00", ":7", ".5", " days ", " day, ", "-", " pm")
LABELS = spelt("a", "A", "ü", "Ü", "0", "7", ".", "1", " ", "true", "NA", "?", "e", "-", "*")
EDGES = np.unique([0, *np.geomspace(1e-3, 1e7, 150), *-np.geomspace(1e-3, 1e7, 150)])


@pytest.mark.parametrize(
    ("column", "texts"),
    [
        (Column("x", "number", unit=""), NUMBERS),
        (Column("x", "number", unit="$"), NUMBERS),
        (Column("x", "number", unit="%", text_format=TextFormat(",")), NUMBERS),
        (Column("x", "number", unit="months", text_format=TextFormat(".")), NUMBERS),
        (Column("x", "number", unit=CLOCK), TIMES),
        (Column("x", "date"), DATES),
        (Column("x", "date", text_format=TextFormat(date_format="%d/%m/%Y")), DATES),
        (Column("x", "category", (" a", "a", "AA", "Aa", "üa", "ü*", "007", "0.1", "1")), LABELS),
        (Column("x", "category", ("7", "07", "NA", "True", OTHER), True, usual=Usual(0)), LABELS),
    ],
)
@seeded(3)
@given(data=st.data())
def test_sql_gives_any_text_the_score_of_python_or_none(column, texts, data):
    cells = data.draw(st.lists(texts, min_size=60, max_size=60, unique=True))
    edges = MIDNIGHT + 3600 * np.arange(-999, 999) if column.kind == "date" else EDGES
    model = telling_model([column], {"x": edges})

    def python(cell):
        try:
            return model.predict([[cell]])[0]
        except InputError:
            return np.nan

    expected = np.array([python(cell) for cell in cells])
    for run in (in_sqlite, in_duckdb):
        scores = run(model.to_sql("t"), pd.DataFrame({"x": cells})).score.to_numpy(float)
        scored = ~np.isnan(scores)
        assert np.array(cells)[scored & ~np.isclose(scores, expected)].tolist() == []


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
@pytest.mark.parametrize("name", ["day", "at"])
def test_sql_gives_no_score_for_an_integer_in_place_of_a_time(run, name):
    X = pd.DataFrame([dict.fromkeys(MODEL.schema.names, "") | {name: 20240301}])
    assert run(MODEL.to_sql("t"), X).score.isna().all()
    assert run(MODEL.to_drift_sql("t"), X).iloc[:, :3].to_numpy().tolist() == [
        [name, "unreadable", 1]
    ]


@seeded(30)
@given(st.lists(st.floats(2.0**-40, 2.0**24, width=32), min_size=1, max_size=50))
def test_a_float32_is_the_number_that_it_prints_as(values):
    single = np.array([*values, 0.7, -0.7, 0, np.inf, np.nan], dtype=np.float32)
    assert_array_equal(as_floats(pd.Series(single)), [float(str(value)) for value in single])


HOURS = [dt.timedelta(hours=1), dt.timedelta(hours=2), None]
CLOCKS = [dt.time(1), dt.time(2), None]
DAYS = [dt.date(1970, 1, 1), dt.date(1970, 2, 1), None]
NUMBER_TYPES = (pa.int8(), pa.uint64(), pa.float16(), pa.float32(), pa.decimal128(5, 2))
MEANINGS = {
    ("number", 1, 2): [
        *(pa.array([1, 2, None], pa.int8()).cast(kind) for kind in NUMBER_TYPES),
        *(pl.Series([1, 2, None], dtype=kind) for kind in (pl.Int128, pl.Decimal, pl.Object)),
        *(pd.array([1, 2, None], kind) for kind in ("Int16", "Float32", "Sparse[float32]")),
        np.array([1, 2, np.nan], np.longdouble),
        np.ma.array([1, 2, 3], mask=[0, 0, 1]),
        [Decimal(1), 2.0, pd.NA],
        [1, "2", "?"],
        ["100%", "200 %", "n/a"],
        ["$1.00", "$2", ""],
        ["1 month", "2 Months", "-"],
    ],
    ("number", 3600, 7200): [
        *(HOURS, CLOCKS, pa.array(HOURS), pa.array(CLOCKS, pa.time32("s"))),
        *(pl.Series(HOURS), pl.Series(CLOCKS), np.array([1, 2, "NaT"], "m8[h]")),
        ["1:00", "0 days 02:00:00", "NaT"],
        ["1:00 AM", "02:00", None],
    ],
    ("date", 0, 31 * 86_400): [
        *(DAYS, pl.Series(DAYS), pa.array(DAYS, pa.date64()), np.array(DAYS, "M8[D]")),
        pl.Series(DAYS).cast(pl.Datetime("ns", "UTC")).dt.convert_time_zone("Asia/Tokyo"),
        pd.PeriodIndex(["1970-01", "1970-02", None], freq="M"),
        ["1970-01", "1970-02", "?"],
        ["1 Jan 1970", "1 Feb 1970", "NA"],
    ],
    ("category", 1, 0): [
        *(pa.array(["b", "a", None], kind) for kind in (pa.string_view(), pa.binary())),
        *(pl.Series(["b", "a", None], dtype=kind) for kind in (pl.String, pl.Categorical)),
        pl.Series(["a", "b", None], dtype=pl.Enum(["b", "a"])),
        *(pa.array([7, 3, None]).dictionary_encode(), pa.array([True, False, None])),
        *(np.array(["b", "a", ""], kind) for kind in ("U", "S", np.dtypes.StringDType())),
        pd.cut([2, 1, np.nan], [0, 1, 2]),
        ["2019-20", "2010-11", None],
    ],
}


def table_of(values):
    if isinstance(values, pa.Array):
        return pa.table({"x": values})
    if isinstance(values, np.ndarray):
        return values[:, None]
    return values.to_frame("x") if isinstance(values, pl.Series) else pd.DataFrame({"x": values})


@pytest.mark.parametrize(
    ("meaning", "values"), [(meaning, own) for meaning, all in MEANINGS.items() for own in all]
)
def test_each_type_is_read_for_what_it_means(meaning, values):
    schema = Schema.infer(as_frame(table_of(values)), min_count=1)
    assert schema.columns[0].kind == meaning[0]
    assert_array_equal(schema.encode(table_of(values))[:, 0], [*meaning[1:], np.nan])


@pytest.mark.parametrize(
    "values",
    [
        pa.array([[1], [2]]),
        pa.array([b"\xff", b"\xfe"]),
        pa.array([(1, 0, 0), (2, 0, 0)], pa.month_day_nano_interval()),
        pl.Series([{"a": 1}, {"a": 2}]),
        pl.Series([[1], [2]], dtype=pl.Array(pl.Int8, 1)),
        [(1, 2), (3, 4)],
        [1j, 2j],
    ],
)
def test_a_type_without_a_meaning_is_refused_by_name_unless_it_is_not_needed(values):
    with pytest.raises(InputError, match="'x'"):
        LinearRegressor().fit(table_of(values), [0, 1])
    assert len(telling_model([], {}).predict(table_of(values))) == 2


def test_a_query_is_refused_and_a_duration_is_not_taken_for_a_number():
    with pytest.raises(InputError, match="collect"):
        MODEL.predict(pl.LazyFrame({"x": [1]}))
    with pytest.raises(InputError, match="'x' should hold numbers, but holds durations"):
        telling_model([Column("x", "number", unit="")], {"x": [0]}).predict(table_of(HOURS))


@pytest.mark.parametrize(
    ("table", "column"),
    [(pl.from_pandas, pl.Series), (pa.table, lambda values: pa.chunked_array([values]))],
)
def test_fitting_to_polars_or_arrow_gives_the_model_of_pandas(table, column):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=90), "ward": rng.choice(["a", "b"], 90)})
    y, weight = np.where(X.dose > rng.normal(size=90), "ill", "well").tolist(), rng.random(90)
    groups = [f"p{row // 3}" for row in range(90)]
    expected = LinearClassifier().fit(X, y, weight, groups=groups)
    model = LinearClassifier().fit(table(X), column(y), column(weight), groups=column(groups))
    assert model.feature_names_in_.tolist() == ["dose", "ward"]
    assert_array_equal(model.predict_proba(table(X.iloc[:, ::-1])), expected.predict_proba(X))
    assert_array_equal(model.predict(X), expected.predict(X))


def test_training_merges_padding_and_case_but_not_short_or_declared_codes():
    X = pd.DataFrame(
        {"answer": ["Yes", "Yes", " yes", "No", "no ", "No"], "gene": ["AA", "Aa", "aa"] * 2}
    )
    answer, gene = Schema.infer(X, min_count=1).columns
    assert (answer.categories, gene.categories) == (("No", "Yes"), ("AA", "Aa", "aa"))
    assert len(Schema.infer(X, ["answer"], min_count=1).columns[0].categories) == 4


def test_a_model_remembers_how_its_file_was_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    km, days = rng.integers(1000, 200_000, 300), rng.integers(0, 300, 300)
    clean = pd.DataFrame({"km": km, "größe": pd.Timestamp(DAY) + pd.to_timedelta(days, "D")})
    clean["km"] = clean.km.mask(days % 9 == 0)
    text = pd.DataFrame(
        {
            "km": [f"{n:,.0f}".replace(",", ".").replace("nan", "unknown") for n in clean.km],
            "größe": clean["größe"].dt.strftime("%d/%m/%Y"),
            "y": km // 1000 + days,
        }
    )
    text.to_csv("rows.csv", sep=";", index=False, encoding="cp1252")
    flags = "--decimal , --missing unknown --encoding cp1252 --separator ; --interactions 0"
    assert main(["fit", "rows.csv", "--target", "y", "-o", "model.json", *flags.split()]) == 0
    model = AdditiveModel.load("model.json")
    assert np.corrcoef(model.predict(clean), text.y)[0, 1] > 0.9
    # In these rows alone, nothing shows which of day and month comes first.
    unclear = clean["größe"].dt.day <= 12
    expected, text = model.predict(clean[unclear]), text[unclear]
    assert_array_equal(model.predict(text), expected)
    for run in (in_sqlite, in_duckdb):
        assert_allclose(run(model.to_sql("t"), text).score, expected)
    for separator, encoding in ((";", "cp1252"), (",", "utf-8")):
        text.to_csv("new.csv", sep=separator, index=False, encoding=encoding)
        assert main(["predict", "model.json", "new.csv", "-o", "out.csv"]) == 0
        assert_allclose(pd.read_csv("out.csv").prediction, expected)
