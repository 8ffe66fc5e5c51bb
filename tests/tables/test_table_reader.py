import argparse

import numpy as np
import pandas as pd
import psutil
import pytest

from gambench.cli.table_flags import add_table_flags, read_training_table
from gambench.core.table_files.reader import read_table
from gambench.errors import InputError

TABLE = pd.DataFrame(
    {
        "income": [1234.5, np.nan, -0.25, 17.0],
        "city": ["Zürich", 'Paris, "TX"', "NA", "#1"],
        "code": ["007", "012", "130", "007"],
        "visit": pd.to_datetime(["2024-01-02", "2024-03-25", None, "2024-12-01"]).as_unit("us"),
        "smoker": [True, False, True, False],
        "outcome": ["Yes", "No", "No", "Yes"],
    }
)
EXPECTED = TABLE.astype({"smoker": str}).astype(
    dict.fromkeys(["city", "code", "smoker", "outcome"], "category")
)
CLEAN = TABLE.to_csv(index=False)


def problem_of(tmp_path, text, *flags):
    (tmp_path / "rows.csv").write_text(text, encoding="utf-8")
    parser = argparse.ArgumentParser()
    add_table_flags(parser)
    return read_training_table(
        parser.parse_args([str(tmp_path / "rows.csv"), "--target", "y", *flags])
    )


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (CLEAN.encode(), {}),
        (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), {}),
        (CLEAN.replace("\n", "\n\n").encode() + b",,,,,\n", {}),
        (b"Visits in 2024\n\n" + CLEAN.encode(), {}),
        (b"Visits,,,,,\n,,,,,\n" + CLEAN.encode(), {}),
        (CLEAN.replace("True", "TRUE").replace("Yes", " Yes ").encode(), {}),
        (CLEAN.replace("1234.5", '"1,234.5"').encode(), {"decimal": "."}),
        (CLEAN.encode("latin-1"), {"encoding": "latin-1"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (TABLE.to_csv(index=False, sep="\t", date_format="%d/%m/%Y").encode(), {}),
        (TABLE.to_csv(index=False, sep=";", decimal=",").encode(), {"decimal": ","}),
        (TABLE.to_csv(index=False, date_format="%d.%m.%y").encode(), {"date_format": "%d.%m.%y"}),
        (TABLE.to_csv(index=False, na_rep="unknown").encode(), {"missing": ["Unknown"]}),
    ],
)
def test_csv_as_people_save_it_gives_the_clean_table(data, options, tmp_path):
    path = tmp_path / "year=2024" / "rows [1]*.csv"
    path.parent.mkdir()
    path.write_bytes(data)
    path.with_name("rows 1.csv").write_text("another,file\n1,2\n")
    pd.testing.assert_frame_equal(read_table(path, **options), EXPECTED)


