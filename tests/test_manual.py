"""The manual's examples run as written. A `sh` block is run, and a `bash` block only checked."""

import re
import shlex
import shutil
import subprocess
import sys
import warnings
from inspect import signature
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import snakemake.cli

from gambench import AdditiveModel, NodeGAMRegressor
from gambench.benchmark.record import read_results
from gambench.cli import main
from gambench.report.published import read_published

HOME = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:Save as `(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        yield
    plt.close("all")


def blocks(page):
    return BLOCK.findall((HOME / page).read_text())


def commands(code):
    lines = (shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines())
    return [words for words in lines if words[:1] == ["gambench"]]


def follow(page, **names):
    """Do as the page says. A `text` block after a command is part of what that printed."""
    printed = ""
    for file, language, code in blocks(page):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for words in commands(code):
                done = subprocess.run(
                    [sys.executable, "-m", *words], capture_output=True, text=True
                )
                assert done.returncode == 0, done.stderr
                printed = done.stdout
        elif language == "text":
            assert code.strip() in printed
    return names


def patients():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(20, 80, 200), "ward": rng.choice(["a", "b"], 200)})
    return {"X": X, "y": X["age"] + rng.normal(0, 5, 200) > 50}


def test_the_readme_saves_a_model():
    names = follow("README.md", **patients())
    assert (AdditiveModel.load("model.json").predict(names["X"]) == names["y"]).mean() > 0.85


def test_a_table_is_modelled_and_deployed():
    names = follow("docs/deploy.md", **follow("docs/tutorial.md"))
    for file in ("scores.csv", "predictions.csv"):
        assert pd.read_csv(file)["prediction"].corr(names["y"]) > 0.7
    assert Path("shapes.png").stat().st_size > 10_000


def test_hospitals_are_simulated():
    names = follow("docs/federated.md", hospital=["north", "south"] * 100, **patients())
    assert set(names["model"].site_models_) == {"north", "south"}


def test_a_model_a_data_set_a_study_and_a_loss_are_added(monkeypatch):
    # The study goes into the package, so the commands run from a copy of the clone.
    for folder in ("src", "models", "datasets", "workflow", "profiles"):
        shutil.copytree(HOME / folder, folder)
    shutil.copy(HOME / "Snakefile", "Snakefile")
    monkeypatch.setenv("PYTHONPATH", str(Path("src").absolute()))
    follow("docs/extending.md")

    trained = {path.parts[-4:-2] for path in Path("second").glob("records/*/*/*/record.json")}
    assert trained == {("progression", "linear"), ("progression", "neighbours")}
    first, second = (pd.read_csv(Path(run, "scores.csv")) for run in ("results/smoke", "second"))
    assert len(first.merge(second)) == len(first) == len(second) / 2
    assert Path("second/figures/synthetic_regression/shapes.png").exists()
    few, many = read_results("results/curve").study_records[0].scores
    assert many["metrics"]["rmse"] < few["metrics"]["rmse"]
    assert Path("results/curve/tables/study_fewer_rows.md").exists()


def test_the_example_of_a_published_figure_is_read():
    follow("docs/replicate.md")
    assert read_published(Path(), [Path("mine.csv")])[-1].paper == "My thesis"


def test_the_page_for_users_of_nodegam_runs_and_covers_all_their_parameters():
    theirs = pytest.importorskip("nodegam.sklearn")
    follow("docs/nodegam.md")
    page = (HOME / "docs/nodegam.md").read_text()
    assert set(signature(theirs.NodeGAMClassifier).parameters) <= set(re.findall(r"`(\w+)", page))
    ours = re.findall(r"^\| `[^|]+ \| `(\w+)[`=]", page, re.MULTILINE)
    assert len(ours) > 10 and set(ours) <= set(NodeGAMRegressor().get_params())


def test_commands_that_are_only_shown_have_real_flags(capsys):
    pages = [HOME / "README.md", *HOME.glob("docs/*.md")]
    shown = [code for page in pages for _, language, code in blocks(page) if language == "bash"]
    assert shown
    for _, command, *words in commands("\n".join(shown)):
        with pytest.raises(SystemExit):
            main([command, "--help"])
        usage = capsys.readouterr().out
        if command == "run":
            usage += snakemake.cli.get_argument_parser().format_usage()
        assert {word for word in words if word.startswith("--")} <= set(
            re.findall(r"--[\w-]+", usage)
        )
