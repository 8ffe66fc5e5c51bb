import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_runs import CARDS, fit_of, make_run, table, verdict
from pytest import approx

from gambench.core.cards import HOME
from gambench.errors import InputError
from gambench.report.published import read_published, sources

pytestmark = pytest.mark.usefixtures("no_figures")
SCORES = pd.read_csv(HOME / "workflow" / "published" / "scores.csv")
HEADER = "paper,dataset,model,metric,mean"


def published(**wanted):
    return SCORES[(SCORES[list(wanted)] == pd.Series(wanted)).all(axis=1)]["mean"].to_numpy()


def beside(results, **files):
    verdict(results, **files)
    return table(results, "published").query("verdict != 'no counterpart'")


def own_file(folder, text, name="own.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def test_every_built_in_figure_is_listed_with_its_source(tmp_path):
    results = make_run(tmp_path, {"mine": {"ebm": [1.0]}})
    assert f"{len(SCORES)} without a counterpart" in verdict(results)
    listed = table(results, "published")
    assert list(listed["published"]) == list(SCORES["mean"])
    assert listed["caveats"].notna().all() and set(listed["paper"]) == set(sources())
    assert {card for s in sources().values() for card in s.cards.values()} <= set(CARDS.models)


def test_the_readme_is_compared_on_its_three_folds_and_its_times_get_no_verdict(tmp_path):
    (theirs,) = published(dataset="wine", model="ebm_default", metric="rmse")
    ours = theirs + np.array([0.01, 0.02, 0.03, 0.5, 0.5])
    results = make_run(tmp_path, {"wine": {"ebm_ga2m": ours, "ebm": ours}}, reduced=True)
    rows = beside(results).set_index("metric")
    assert list(rows["card"]) == ["ebm_ga2m"] * 2
    assert rows.loc["rmse", "difference"] == approx(0.02)
    assert rows.loc["rmse", "fold_noise"] == approx(pd.Series(ours).std())
    assert rows["verdict"].to_dict() == {"rmse": "within noise", "fit_seconds": "other hardware"}
    assert "reduced" in rows.loc["rmse", "run"]


@pytest.mark.parametrize(
    ("metric", "ours", "expected"),
    [
        ("auc", [0.79, 0.83], "within noise"),
        ("auc", [0.82, 0.83], "better"),
        ("rmse", [0.82, 0.83], "worse"),
        ("auc", [0.8], "one fold"),
    ],
)
def test_verdicts(tmp_path, metric, ours, expected):
    file = own_file(tmp_path, f"{HEADER}\np,mine,ebm,{metric},0.8\n")
    results = make_run(tmp_path, {"mine": {"ebm": ours}}, metric)
    assert list(beside(results, published=[file])["verdict"]) == [expected]


def test_a_published_mse_meets_our_squared_rmse(tmp_path):
    rows = beside(make_run(tmp_path, {"year": {"xgb": [9.0]}}))
    assert set(zip(rows["metric"], rows["ours"], strict=True)) == {
        ("mse", 81),
        ("rmse", 9),
        ("fit_seconds", 2),
    }


def test_another_table_under_a_built_in_name_is_not_compared(tmp_path):
    results = make_run(tmp_path, {"wine": {"xgb": [0.6, 0.7]}}, rows=1599)
    assert beside(results).empty and "Wine has another target, size" in verdict(results)


def test_multitask_figures_meet_the_study(tmp_path, monkeypatch):
    found = {("compas_female", "nam_multitask", "auc"): {0: 0.7, 1: 0.8}}
    monkeypatch.setattr(
        "gambench.report.sections.verdict.published_scores.study_scores", lambda results: found
    )
    rows = beside(make_run(tmp_path, {"compas": {"cart": [0.6, 0.7]}}, "auc"))
    assert rows[["dataset", "model", "ours"]].values.tolist() == [
        ["compas_women", "nam_multitask", 0.75]
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffPaper,Dataset,Model,Metric,Mean,Std\r\np,MIMIC-II,NODE-GA²M,AUC,0.85,0.01\r\n,,,,,\r\n",
        "paper;dataset;model;metric;mean;std\np;mimic2;node_ga2m;auc;0,85;0,01\n",
        ',std,paper,dataset,model,metric,mean\n0,1e-2,p, mimic2 ,"node_ga2m",auc,.85',
        "paper\tdataset\tmodel\tmetric\tmean\tstd\n\np\tmimic2\tnode_ga2m\tauc\t0.85\t0.01\n",
        "xlsx",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    file = own_file(tmp_path, text)
    if text == "xlsx":
        row = ["p", "mimic2", "node_ga2m", "auc", 0.85, 0.01]
        file = tmp_path / "own.xlsx"
        pd.DataFrame([row], columns=[*HEADER.split(","), "std"]).to_excel(file)
    results = make_run(tmp_path, {"mimic2": {"node_ga2m": [0.8, 0.9]}}, "auc")
    rows = beside(results, published=[file]).query("paper == 'p'")
    assert rows[["published", "published_std", "card"]].values.tolist() == [
        [0.85, 0.01, "node_ga2m"]
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\np,d,m,auc,0.8\np,d,n,auc,84.9\n", "data row 2.*percentage"),
        (f"{HEADER}\np,d,m,auc,0.8 ± 0.1\n", "data row 1: mean.*number"),
        (f"{HEADER}\np,d,m,rmse,nan\n", "mean.*finite"),
        (f"{HEADER}\np,d,m,rmse,\n", "mean: Field required"),
        (f'{HEADER}\np,d,m,rmse,"1,234"\n', "fraction or thousands"),
        (f"{HEADER}\np,d,m,rsme,1\n", "Did you mean 'rmse'"),
        (f"{HEADER},std\np,d,m,rmse,1,-1\n", "negative"),
        (f"{HEADER},folds\np,d,m,rmse,1,0-4\n", "0 1 2"),
        (f"{HEADER},sd\np,d,m,rmse,1,1\n", "unknown column, 'sd'. Did you mean 'std'"),
        (f"{HEADER},Mean\np,d,m,rmse,1,1\n", "two columns named 'mean'"),
        ("paper,dataset,model,mean\np,d,m,1\n", "'metric' is not in own.csv"),
        (f"{HEADER}\np,d,m,rmse,1\np,d,m,rmse,2\n", "row 2 gives another value.*row 1"),
        (f"{HEADER}\nGarcía,d,m,rmse,1\n".encode("latin-1"), r"Save it as UTF-8\.$"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_published(tmp_path, [own_file(tmp_path, text)])


def test_the_folders_own_file_is_read_once_and_slips_are_shown(tmp_path):
    text = f"{HEADER}\np,mine,ebm,rmse,1\np,mien,ebm,rmse,1\n"
    file = own_file(tmp_path, text, "published.csv")
    assert len(read_published(tmp_path, [file])) == len(SCORES) + 2
    assert "Did you mean &#39;mine&#39;?" in verdict(make_run(tmp_path, {"mine": {"ebm": [1.0]}}))


def test_users_text_stays_text(tmp_path):
    text = r"=<b>|\input{x}$%"
    file = own_file(tmp_path, f"{HEADER},note\n{text},mine,ebm,rmse,1,{text}\n")
    results = make_run(tmp_path, {"mine": {"ebm": [1.0, 2.0]}})
    page = verdict(results, published=[file])
    assert "<b>" not in page and "=&lt;b&gt;" in page
    assert set(table(results, "published").iloc[-1][["paper", "caveats"]]) == {f"'{text}"}
    latex, markdown = (
        (tmp_path / f"tables/verdict_published.{s}").read_text() for s in ("tex", "md")
    )
    assert r"\textbackslash{}input\{x\}\$\%" in latex and r"\input" not in latex
    assert r"=\<b\>\|" in markdown and "<b>" not in markdown


HOURS = np.sin(np.arange(24) / 3) * 100


def bikeshare(root, leader=("hr", "workingday")):
    """NODE-GA2M has two folds, 1% above the authors'. EBM is 3% above on one, Spline on all."""
    shifts = {"node_ga2m": [1.01] * 2, "ebm": [1.03, 1, 1, 1, 1], "spline": [1.03] * 5}
    scores = {
        model: published(paper="nodegam_release", model=model)[: len(shift)] * shift
        for model, shift in shifts.items()
    }
    pair = np.outer(HOURS - HOURS.mean(), [-1, 1])
    pairs = {("hr", "workingday"): pair / 4, ("hr", "yr"): pair / 4} | {leader: pair}
    fit = fit_of({"hr": HOURS, "workingday": [0, 1], "yr": [0, 9]}, pairs)
    fits = {model: dict.fromkeys(range(len(own)), fit) for model, own in scores.items()}
    return make_run(root, {"bikeshare": scores}), {"bikeshare": fits}


def targets(results):
    rows = table(results, "targets")
    return {(row.check.split()[0], row.model): row.verdict for row in rows.itertuples()}


def test_scores_and_the_leading_pair_are_checked_on_the_folds_that_ran(tmp_path):
    results, fits = bikeshare(tmp_path)
    verdict(results, fits)
    found = targets(results)
    assert [found["RMSE", m] for m in ("node_ga2m", "ebm", "spline")] == [
        "met",
        "met on average",
        "missed",
    ]
    assert (found["leading", "node_ga2m"], found["shape", "ebm"]) == ("met", "not checked")
    pairs = table(results, "published_pairs").query("pair == 'hr & yr'")
    assert list(pairs["rank"].fillna(0)) == [2, 2, 0, 0, 0]
    verdict(*bikeshare(tmp_path, leader=("hr", "yr")))
    assert targets(results)["leading", "node_ga2m"] == "missed"


def test_published_shapes_outlive_a_plain_redraw_but_not_their_fits(tmp_path, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr("gambench.report.sections.verdict.consistency_sections", lambda *_: [])
    results, fits = bikeshare(tmp_path)
    noisy = HOURS + np.random.default_rng(0).normal(0, 30, 24)
    lines = [f"EBM,0,hr,{x},{y}" for x, y in enumerate(noisy)][::-1]
    lines += [f"spline,,hr,{x},{y}" for x, y in enumerate(HOURS)]
    file = own_file(tmp_path, "\n".join(["model,fold,feature,x,y", *lines]))
    page = verdict(results, fits, shapes=file)
    found = table(results, "shape_correlations")
    assert list(found["correlation"]) == approx([np.corrcoef(HOURS, noisy)[0, 1]] + [1] * 5, 1e-3)
    assert (targets(results)["shape", "ebm"], targets(results)["shape", "spline"]) == (
        "missed",
        "met",
    )
    assert verdict(results, fits) == page and "data:image/png" in page
    retrained = replace(results, records=tuple(replace(r, key="new") for r in results.records))
    assert "data:image/png" not in verdict(retrained, fits)
    assert targets(results)["shape", "spline"] == "not checked"
    assert not [*tmp_path.glob("figures/*/*"), *tmp_path.glob("tables/*shape*")]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("ebm,hr,noon,1", "data row 1: x must be a number"),
        ("ebm,hr,1,1\nebm,hr,1,2", "data row 2: this x already has another y"),
        ("ebm,minute,1,1", "no model, feature and fold in common"),
    ],
)
def test_a_bad_file_of_shapes_is_refused(tmp_path, lines, message):
    file = own_file(tmp_path, f"model,feature,x,y\n{lines}\n")
    with pytest.raises(InputError, match=re.escape(message)):
        verdict(*bikeshare(tmp_path), shapes=file)
