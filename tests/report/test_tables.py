import csv
import io
import shutil
import statistics
import subprocess

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len
from written_tables import FORMATS, entries, score_table

from gambench.benchmark.run import ModelInfo
from gambench.render import escape
from gambench.render.csv import csv_text
from gambench.report import terminal_summary
from gambench.report.sections.scores import every_score

AWKWARD = r"=[a]_b_ & 50% <i>$x^2$ | \end{y} #1 *~"
SCORES = {
    "adult": {"ebm": 0.92, "linear": 0.85, "fast": 0.91, "ebm_ga2m": 0.93, "rf": 0.90},
    "wine": {"ebm": 0.72, "linear": 0.70, "fast": 0.75, "ebm_ga2m": 0.69, "rf": 0.60},
}


@pytest.fixture
def scored(folder):
    folder.plan({"adult": "binary", "wine": "regression"}, folds=3)
    for dataset, by_model in SCORES.items():
        for model, score in by_model.items():
            for fold, offset in enumerate([-0.01, -0.02, 0.03]):
                folder.finish(dataset, model, fold, score + offset, seconds=10 * score)
    return folder


def test_entries_hold_the_mean_and_the_sample_deviation(scored):
    table = score_table(scored.read())
    values = table.values.set_index("model").loc["ebm"]
    assert values.adult_auc == pytest.approx(0.92)
    assert values.adult_auc_sd == pytest.approx(statistics.stdev([-0.01, -0.02, 0.03]))
    assert str(entries(table)["ebm"][0]) == "0.920 ± 0.026"


def best(table, column):
    return {name for name, row in entries(table).items() if row[column].emphasis == "best"}


def test_best_is_the_highest_auc_and_the_lowest_rmse_of_each_group(scored):
    table = score_table(scored.read())
    assert best(table, 0) == {"ebm", "ebm_ga2m", "rf"}
    assert best(table, 1) == {"linear", "ebm_ga2m", "rf"}


def test_average_ranks_match_a_count_by_hand(scored):
    ranks = score_table(scored.read()).values.set_index("model").average_rank.to_dict()
    assert ranks == {"ebm": 3.0, "linear": 4.0, "fast": 4.0, "ebm_ga2m": 1.5, "rf": 2.5}


def test_the_quickest_fit_is_the_best_time(scored):
    assert best(score_table(scored.read(), "fit_seconds"), 0) == {"linear", "ebm_ga2m", "rf"}


def test_a_model_with_a_note_comes_last_in_its_group_and_is_marked(scored):
    table = score_table(scored.read())
    assert [row[1].text for row in table.groups[0]] == ["EBM", "Linear", "Fast†"]
    assert "† Not in the paper." in table.notes


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failed_fold_shows_its_reason_and_no_mean_in_every_format(scored, suffix):
    scored.fail("adult", "linear", 2, "Out of memory.")
    text = FORMATS[suffix](score_table(scored.read()))
    for expected in ("failed 1/3", "fold 2: Linear. Out of memory.", "reduced", "Short schedules."):
        assert expected in text
    assert "0.835" not in text  # The mean of the two folds that finished.


def test_ranks_leave_out_a_model_that_lacks_a_score(scored):
    scored.fail("adult", "ebm_ga2m", 0, "Killed.")
    ranks = {name: row[-1].text for name, row in entries(score_table(scored.read())).items()}
    assert ranks == {"ebm": "2.0", "linear": "3.0", "fast": "3.0", "ebm_ga2m": "n/a", "rf": "2.0"}


def test_a_data_set_that_failed_whole_is_one_note_and_spares_the_ranks(scored):
    for model in SCORES["wine"]:
        for fold in range(3):
            scored.fail("wine", model, fold, "No file.")
    table = score_table(scored.read())
    assert [note for note in table.notes if "No file." in note] == [
        "Failed on Wine, folds 0, 1, 2: every model. No file."
    ]
    assert entries(table)["ebm_ga2m"][-1].text == "1.0"


