"""format_1/ is part of a smoke run, with the files that version 0.1 had for each kind of job."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from gambench.benchmark import record
from gambench.benchmark.experiments.search import choose
from gambench.benchmark.job import Job
from gambench.benchmark.launch import Launch
from gambench.benchmark.machine import SnakemakeOptions

NAME = "synthetic_binary"
FILES = {
    "_federation": f"records/{NAME}/_federation/fold0/trial.json",
    "_self_supervision-pretrained": f"records/{NAME}/_self_supervision-pretrained/fold0/study.json",
    "_search-mlp-0": f"search/{NAME}/mlp/fold0/trial0.json",
    "_search-mlp-1": f"search/{NAME}/mlp/fold0/trial1.json",
}


@pytest.fixture
def root(tmp_path):
    root = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old")
    (models := record.job_folder(root, NAME, "_federation", 0) / "3-even").mkdir()
    for stem in ("fedavg", "site0", "site1", "site2"):
        (models / f"{stem}.json.gz").write_bytes(gzip.compress(b"{}"))
    return root


def stored(root, name):
    return json.loads((root / FILES[name]).read_text())


def test_the_studies_and_the_federation_open_as_records(root):
    results = record.read_results(root)
    study, federation = results.study_records
    assert results.run.designs["federation"]["sites"] == [3]
    for new, old in zip(study.scores, stored(root, study.model)["scores"], strict=True):
        assert new["metrics"] == old["metrics"] and new["fine_tuning_rate"] == 0.01
        assert new["labelled_rows"] == old["rows"]["train"] + old["rows"]["validation"]
    aucs = [fit["auc"]["test"] for fit in stored(root, "_federation")["fits"]]
    assert [score["metrics"]["test_auc"] for score in federation.scores] == aucs
    assert federation.design["column"] == "slope"
    (refused,) = results.study_failures
    assert (refused.model, refused.kind) == ("_multitask-nam", "refused")


def test_a_lost_model_and_a_damaged_file_are_noticed(root):
    next(root.rglob("site2.json.gz")).unlink()
    (root / FILES["_self_supervision-pretrained"]).write_text('{"format": 1}')
    reasons = " ".join(failure.reason for failure in record.read_results(root).study_failures)
    assert "site2.json.gz is absent" in reasons and "study.json is damaged" in reasons


def test_a_search_chooses_among_its_old_trials(root):
    needs = {name: stored(root, name)["key"] for name in ("_search-mlp-0", "_search-mlp-1")}
    winner = Job(NAME, "mlp", 0, "", "", {}, 0, "stops", design={"metric": "auc"}, needs=needs)
    settings, search = choose(root, winner)
    assert settings == stored(root, "_search-mlp-0")["settings"]
    assert (search["trials"], search["scored"]) == (2, 1)


def test_finished_jobs_are_not_asked_of_snakemake_and_stale_ones_are(root):
    def asked(**config):
        config |= {"preset": "smoke", "datasets": NAME, "results_dir": root}
        config["models"] = ["node_gam", "mlp", "federated_nam"]
        launch = Launch(config, False, SnakemakeOptions)
        return {path.parts[-3] for path in launch.records()}

    assert asked() == {"node_gam", "mlp", "federated_nam"}
    assert asked(seed=1) >= FILES.keys()
