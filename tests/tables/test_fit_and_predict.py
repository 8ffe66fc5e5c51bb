import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gambench import AdditiveModel
from gambench.cli import main
from gambench.estimators.baselines.linear import LinearClassifier


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "=dose": rng.normal(size=300).round(3),
            "code": rng.choice(["007", "7", " padded"], 300),
            "score": rng.choice([1.0, 2.0, np.nan], 300),
            "smoker": rng.random(300) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, 300), "D"),
        }
    )
    return X, X["=dose"] + 2 * (X.code == "007") + X.smoker + rng.normal(0, 0.2, 300)


@pytest.fixture
def saved(visits, tmp_path, monkeypatch):
    """A three-class model made in Python, in model.json beside its rows in rows.csv."""
    monkeypatch.chdir(tmp_path)
    X, score = visits
    y = np.array(["=low", "mid", "top"])[np.digitize(score, [0.5, 2])]
    model = LinearClassifier(categorical_features=["score"]).fit(X, y).to_additive()
    model.save("model.json")
    X.to_csv("rows.csv", index_label="id")
    return model


def test_fit_then_predict_recovers_the_signal(visits, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, score = visits
    X.assign(y=score, patient=np.arange(300) // 3).to_csv("rows.csv", index=False, sep=";")
    flags = ["--target", "y", "--group", "patient", "--monotone", "=dose=+1", "--cores", "1"]
    assert main(["fit", "rows.csv", "-o", "model.json", *flags]) == 0
    assert "Task: regression" in capsys.readouterr().err
    assert main(["predict", "model.json", "rows.csv"]) == 0
    result = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert (result.prediction - score).std() < 0.3 * score.std()
    line = X.iloc[[0] * 50].assign(**{"=dose": np.linspace(-3, 3, 50)})
    assert np.diff(AdditiveModel.load("model.json").predict(line)).min() > -1e-9


def test_explanations_add_up_and_formulas_stay_text(saved, visits):
    assert main(["predict", "model.json", "rows.csv", "--explain", "--keep", "id", "-o", "o"]) == 0
    result, X = pd.read_csv("o"), visits[0]
    assert result.id.tolist() == list(range(300))
    assert result.prediction.tolist() == [p.replace("=", "'=") for p in saved.predict(X)]
    assert_allclose(result.filter(like="probability_"), saved.predict_proba(X))
    mid = result.filter(like="[mid]")
    assert list(mid)[:5] == [
        "score [mid]",
        "intercept [mid]",
        "'=dose [mid]",
        "code [mid]",
        "score [mid]'",
    ]
    assert_allclose(mid.iloc[:, 1:].sum(axis=1), mid.iloc[:, 0])
    assert_allclose(mid.iloc[:, 0], saved.decision_function(X)[:, 1])


def test_every_input_row_is_read_as_the_models_kinds(saved, tmp_path, capsys):
    text = "day,smoker,score,code,=dose\n2024-01-05,TRUE,2,007,007\n,,,,\n,false,3,7,inf\n"
    (tmp_path / "few.csv").write_text(text)
    X = pd.DataFrame(
        {
            "day": ["2024-01-05", None, None],
            "smoker": [True, None, False],
            "score": [2, None, 3],
            "code": ["007", None, "7"],
            "=dose": [7, None, np.inf],
        }
    )
    assert main(["predict", "model.json", "few.csv"]) == 0
    out, err = capsys.readouterr()
    assert_allclose(pd.read_csv(io.StringIO(out)).iloc[:, 1:], saved.predict_proba(X))
    assert err.startswith("Column 'score': 1 of 3 rows have a category not seen")


@pytest.mark.parametrize(
    "command",
    [
        "fit rows.csv --target smoker -o ./rows.csv",
        "fit rows.csv --target smoker -o link",
        "predict model.json rows.csv -o rows.csv",
        "predict model.json rows.csv -o model.json",
    ],
)
def test_no_command_overwrites_its_input(command, saved, tmp_path, capsys):
    (tmp_path / "link").symlink_to("rows.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(command.split()) == 1
    assert "is an input" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_column_of_the_wrong_kind_gives_a_message_and_no_rows(saved, visits, capsys):
    visits[0].assign(**{"=dose": "high"}).to_csv("bad.csv")
    assert main(["predict", "model.json", "bad.csv"]) == 1
    out, err = capsys.readouterr()
    assert not out
    assert "'=dose' should hold numbers" in err


def test_predict_imports_neither_torch_nor_scikit_learn(saved):
    code = (
        "import sys; from gambench.cli import main;"
        "status = main(['predict', 'model.json', 'rows.csv', '-o', 'out.csv']);"
        "print(status, {'torch', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0 set()\n"
