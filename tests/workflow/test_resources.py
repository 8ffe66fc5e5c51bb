"""What jobs ask for, and which are left out. Scripts stand in for sinfo and nvidia-smi."""

import os
import sys
from contextlib import ExitStack
from dataclasses import replace

import pytest
import yaml

from gambench.benchmark import gpus, record
from gambench.benchmark.json_files import save
from gambench.benchmark.machine import SnakemakeOptions, survey
from gambench.benchmark.plan import make_plan
from gambench.benchmark.resources import Need
from gambench.benchmark.schedule import Schedule, list_jobs
from gambench.core import memory
from gambench.core.cards import HOME
from gambench.errors import InputError

SINFO = """short*|4000|2:30:00|(null)
short*|900000|2:30:00|(null)
cards|64000|2-00:00:00|gpu:a100:4(S:0-1)
cards|128000|2-00:00:00|(null)
loose|1|infinite|(null)"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def make(command, output):
        (tmp_path / command).write_text(f"#!/bin/sh\ncat <<'END'\n{output}\nEND\n")
        (tmp_path / command).chmod(0o755)

    return make


@pytest.fixture
def schedule_for(tmp_path, stand_in, monkeypatch):
    stand_in("sinfo", SINFO)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(gpus.VISIBLE, "")
    monkeypatch.setattr(gpus, "probe", lambda libraries, card: {})

    def make(on_cluster=False, mem_mb=None, partition="", **config):
        plan = make_plan({"preset": "paper", "folds": 1, **config})
        jobs, limits = list_jobs(plan), {"mem_mb": mem_mb} if mem_mb else {}
        options = SnakemakeOptions(on_cluster, limits, partition)
        return Schedule(plan, jobs, survey(plan, jobs.values(), options))

    return make


def request(schedule, dataset, model):
    return schedule.machine.request(schedule.need(schedule.jobs[dataset, model, 0]), attempt=1)


def refused(schedule):
    return {(f.dataset, f.model) for f in schedule.run.skipped if f.kind == "refused"}


def test_a_record_of_the_same_settings_is_scaled_to_the_table(schedule_for):
    chosen = {"preset": "quick", "datasets": ["wine", "compas", "higgs"], "models": "linear"}
    first = schedule_for(True, **chosen)
    save(first.run, first.plan.root / record.RUN)
    job = first.jobs["wine", "linear", 0]
    unmeasured = first.need(job)
    folder = record.job_folder(first.plan.root, *job.place)
    measured = record.blank_record(*job.place, key=job.key, fit_seconds=600, peak_mb=800)
    save(measured, folder / record.RECORD)
    record.save_predictions({}, folder / record.PREDICTIONS)

    later = schedule_for(True, **chosen)
    wine, smaller, larger = (
        later.need(later.jobs[name, "linear", 0]) for name in chosen["datasets"]
    )
    assert wine == smaller == Need(mem_mb=1400, minutes=30) != unmeasured
    ratio = 11_000_000 * 28 / (4898 * 11)
    assert larger.minutes == pytest.approx(20 * ratio, rel=0.01)
    assert larger.mem_mb == pytest.approx(1400 + 1.25 * 24 * 308, rel=0.01)
    assert later.need(replace(job, settings={"l2": 3})).minutes > 120


def test_the_committed_records_give_a_first_run_close_figures(schedule_for):
    schedule = schedule_for(
        True, preset="standard", datasets="bikeshare", models=["ebm", "node_gam"]
    )
    committed = record.read_results(HOME / "results/reference/standard").records
    for job in schedule.jobs.values():
        own = [r for r in committed if (r.dataset, r.model) == (job.dataset, job.model)]
        peak, minutes = max(r.peak_mb for r in own), max(r.fit_seconds for r in own) / 60
        assert peak < schedule.need(job).mem_mb < 2 * peak + 400
        assert minutes < schedule.need(job).minutes < 2 * minutes + 11


def test_a_cell_too_large_for_the_stated_limit_is_refused_and_gets_no_job(schedule_for):
    chosen = {"datasets": ["wine", "higgs"], "models": ["spline", "xgb", "model_average"]}
    schedule = schedule_for(mem_mb=64000, **chosen)
    assert refused(schedule) == {("higgs", "spline")}
    assert {name for data, name, _ in schedule.runnable if data == "higgs"} == {
        "xgb",
        "model_average",
    }
    assert "Spline on Higgs is refused" in schedule.notices()[0]
    tight = schedule_for(mem_mb=2000, **chosen)
    assert refused(tight) == {("higgs", model) for model in chosen["models"]}


def test_a_cluster_s_limit_is_its_partition_s_and_not_this_machine_s(schedule_for):
    chosen = {"datasets": ["higgs", "epsilon"], "models": ["spline"]}
    assert len(refused(schedule_for(**chosen))) == 2
    assert refused(schedule_for(on_cluster=True, **chosen)) == {("epsilon", "spline")}
    assert not refused(schedule_for(True, partition="loose", **chosen))
    assert not refused(schedule_for(True, partition="pick(threads)", **chosen))


def test_a_memory_limit_refuses_the_cells_that_exceed_it(schedule_for, monkeypatch):
    chosen = {"datasets": ["wine", "year"], "models": ["rf"]}
    monkeypatch.setattr(memory, "shared_limit", lambda: 10**9)
    assert refused(schedule_for(**chosen)) == {("year", "rf")}
    assert not refused(schedule_for(mem_mb=64000, **chosen))
    monkeypatch.setattr(memory, "process_limit", lambda: 10**9)
    assert refused(schedule_for(mem_mb=64000, **chosen)) == {("year", "rf")}


def test_the_request_allows_for_a_column_for_each_category(schedule_for):
    schedule = schedule_for(True, datasets="click", models="xgb")
    # XGBoost holds each training value twice, with its position.
    assert request(schedule, "click", "xgb")["mem_mb"] > 720_000 * 1027 * 16 / 1e6


def test_without_xgboost_its_cells_are_left_out_and_the_others_run(schedule_for, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    schedule = schedule_for(datasets="wine", models=["xgb", "xgb_gam", "nam", "model_average"])
    assert [job.model for job in schedule.runnable.values()] == ["nam", "model_average"]
    assert not any(cell.is_fault for cell in schedule.run.skipped)
    assert sum("pip install xgboost-cpu" in line for line in schedule.notices()) == 1


def test_a_card_s_own_figures_replace_the_estimate(schedule_for, tmp_path):
    card = {"group": "full", "estimator": "sklearn.tree.DecisionTree", "minutes": 7}
    (tmp_path / "tree.yaml").write_text(yaml.safe_dump(card | {"mem_mb": 5000}))
    chosen = {"cards": [tmp_path], "datasets": "wine", "models": "tree"}
    asked = request(schedule_for(True, **chosen), "wine", "tree")
    assert (asked["mem_mb"], asked["runtime"]) == (5000, 7)
    assert refused(schedule_for(mem_mb=4999, **chosen)) == {("wine", "tree")}


def test_absent_data_is_announced_once_and_gets_no_job(schedule_for):
    schedule = schedule_for(datasets=["mimic2", "wine"], models=["node_gam", "ebm", "nam"])
    assert {(f.dataset, f.kind) for f in schedule.run.skipped} == {("mimic2", "absent")}
    assert {job.dataset for job in schedule.runnable.values()} == {"wine"}
    (notice,) = (line for line in schedule.notices() if "MIMIC" in line)
    assert "data/mimic2" in notice
    assert schedule.plan.datasets["mimic2"].access in notice


def test_a_retry_asks_for_more_but_never_for_more_than_there_is(schedule_for):
    machine = schedule_for(True, mem_mb=3000).machine
    asked = [machine.request(Need(1000, 60), attempt) for attempt in (1, 2, 3)]
    assert [(r["mem_mb"], r["runtime"]) for r in asked] == [(1000, 60), (2000, 120), (3000, 150)]


def test_only_jobs_that_use_a_gpu_ask_for_one_and_only_where_there_is_one(schedule_for):
    def places(schedule):
        asked = (request(schedule, "wine", model) for model in ("node_gam", "ebm"))
        return [(r["gpu"], r["slurm_partition"]) for r in asked]

    without = schedule_for(True)
    assert places(without) == [(None, "short"), (None, "short")]
    assert "--gpu-partition: cards" in without.notices()[-1]
    apart = schedule_for(True, gpu_partition="cards")
    assert places(apart) == [(1, "cards"), (None, "short")]
    assert apart.machine.gpu.mem_mb == 64_000
    assert places(schedule_for(True, partition="cards")) == [(1, "cards"), (None, "cards")]
    assert places(schedule_for(True, partition="cards", device="cpu"))[0] == (None, "cards")
    with pytest.raises(InputError, match="short has no GPU"):
        schedule_for(True, device="cuda")
    with pytest.raises(InputError, match="Did you mean 'cards'"):
        schedule_for(True, gpu_partition="card")


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_gpu_is_reserved_only_for_a_library_that_works_there(
    schedule_for, monkeypatch, on_cluster
):
    def gpus_asked(faults, **config):
        monkeypatch.setattr(gpus, "probe", lambda libraries, card: faults)
        models = ["nam", "xgb_gam", "grid_gam"]
        where = {"preset": "quick", "gpu_partition": "cards", "datasets": "wine"}
        schedule = schedule_for(on_cluster, models=models, **where, **config)
        assert all(fault in " ".join(schedule.notices()) for fault in faults.values())
        return [request(schedule, "wine", model)["gpu"] for model in models]

    monkeypatch.setenv(gpus.VISIBLE, "0")
    assert gpus_asked({}) == [1, 1, None]
    assert gpus_asked({}, device="cuda") == [1, 1, 1]
    assert gpus_asked({"PyTorch": "The driver is too old."}) == [None, 1, None]
    assert gpus_asked({"XGBoost": "It is built for the CPU."}) == [1, None, None]


def test_a_card_on_which_no_kernel_runs_is_left_out(monkeypatch):
    old = {"PyTorch": "No kernel image is available."}
    monkeypatch.setattr(gpus, "probe", lambda libraries, card: old if card == "0" else {})
    found = gpus.try_cards(["0", "1", "2"], ("PyTorch", "XGBoost"))
    assert (found.cards, found.libraries) == (("1", "2"), {"PyTorch", "XGBoost"})
    assert "GPU 0 is left out. No kernel image is available." in found.notes


def test_a_card_that_is_listed_but_is_not_there_fails_the_real_probe():
    found = gpus.try_cards(["99"], ("PyTorch", "XGBoost"))
    assert not found.cards and not found.libraries
    assert found.faults.keys() == {"PyTorch", "XGBoost"}
    assert not any("crashed" in fault for fault in found.faults.values())


@pytest.mark.parametrize(
    ("visible", "cards"),
    [(None, ["0", "1"]), ("", []), ("-1", []), ("3, GPU-ab,-1,5", ["3", "GPU-ab"])],
)
def test_the_visible_gpus_are_those_that_cuda_would_use(stand_in, monkeypatch, visible, cards):
    stand_in("nvidia-smi", "GPU 0: A (UUID: GPU-a)\nGPU 1: A (UUID: GPU-b)")
    monkeypatch.delenv(gpus.VISIBLE, raising=False)
    if visible is not None:
        monkeypatch.setenv(gpus.VISIBLE, visible)
    assert gpus.visible_gpus() == cards


def test_jobs_spread_over_the_cards_and_take_up_one_that_is_free(tmp_path, monkeypatch):
    def start(job):
        monkeypatch.setenv(gpus.VISIBLE, "5,2")
        job.enter_context(gpus.own_gpu(tmp_path))
        return os.environ[gpus.VISIBLE]

    with ExitStack() as first, ExitStack() as second, ExitStack() as third:
        assert [start(job) for job in (first, second, third)] == ["5", "2", "5"]
        second.close()
        assert start(second) == "2"
