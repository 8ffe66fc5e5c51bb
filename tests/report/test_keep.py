import json
import lzma
import shutil
from dataclasses import replace
from itertools import combinations

import pytest
from written_tables import entries, score_table

from gambench.additive import AdditiveModel
from gambench.benchmark import json_files, record, reference
from gambench.benchmark.job import Job
from gambench.benchmark.run import Arm, Failure, ModelInfo
from gambench.benchmark.summaries import read_summaries
from gambench.cli import main
from gambench.core.schema import Column
from gambench.errors import InputError
from gambench.report import terminal_summary, write_report
from gambench.report.comparison import Comparison
from gambench.report.effects import additive_fits, gather_effects
from gambench.report.keep import keep

MODELS = (
    ModelInfo("ebm", "EBM", "GAM", ""),
    ModelInfo("ebm_ga2m", "EBM-GA2M", "GA2M", ""),
    ModelInfo("mean", "Average", "full", ""),
)
MINE = ModelInfo("mine", "Mine", "GA2M", "")
COLUMNS = [Column("ward", "category", ("Mrs Rare", "x")), *(Column(n, "number") for n in "abcdef")]
PAIRS = list(combinations(range(7), 2))


def files(root):
    paths = (path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def full(shared_folder):
    """21 pairs, of which some are dropped, and a fold that never ran."""
    shared_folder.plan({"wine": "regression"}, models=MODELS).fill(COLUMNS, PAIRS)
    shutil.rmtree(record.job_folder(shared_folder.root, "wine", "ebm", 1))
    write_report(shared_folder.root)
    return shared_folder.root


@pytest.fixture(scope="module")
def kept(full, tmp_path_factory):
    return keep(full, tmp_path_factory.mktemp("kept") / "quick", public=["wine"]).root


def test_a_kept_folder_draws_the_very_tables_and_figures_of_its_run(full, kept):
    drawn = ("scores.csv", "tables/", "figures/")
    theirs, ours = (
        {k: v for k, v in files(r).items() if k.startswith(drawn)} for r in (full, kept)
    )
    assert "figures/wine/pairs.pdf" in ours and ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []
    pairs = [files(root)["report.html"].count(b'class="card pair"') for root in (full, kept)]
    assert pairs[0] == 21 and 8 <= pairs[1] < 21


def test_what_never_ran_is_a_fault_of_a_run_but_not_of_its_kept_folder(full, kept):
    assert len(terminal_summary(full).failures) == 1
    assert terminal_summary(kept).failures == ()


def test_it_holds_no_predictions_and_nothing_that_loads_as_a_model(kept):
    results = record.read_results(kept)
    assert len(results.records) == 5
    assert not any(results.predictions(r) or results.model_path(r) for r in results.records)
    stored = [name for name in files(kept) if name.startswith(("kept/", "records/"))]
    assert sorted(stored) == ["kept/wine.json", "kept/wine.json.xz"]
    for name in stored:
        with pytest.raises(InputError, match="model file"):
            AdditiveModel.load(kept / name)


def test_private_data_leaves_no_value_even_over_an_earlier_folder(full, kept, tmp_path):
    source, target = (shutil.copytree(root, tmp_path / root.name) for root in (full, kept))
    failure = Failure("wine", "ebm", 1, "key", "Cannot read 'Mrs Rare'.")
    json_files.save(failure, record.job_folder(source, "wine", "ebm", 1) / record.FAILURE)
    run = record.read_results(source).run
    absent = replace(failure, fold=0, reason="Put it in /home/Mrs Rare.", kind="absent")
    shutil.rmtree(record.job_folder(source, "wine", "ebm", 0))
    arm = Arm("comparison", "wine", "_toy-ebm", "ebm", "key", (0,))
    run = replace(run, skipped=(absent,), designs={"comparison": {}}, arms=(arm,))
    json_files.save(run, source / record.RUN)
    refused = {"method": "ebm", "metrics": {}, "refusal": "Cannot fit 'Mrs Rare'."}
    study = record.blank_record("wine", arm.name, 0, key="key", scores=[refused])
    json_files.save(study, record.job_folder(source, "wine", arm.name, 0) / record.RECORD)
    (target / "figures" / "wine" / "notes.txt").write_text("Mine.")
    assert len(keep(source, target).study_records) == 1
    content = files(target)
    content["summaries"] = lzma.decompress(content["kept/wine.json.xz"])
    assert [name for name, text in content.items() if b"Mrs Rare" in text] == []
    terms = json.loads(content["summaries"])["cells"][0]["explanation"]["terms"]
    assert len(terms) == 28 and all(term.keys() == {"key", "importance"} for term in terms)
    stems = {path.stem for path in (target / "figures" / "wine").iterdir()}
    assert stems == {"speed", "diagnostics", "importances", "notes"}


def test_keep_replaces_nothing_but_a_kept_folder_of_its_preset(full, kept, tmp_path, capsys):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "run.json").write_text("Mine.")
    other = shutil.copytree(kept, tmp_path / "other")
    manifest = other / reference.MANIFEST
    manifest.write_text(manifest.read_text().replace('"quick"', '"standard"'))
    before = files(tmp_path), files(full)
    for target, message in {
        tmp_path / "thesis": "is not a kept folder",
        tmp_path / "thesis" / "run.json": "is not a kept folder",
        other: "keeps preset 'standard'",
        full: "must lie apart",
        full / "copy": "must lie apart",
    }.items():
        assert main(["keep", str(full), str(target)]) == 1
        assert message in capsys.readouterr().err
    assert (files(tmp_path), files(full)) == before


