from pathlib import Path

import pytest

from gambench.benchmark.plan import make_plan
from gambench.benchmark.record import read_results
from gambench.benchmark.reference import MANIFEST
from gambench.benchmark.schedule import Schedule, list_jobs

HOME = Path(__file__).parents[1]
COMMITTED = sorted(path.parent for path in HOME.glob(f"results/reference/*/{MANIFEST}"))


@pytest.mark.parametrize("folder", COMMITTED, ids=lambda folder: folder.name)
def test_each_committed_record_is_one_that_the_cards_would_make(folder, tmp_path):
    kept = read_results(folder)
    config = {"preset": kept.run.preset, "reference": folder, "results_dir": tmp_path}
    config["models"] = [model.name for model in kept.run.models]
    config["datasets"] = [dataset.name for dataset in kept.run.datasets]
    plan = make_plan(config)
    run = Schedule(plan, list_jobs(plan)).run
    assert [r for r in kept.records if not run.borrows(r.dataset, r.model, r.fold)] == []