def test_excel_and_parquet_give_the_clean_table(tmp_path):
    TABLE.set_index("income").to_parquet(tmp_path / "rows.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "rows.parquet"), EXPECTED)
    with pd.ExcelWriter(tmp_path / "rows.xlsx") as book:
        TABLE[:2].to_excel(book, sheet_name="old", index=False)
        TABLE.to_excel(book, sheet_name="new", index=False, startrow=2, startcol=1)
        book.sheets["new"]["A1"] = "Visits"
    table = read_table(tmp_path / "rows.xlsx", sheet="new", decimal=",")
    pd.testing.assert_frame_equal(table, EXPECTED)
    with pytest.raises(InputError, match=r"\['old', 'new'\].*--sheet"):
        read_table(tmp_path / "rows.xlsx")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"x;y\n1,5;a\n2,5;b\n", "'x'.*row 1 has '1,5'.*--decimal ,"),
        ("a.csv", b"x,y\n1.5,a\n2.5,b\noops,c\n", "row 3 has 'oops'.*--missing"),
        ("a.csv", b"x;y\n1.599;a\n730;b\n", "1.599 could be a fraction or thousands"),
        ("a.csv", b"x,y\n74.8kg,a\n80.1kg,b\n170lb,b\n", "numbers in kg.*has '170lb'"),
        ("a.csv", b"x,y\nUSD 1.50,a\nUSD 2.50,b\nEUR 2.50,b\n", "has 'EUR 2.50'"),
        (
            "a.csv",
            b"x,y\n" + b"".join(b"%d,a\nnot done,b\nnot done,a\n" % i for i in range(12)),
            "has 'not done'",
        ),
        ("a.csv", b"x;y\n$1,500;a\n$250;b\n", r"has '\$1,500'.*--decimal"),
        ("a.csv", b"x,y\n01/02/2024,a\n03/04/2024,b\n", "day or the month first.*--date-format"),
        ("a.csv", b"x,y\n2024-01-02,a\n2024-02-30,b\n", "'2024-02-30' in data row 2"),
        ("a.csv", b"x,y,x\n1,2,3\n", "Two columns of a.csv are named 'x'"),
        ("a.csv", "x,y\né,1\n".encode("latin-1"), "--encoding latin-1"),
        ("a.csv", b"", "is empty"),
        ("a.xlsx", b"x,y\n", "not a workbook"),
        ("a.parquet", b"x,y\n", "not a Parquet file"),
        ("a.xls", b"", "Save a.xls as .xlsx"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(name, data, message, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize("line", ["1,2,3", "1", '"1,2'])
@pytest.mark.parametrize("place", [1, 20, 40])
def test_an_uneven_line_is_never_skipped_in_silence(line, place, tmp_path):
    lines = ["x,y", *(f"{i},{i % 2}" for i in range(40))]
    lines.insert(place, line)
    with pytest.raises(InputError, match="as many fields as the header"):
        problem_of(tmp_path, "\n".join(lines))


@pytest.mark.parametrize("text", ["x,y\n1,5,0\n2,6,1\n3,7,1\n", "5,0\n6,1\n", "0,0\n6,1\n"])
def test_a_short_or_absent_header_is_named_as_the_cause(text, tmp_path):
    with pytest.raises(InputError, match="needs a header"):
        problem_of(tmp_path, text)


def test_a_file_too_large_for_memory_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(psutil.virtual_memory().total)
    with pytest.raises(InputError, match=r"needs about .* GB"):
        read_table(tmp_path / "huge.csv")


@pytest.mark.parametrize(
    ("values", "flags", "task", "labels"),
    [
        (["Yes", "No", "", "NA"], [], "binary", {"Yes", "No"}),
        (["None", "mild", "bad"], [], "multiclass", {"None", "mild", "bad"}),
        (["+", "-"], [], "binary", {"+", "-"}),
        (["NA", "EU"], ["--categorical", "y"], "binary", {"NA", "EU"}),
        (["1.0", "0", "None"], [], "binary", {0, 1}),
        (["3", "7", "-1"], [], "multiclass", {3, 7, -1}),
        (["3", "7", "-1"], ["--task", "regression"], "regression", {3, 7, -1}),
        (["0.5", "1", "2"], [], "regression", {0.5, 1, 2}),
    ],
)
def test_the_task_is_inferred_and_labels_are_the_users(values, flags, task, labels, tmp_path):
    text = "x,y\n" + "".join(f"{i},{value}\n" for i, value in enumerate(values))
    problem = problem_of(tmp_path, text, *flags)
    assert (problem.task, set(problem.y)) == (task, labels)
    assert problem.rows_without_target == len(values) - len(labels)


def test_a_class_typed_in_other_ways_is_one_class_and_a_rare_one_is_pointed_out(tmp_path, capsys):
    values = (
        ["Sick"] * 5 + ["well"] * 5 + ["sick.", " WELL", "\N{FULLWIDTH LATIN SMALL LETTER W}ell"]
    )
    text = "x,y\n" + "".join(f"#DIV/0!,{value}\n" for value in values)
    assert problem_of(tmp_path, text).y.value_counts().to_dict() == {"Sick": 6, "well": 7}
    problem_of(tmp_path, text + "1,wel\n")
    assert "has to name: 'wel'" in capsys.readouterr().err


def test_roles_are_applied_and_reported(tmp_path, capsys):
    rows = "".join(f"{i},{i % 3},{i // 2},2,{i}.5 kg,same,{i % 5},{i % 2}\n" for i in range(30))
    text = f"row_id,zip,patient,w,note,site,age,y\n{rows}30,1,1,1,x,same,1,\n,,,,,,,\n"
    flags = "--drop note --categorical zip --group patient --weight w --monotone age=-1"
    problem = problem_of(tmp_path, text, *flags.split())
    assert list(problem.X) == ["row_id", "zip", "site", "age"]
    assert (problem.groups.nunique(), problem.weights.sum()) == (15, 60)
    assert problem.monotone == {"age": -1}
    assert capsys.readouterr().err.splitlines() == [
        "Dropped 1 rows without a target.",
        "Task: binary classification of 0, 1, on 30 rows with target 'y'.",
        "Numbers: 'age'.",
        "Categories: 'zip'.",
        "Dropped as constant: 'site'.",
        "Left out, as they look like identifiers: ['row_id']. If one is a measurement or a time, "
        "name it in keep_columns (--keep-columns). If each weight is a number of cases, pass "
        'weight_meaning="counts" (--weight-meaning counts).',
        "Dropped as asked: 'note'.",
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--drop AGE", "'AGE' is not in rows.csv. Did you mean 'age'"),
        ("--drop age,ward", "No column is left"),
        ("--monotone age", "COL=\\+1"),
        ("--monotone ward=+1", "'ward' is not"),
        ("--group y", "different columns"),
        ("--weight age", "negative or infinite in data row 2"),
        ("--task regression", "should hold numbers"),
        ("--missing -999", "is a number"),
    ],
)
def test_a_wrong_flag_is_named(flags, message, tmp_path):
    with pytest.raises(InputError, match=message):
        problem_of(tmp_path, "age,ward,y\n1,a,u\n-2,b,v\n", *flags.split())