def test_a_mean_over_fewer_folds_says_so(scored):
    scored.finish("adult", "ebm", 0, score=None)
    notes = score_table(scored.read()).notes
    assert "AUC on Adult is defined in only 2 of 3 folds, for EBM." in notes


def test_scores_csv_has_a_line_for_each_fold_and_metric(scored):
    scores = pd.read_csv(io.StringIO(csv_text(every_score(scored.read()))))
    assert " ".join(scores) == "dataset model fold metric value fit_seconds peak_mb device"
    assert len(scores) == 5 * 3 * (4 + 3)
    means = scores.query("metric == 'rmse'").groupby("model").value.mean()
    assert means.to_dict() == pytest.approx(SCORES["wine"])


def test_the_csv_table_reads_back_as_numbers(scored):
    table = pd.read_csv(io.StringIO(FORMATS["csv"](score_table(scored.read()))), index_col="model")
    assert table.adult_auc.to_dict() == pytest.approx(SCORES["adult"])
    assert table.best_in_group["ebm_ga2m"] == "adult wine"


@pytest.mark.parametrize("width", [80, 100])
def test_thirteen_models_on_seven_data_sets_fit_the_terminal(folder, width):
    models = tuple(ModelInfo(f"m{i}", f"NODE-GA2M (模型 {i})", "GAM", "") for i in range(13))
    folder.plan({f"table-{i}": "binary" for i in range(7)}, models=models)
    for number, dataset in enumerate(folder.tasks):
        for model in models:
            for fold in range(2):
                folder.finish(dataset, model.name, fold, 0.8 + number / 100)
    text = terminal_summary(folder.root, width).text
    assert max(map(cell_len, text.splitlines())) <= width
    assert all(text.count(f"0.8{number}0 ± 0.000") == 13 for number in range(7))


@pytest.fixture
def awkward_table(folder):
    models = (ModelInfo("a", AWKWARD, "GAM", AWKWARD), ModelInfo("b", "B\x1b[2J\n", "GAM", ""))
    folder.plan({"one": "binary", "two": "binary"}, folds=1, models=models, label=AWKWARD)
    folder.finish("one", "a", 0, 0.9)
    folder.fail("one", "b", 0, AWKWARD)
    return score_table(folder.read())


def test_users_text_stays_text_in_markdown(awkward_table):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(FORMATS["md"](awkward_table))
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} == {"text", "strong_open", "strong_close"}
    assert AWKWARD + "†" in [token.content for token in inline]
    assert sum(token.type == "th_open" for token in tokens) == 5


def test_no_csv_field_is_a_formula(awkward_table):
    fields = [
        field for line in csv.reader(io.StringIO(FORMATS["csv"](awkward_table))) for field in line
    ]
    assert f"'{AWKWARD}†" in fields
    assert not any(field.startswith("=") for field in fields)


def test_control_characters_never_reach_the_terminal(awkward_table):
    assert "\x1b" not in FORMATS["txt"](awkward_table)


def test_users_text_stays_text_in_latex(awkward_table):
    escaped = (
        r"={[}a{]}\_b\_ \& 50\% \textless{}i\textgreater{}\$x\textasciicircum{}2\$ \textbar{} "
        r"\textbackslash{}end\{y\} \#1 {*}\textasciitilde{}"
    )
    assert escaped in FORMATS["tex"](awkward_table)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_table_compiles(awkward_table, tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    document = "\n".join([preamble, FORMATS["tex"](awkward_table), r"\end{document}"])
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.text() | st.sampled_from(["..", "../a", "a b", "a_b"]), min_size=2, unique=True))
def test_file_names_stay_in_their_folder_and_apart(texts):
    names = [escape.file_name(text) for text in texts]
    assert len(set(names)) == len(texts)
    assert all(name and not set(name) & set("/\\.") for name in names)