def test_published_figures_added_to_a_kept_folder_are_not_overwritten(full, kept, tmp_path):
    source, target = (shutil.copytree(root, tmp_path / root.name) for root in (full, kept))
    for paper, root in enumerate((source, target)):
        rows = f"paper,dataset,model,metric,mean\nPaper {paper},wine,ebm,rmse,1\n"
        (root / "published.csv").write_text(rows)
    with pytest.raises(InputError, match="would replace your"):
        keep(source, target)
    assert (target / "published.csv").read_text() == rows


@pytest.mark.parametrize("name", ["wine.json", "wine.json.xz"])
def test_a_damaged_kept_file_is_named(kept, tmp_path, name):
    path = shutil.copytree(kept, tmp_path / "copy") / record.KEPT / name
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_summaries(record.read_results(tmp_path / "copy"), "wine")


def borrowing(folder, kept, settings=None, members=("ebm", "ebm_ga2m", "mine"), **keys):
    """Plan the kept models and one more, with these keys in place of the kept ones."""
    run = folder.plan({"wine": "regression"}, models=(*MODELS, MINE)).read().run
    (wine,) = run.datasets
    run = replace(run, datasets=(replace(wine, keys=wine.keys | keys),))
    settings = (settings or {}) | {"estimators": dict.fromkeys(members)}
    cells = [
        Job("wine", model, fold, key, "package.Estimator", settings, fold, validation)
        for model, key in run.datasets[0].keys.items()
        for validation in ["averages" if model == "mean" else "stops"]
        for fold in wine.folds
    ]
    run = reference.borrow(kept, run, cells, folder.root)
    reference.copy_in(kept, folder.root)
    json_files.save(run, folder.root / record.RUN)
    return run, {(c.model, c.fold) for c in cells if run.needs(c.dataset, c.model, c.fold)}


def test_a_new_model_stands_beside_the_reference_and_its_average(folder, kept):
    run, needed = borrowing(folder, kept, mean="with mine")
    assert needed == {("mine", 0), ("mine", 1), ("ebm", 1)}
    for model, fold in needed:
        own = folder.random_model(COLUMNS, "regression", fold, PAIRS if model == "mine" else ())
        folder.finish("wine", model, fold, 0.5, own)
    results = folder.read()
    table = score_table(results)
    marks = {name: row[0].mark for name, row in entries(table).items()}
    assert not results.failures and marks == {"ebm": "°", "ebm_ga2m": "°", "mine": "", "mean": "°"}
    assert any(note.startswith("Still the reference's average") for note in table.notes)
    comparison, (wine,) = Comparison(results), run.datasets
    fits = additive_fits(comparison, wine, read_summaries(results, "wine"))
    pairs = gather_effects(comparison, wine, fits).pairs
    drawn = {tuple(style.label for style in pair.maps) for pair in pairs}
    assert drawn == {("EBM-GA2M", "Mine"), ("Mine",)}


def test_a_cell_with_other_settings_is_trained_and_said_to_be(folder, kept):
    run, needed = borrowing(folder, kept, ebm_ga2m="deeper")
    assert {("ebm_ga2m", 0), ("ebm_ga2m", 1)} < needed
    assert any("other settings" in note and "EBM-GA2M" in note for note in run.reference.notes)
    with pytest.raises(InputError, match="No cell of"):
        borrowing(folder, kept, ebm="seeded", ebm_ga2m="seeded", mean="seeded")


def test_cells_trained_here_stay_and_are_averaged_afresh(folder, kept):
    borrowing(folder, kept)
    for fold in (0, 1):
        folder.finish("wine", "ebm_ga2m", fold, 0.5)
    run, needed = borrowing(folder, kept, members=["ebm_ga2m", "mine"])
    assert run.reference.folds == {"wine": {"ebm": (0,)}}
    assert {("mean", 0), ("mean", 1)} < needed


def test_an_average_of_another_kind_is_left_out(folder, kept):
    run, needed = borrowing(folder, kept, {"depth": 4}, mean="other")
    assert "mean" not in run.datasets[0].keys and ("mean", 0) not in needed


def test_records_of_other_data_are_refused_and_then_trained(folder, kept):
    borrowing(folder, kept)
    folder.finish("wine", "mine", 0, 0.5)
    path = record.job_folder(folder.root, "wine", "mine", 0) / record.RECORD
    json_files.save(replace(json_files.load(record.Record, path), data_sha256="cd" * 32), path)
    results = folder.read()
    assert [own.model for own in results.records] == ["mine"]
    assert sum("had other data" in failure.reason for failure in results.failures) == 5
    assert len(borrowing(folder, kept)[1]) == 8


def test_a_full_run_is_no_reference_and_a_kept_folder_no_place_to_run(folder, full, kept, capsys):
    with pytest.raises(InputError, match="gambench keep"):
        borrowing(folder, full)
    before = files(kept)
    assert main(["run", "smoke", "--results-dir", str(kept)]) == 1
    assert "is a kept folder" in capsys.readouterr().err
    assert files(kept) == before
