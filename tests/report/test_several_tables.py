"""A run such as the paper's: several tables, and cells that have no score for good reasons."""

import io
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from written_tables import FORMATS, entries, score_table

from gambench.benchmark import json_files, record
from gambench.benchmark.run import Failure, TableLayout
from gambench.render.csv import csv_text
from gambench.report import terminal_summary, write_report
from gambench.report.comparison import Comparison
from gambench.report.sections.scores import every_score

SCORES = {"ebm": 3.0, "linear": 4.0, "ebm_ga2m": 1.0}


@pytest.fixture
def paper(folder):
    folder.plan({"bikes": "regression", "clinic": "binary", "higgs": "binary"}, folds=5)
    run = folder.read().run
    bikes, clinic, higgs = run.datasets
    medium = dict.fromkeys([*SCORES, "fast"], "key")
    datasets = (
        replace(bikes, keys=medium),
        replace(clinic, keys=medium),
        replace(higgs, metric="error", folds=(0,), keys={"ebm": "key", "rf": "key"}),
    )
    tables = (
        TableLayout("medium", "medium data", ("bikes", "clinic"), tuple(medium)),
        TableLayout("large", "large data", ("higgs",), ("ebm", "rf")),
        TableLayout("other", "not chosen", ("fico",), ("ebm",)),
    )
    skipped = (
        *(
            Failure("clinic", m, k, "key", "Ask for it.", "absent")
            for m in medium
            for k in range(5)
        ),
        Failure("higgs", "rf", 0, "key", "It needs 90 GB.", "refused"),
    )
    run = replace(run, datasets=datasets, tables=tables, skipped=skipped)
    json_files.save(run, folder.root / record.RUN)
    for model, score in SCORES.items():
        for fold in range(2 if model == "ebm_ga2m" else 5):
            folder.finish("bikes", model, fold, score + fold)
    folder.finish("higgs", "ebm", 0, 0.8)
    path = record.job_folder(folder.root, "higgs", "ebm", 0) / record.RECORD
    cell = json_files.load(record.Record, path)
    json_files.save(replace(cell, metrics=cell.metrics | {"error": 0.21344}), path)
    return folder


def parts(results):
    return {name: own.results for name, own in Comparison(results).by_table().items()}


def printed(results):
    rows = entries(score_table(results))
    return {name: [entry.text + entry.mark for entry in row[:-1]] for name, row in rows.items()}


def test_each_table_has_its_own_models_data_sets_and_metric(paper):
    assert {name: printed(part) for name, part in parts(paper.read()).items()} == {
        "medium": {
            "ebm": ["5.000", "no data"],
            "linear": ["6.000", "no data"],
            "fast": ["not run", "no data"],
            "ebm_ga2m": ["1.500 (2/5 folds)", "no data"],
        },
        "large": {"ebm": ["0.2134"], "rf": ["too large"]},
    }
    assert printed(paper.read())["rf"] == ["\N{EN DASH}", "\N{EN DASH}", "too large"]


def test_a_mean_over_fewer_folds_is_neither_best_nor_ranked(paper):
    rows = entries(score_table(parts(paper.read())["medium"]))
    assert not rows["ebm_ga2m"][0].emphasis
    assert [rows[name][-1].text for name in SCORES] == ["1.0", "2.0", "n/a"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_gives_the_reasons_and_calls_nothing_a_failure(paper, suffix):
    text = " ".join(FORMATS[suffix](score_table(paper.read())).split())
    for expected in (
        "(2/5 folds)",
        "Not run on Bikes, folds 2, 3, 4: EBM-GA2M.",
        "No data for Clinic: every model. Ask for it.",
        "Too large on Higgs: Forest. It needs 90 GB.",
    ):
        assert expected in text
    assert "failed" not in text.lower()


def test_the_csv_table_keeps_its_columns_numeric(paper):
    table = pd.read_csv(io.StringIO(FORMATS["csv"](score_table(paper.read()))), index_col="model")
    assert table.bikes_rmse.dropna().to_dict() == {"ebm": 5, "linear": 6, "ebm_ga2m": 1.5}
    assert "Higgs: too large." in table.notes["rf"]


def test_only_cells_that_could_have_run_count_against_the_run(paper):
    summary = terminal_summary(paper.root)
    assert {(f.dataset, f.kind) for f in summary.failures} == {("bikes", "unfinished")}
    assert "medium data" in summary.text and "Error ↓" in summary.text


def test_each_table_gets_its_files_and_loses_them_with_its_cells(paper):
    shutil.rmtree(paper.root / "records")
    write_report(paper.root)
    tables = paper.root / "tables"
    assert {path.parent.name for path in tables.rglob("scores.md")} == {"tables", "medium", "large"}
    assert 'role="alert"' not in (paper.root / "report.html").read_text(encoding="utf-8")
    run = paper.read().run
    json_files.save(replace(run, datasets=run.datasets[:2]), paper.root / record.RUN)
    write_report(paper.root)
    assert not list(tables.glob("large/*"))


def test_a_tables_name_may_start_like_a_studys_file(paper):
    shutil.rmtree(paper.root / "records")
    run, names = paper.read().run, ("study_a", "federation")
    tables = tuple(replace(run.tables[0], name=name) for name in names)
    json_files.save(replace(run, tables=tables), paper.root / record.RUN)
    write_report(paper.root)
    assert all((paper.root / "tables" / name / "scores.md").exists() for name in names)


def test_a_folder_shared_without_its_records_keeps_its_scores(paper):
    run = replace(paper.read().run, skipped=())
    json_files.save(run, paper.root / record.RUN)
    scores = csv_text(every_score(paper.read()))
    (paper.root / "scores.csv").write_text(scores)
    shutil.rmtree(paper.root / "records")
    assert write_report(paper.root).failures == ()
    assert (paper.root / "scores.csv").read_text() == scores
