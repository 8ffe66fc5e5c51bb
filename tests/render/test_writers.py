import subprocess
import sys

import pandas as pd
import pytest

from gambench.render import Entry, Figure, Panel, Section, Tab, Table, format_score, score_entry
from gambench.render.files import FILE_LIST, TABLE_WRITERS, write_files
from gambench.render.html import page_html
from gambench.render.terminal import section_text, table_text

ROWS = [
    ["GAM", "EBM", Entry("0.927", "0.003", emphasis="best")],
    ["GAM", "Linear", "0.905"],
    ["Full", "Forest", "0.911"],
]
TABLE = Table("AUC", ["Group", "Model", "Adult"], ROWS, name="auc", n_labels=2, grouped=True)


def draw_line(ax):
    ax.plot([0, 1])


def files(root):
    return {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("value", "metric", "options", "text"),
    [
        (0.92713, "auc", {}, "0.927"),
        (0.71249, "rmse", {}, "0.712"),
        (49.9137, "rmse", {}, "49.91"),
        (123456.7, "rmse", {}, "123457"),
        (2.5e-6, "rmse", {}, "2.500e-06"),
        (0.2137, "rmse", {"like": 49.9, "signed": True, "extra": 1}, "+0.214"),
        (float("nan"), "auc", {}, ""),
    ],
)
def test_a_score_has_the_digits_of_its_metric_and_size(value, metric, options, text):
    assert format_score(value, metric, **options) == text


def test_a_fold_without_a_score_leaves_no_mean():
    assert str(score_entry([0.91, 0.93], "auc")) == "0.920 ± 0.014"
    assert str(score_entry([0.91, float("nan")], "auc")) == "no score"


@pytest.mark.parametrize(
    ("suffix", "best"),
    [("md", "**0.927** ± 0.003"), ("tex", r"\textbf{0.927} $\pm$ 0.003"), ("txt", "0.003*")],
)
def test_each_format_names_a_group_once_and_marks_the_best(suffix, best):
    text = TABLE_WRITERS[suffix](TABLE)
    assert text.count("GAM") == 1 and best in text


def test_columns_beyond_the_width_carry_on_below_with_their_labels():
    table = Table("Wide", ["Model", *"abcdefgh"], [["EBM", *["0.927 ± 0.003"] * 8]])
    text = table_text(table, width=70)
    assert max(map(len, text.splitlines())) <= 70
    assert (text.count("EBM"), text.count("0.927")) == (2, 8)


def test_the_terminal_leaves_out_folded_tables():
    detail = Table("Detail", ["Model"], [["EBM"]], folded=True)
    text = section_text(Section("Scores", ["EBM leads."], [TABLE, detail]))
    assert "EBM leads." in text and "0.927" in text and "Detail" not in text


def test_text_for_the_terminal_starts_no_figure_and_loads_no_matplotlib():
    script = (
        "import sys; import gambench.report; from gambench.render import Section, terminal;"
        "terminal.section_text(Section('Scores', figures=(1 / 0 for _ in 'x')));"
        "print('matplotlib' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_tables_of_one_name_share_their_files(tmp_path):
    tables = [
        Table(name, ["Model"], [["EBM"]], name="auc", values=pd.DataFrame({"dataset": [name]}))
        for name in ("adult", "wine")
    ]
    write_files(tmp_path, [Section("Scores", tables=tables)])
    assert (tmp_path / "tables" / "auc.csv").read_text() == "dataset\nadult\nwine\n"
    assert (tmp_path / "tables" / "auc.md").read_text().count("EBM") == 2


def test_only_what_an_earlier_call_wrote_is_removed(tmp_path):
    figure = Figure("Line", [Panel(draw_line)], name="adult/line")
    write_files(tmp_path, [Section("Scores", tables=[TABLE], figures=[figure])])
    assert {"tables/auc.tex", "figures/adult/line.pdf"} < files(tmp_path)
    mine = {"tables/auc.csv", "figures/adult/line_2.png", "thesis.tex"}
    for name in mine:
        (tmp_path / name).touch()
    with (tmp_path / FILE_LIST).open("a") as listed:
        listed.write("thesis.tex\ntables/../thesis.tex\n")
    write_files(tmp_path, [], unlisted=".*")
    assert files(tmp_path) == {FILE_LIST, *mine}


def test_a_figure_without_panels_keeps_and_shows_its_earlier_drawing(tmp_path):
    figures = (figure for figure in [Figure("Line", [Panel(draw_line)], name="line")])
    drawn = Section("Lines", figures=figures)
    write_files(tmp_path, [drawn])
    assert "<svg" in page_html("Run", [Tab("lines", "Lines", [drawn])], tmp_path)
    kept = Section("Lines", figures=[Figure("Line", [], name="line")])
    write_files(tmp_path, [kept])
    assert "data:image/png" in page_html("Run", [Tab("lines", "Lines", [kept])], tmp_path)
