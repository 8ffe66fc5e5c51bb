import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor

from gambench.benchmark.record import MODEL, PREDICTIONS, job_folder
from gambench.benchmark.run import ModelInfo
from gambench.render import model_styles
from gambench.report import terminal_summary, write_report

FIGURES = ("speed", "diagnostics", "importances", "shapes", "pairs")


def outputs(root):
    paths = (path for path in root.rglob("*.*") if "records" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def written(shared_folder, mixed_columns):
    shared_folder.plan({"wine": "regression"}).fill(mixed_columns, pairs=[(0, 2)])
    write_report(shared_folder.root)
    return shared_folder


def test_every_documented_file_is_written(written):
    tables = [
        f"{name}.{end}" for name in ("scores", "fit_seconds") for end in ("csv", "md", "tex", "txt")
    ]
    assert {name for name in outputs(written.root) if "/verdict_" not in name} == {
        ".report-files",
        "run.json",
        "scores.csv",
        "report.html",
        *(f"tables/{name}" for name in (*tables, "importances.csv", "weights.csv")),
        *(f"figures/wine/{name}.{end}" for name in FIGURES for end in ("png", "pdf")),
    }


def test_importances_are_listed_in_order_for_each_additive_model(written):
    table = pd.read_csv(written.root / "tables" / "importances.csv")
    terms = table.query("model == 'ebm_ga2m'").term
    assert list(terms) == ["dose", "seen on", "town", "dose & town"]
    assert set(table.model) == {"ebm", "linear", "fast", "ebm_ga2m"}


@pytest.mark.parametrize("figure", ["speed", "diagnostics", "importances", "shapes"])
def test_a_model_has_one_colour_in_every_figure(written, figure):
    with Image.open(written.root / "figures" / "wine" / f"{figure}.png") as image:
        pixels = np.asarray(image.convert("RGB"))
    styles = model_styles(written.read().run.models)
    present = {n for n, s in styles.items() if (pixels == ImageColor.getrgb(s.colour)).all(2).any()}
    expected = set(styles) - ({"rf"} if figure in ("importances", "shapes") else set())
    assert present == expected


def test_thirty_models_get_thirty_colours(folder):
    folder.plan(
        {"wine": "regression"}, models=[ModelInfo(f"m{i}", "M", "GAM", "") for i in range(30)]
    )
    styles = model_styles(folder.read().run.models)
    assert len({style.colour for style in styles.values()}) == 30


def test_a_redraw_in_two_processes_gives_the_same_bytes_and_loads_no_learner(written):
    before = outputs(written.root)
    script = (
        "import sys; from gambench.report import write_report; write_report(sys.argv[1], n_jobs=2);"
        "print({'torch', 'interpret', 'xgboost', 'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, written.root], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("set()\n", "")
    after = outputs(written.root)
    assert [name for name in before if before[name] != after[name]] == []


def test_a_run_where_everything_failed_still_reports_and_drops_old_figures(folder):
    folder.plan({"wine": "regression"}).fail("wine", "ebm", 0, "No such file.")
    figures = folder.root / "figures" / "wine"
    figures.mkdir(parents=True)
    (figures / "pairs.png").touch()
    (figures / "my notes.png").touch()
    summary = write_report(folder.root)
    assert len(summary.failures) == 10
    assert "No such file." in summary.text
    assert "No such file." in (folder.root / "report.html").read_text(encoding="utf-8")
    assert [path.name for path in figures.iterdir()] == ["my notes.png"]
    assert terminal_summary(folder.root) == summary


@pytest.mark.parametrize("name", [PREDICTIONS, MODEL])
def test_a_damaged_file_is_named_and_its_cell_has_no_score(folder, mixed_columns, name):
    folder.plan({"wine": "regression"}).fill(mixed_columns)
    path = job_folder(folder.root, "wine", "ebm", 1) / name
    path.write_bytes(path.read_bytes()[:100])
    (failure,) = write_report(folder.root).failures
    assert (failure.model, failure.fold, failure.reason) == ("ebm", 1, f"{name} is damaged.")
    scores = pd.read_csv(folder.root / "scores.csv").dropna(subset="value")
    assert 1 not in set(scores[scores.model == "ebm"].fold)
