"""What jobs ask for, and which are left out. Scripts stand in for sinfo and nvidia-smi."""

import os
import sys
from contextlib import ExitStack
from inspect import signature

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from snakemake.resources import Resources

from gambench.benchmark import costs, gpus, prepared
from gambench.benchmark.agenda import Agenda
from gambench.benchmark.cell import Cell
from gambench.benchmark.machine import Need, survey
from gambench.benchmark.plan import make_plan
from gambench.core import memory
from gambench.core.cards import resolve
from gambench.errors import InputError
from gambench.estimators.baselines.forest import ForestRegressor

SMOKE = make_plan({"preset": "smoke"})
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
def agenda_for(tmp_path, stand_in, monkeypatch):
    stand_in("sinfo", SINFO)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(gpus.VISIBLE, "")
    monkeypatch.setattr(gpus, "probe", lambda libraries, card: {})

    def make(on_cluster=False, limits=None, defaults=None, **config):
        plan = make_plan({"preset": "paper", "folds": 1, **config})
        limits = Resources.parse([limits] if limits else [], allow_expressions=False)
        defaults = defaults and Resources.parse([defaults], allow_expressions=True)
        return Agenda(plan, survey(plan, on_cluster, limits, defaults))

    return make


def request(agenda, dataset, model, attempt=1):
    return agenda.machine.request(agenda.need(agenda.plan.cell(dataset, model, 0)), attempt)


def refused(agenda):
    return {(f.dataset, f.model) for f in agenda.run.skipped if f.kind == "refused"}


@pytest.mark.parametrize("model", sorted(SMOKE.models.keys() - {"federated_nam"}))
def test_a_formula_has_its_estimator_s_defaults(model):
    cell = SMOKE.cell("synthetic_binary", model, 0)
    formula = costs.formula_for(cell.estimator, cell.settings)
    assert costs.estimate(cell, 1000, 10).known
    estimator = resolve(cell.estimator)()
    if "NodeGAM" in cell.estimator:
        estimator = resolve("gambench.estimators.node.NODERegressor")()
    defaults = estimator.get_params()
    for name, parameter in signature(formula).parameters.items():
        # None and "auto" leave the choice to the estimator's library or to the data.
        if parameter.kind == parameter.KEYWORD_ONLY and defaults[name] not in (None, "auto"):
            assert parameter.default == defaults[name]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    model=st.sampled_from(sorted(SMOKE.models)),
    rows=st.integers(1, 10**8),
    features=st.integers(1, 10**4),
    odd=st.dictionaries(
        st.sampled_from(["depth", "n_layers", "learning_rate", "hidden_sizes", "interactions"]),
        st.none() | st.text(max_size=2) | st.integers() | st.floats() | st.lists(st.integers()),
    ),
)
def test_more_data_never_costs_less_whatever_the_settings(model, rows, features, odd):
    cell = SMOKE.cell("synthetic_binary", model, 0)
    cell = Cell(**vars(cell) | {"settings": cell.settings | odd})
    small, large = (
        costs.estimate(cell, rows, features),
        costs.estimate(cell, 2 * rows, features + 1),
    )
    assert 0 < small.mb < large.mb < float("inf")
    assert 0 < small.seconds < large.seconds < float("inf")


def test_a_cell_too_large_for_the_stated_limit_is_refused_and_gets_no_job(agenda_for):
    chosen = {"datasets": ["wine", "higgs"], "models": ["spline", "xgb", "model_average"]}
    agenda = agenda_for(limits="mem_mb=64000", **chosen)
    assert refused(agenda) == {("higgs", "spline")}
    assert [path.parts[-3] for path in agenda.member_records("higgs", 0)] == ["xgb"]
    assert not any("higgs/spline" in str(path) for path in agenda.targets())
    assert "Spline on Higgs is refused" in agenda.notices()[-1]
    tight = agenda_for(limits="mem_mb=2000", **chosen)
    assert refused(tight) == {("higgs", model) for model in chosen["models"]}


def test_a_cluster_s_limit_is_its_partition_s_and_not_this_machine_s(agenda_for):
    chosen = {"datasets": ["higgs", "epsilon"], "models": ["spline"]}
    assert len(refused(agenda_for(**chosen))) == 2
    assert refused(agenda_for(on_cluster=True, **chosen)) == {("epsilon", "spline")}
    assert not refused(agenda_for(True, defaults="slurm_partition=loose", **chosen))
    assert not refused(agenda_for(True, defaults="slurm_partition=pick(threads)", **chosen))


def test_a_memory_limit_refuses_the_cells_that_exceed_it(agenda_for, monkeypatch):
    chosen = {"datasets": ["wine", "year"], "models": ["rf"]}
    monkeypatch.setattr(memory, "shared_limit", lambda: 10**9)
    assert refused(agenda_for(**chosen)) == {("year", "rf")}
    assert not refused(agenda_for(limits="mem_mb=64000", **chosen))
    monkeypatch.setattr(memory, "process_limit", lambda: 10**9)
    assert refused(agenda_for(limits="mem_mb=64000", **chosen)) == {("year", "rf")}


def test_the_estimate_allows_for_a_column_for_each_category(agenda_for):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=9000), "few": rng.choice(["a", "b", "c"], 9000)})
    X["ids"] = pd.Categorical(rng.integers(300, size=9000))
    forest = ForestRegressor(n_estimators=1, max_depth=1).fit(X, X.x)
    assert prepared.note_of(X, None).inputs == len(forest.design_.sources) == 1 + 3 + 128

    agenda = agenda_for(True, datasets="click", models="xgb")
    # XGBoost holds each training value twice, with its position.
    assert request(agenda, "click", "xgb").mem_mb > 720_000 * 1027 * 16 / 1e6


def test_without_xgboost_its_cells_are_left_out_and_the_others_run(agenda_for, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    agenda = agenda_for(datasets="wine", models=["xgb", "xgb_gam", "nam", "model_average"])
    assert [cell.model for cell in agenda.cells()] == ["nam", "model_average"]
    assert not any(cell.is_fault for cell in agenda.run.skipped)
    assert sum("pip install xgboost-cpu" in line for line in agenda.notices()) == 1


def test_a_card_s_own_figures_replace_the_estimate(agenda_for, tmp_path):
    card = {"group": "full", "estimator": "sklearn.tree.DecisionTree", "minutes": 7}
    (tmp_path / "tree.yaml").write_text(yaml.safe_dump(card | {"mem_mb": 5000}))
    chosen = {"cards": [tmp_path], "datasets": "wine", "models": "tree"}
    asked = request(agenda_for(True, **chosen), "wine", "tree")
    assert (asked.mem_mb, asked.runtime) == (5000, 7)
    assert refused(agenda_for(limits="mem_mb=4999", **chosen)) == {("wine", "tree")}


def test_absent_data_is_announced_once_and_gets_no_job(agenda_for):
    agenda = agenda_for(datasets=["mimic2", "wine"], models=["node_gam", "ebm", "nam"])
    assert {(f.dataset, f.kind) for f in agenda.run.skipped} == {("mimic2", "absent")}
    assert {path.parts[-4] for path in agenda.targets()} == {"wine"}
    (notice,) = (line for line in agenda.notices() if "MIMIC" in line)
    assert "data/mimic2" in notice
    assert agenda.plan.datasets["mimic2"].access in notice


def test_a_retry_asks_for_more_but_never_for_more_than_there_is(agenda_for):
    machine = agenda_for(True, limits="mem_mb=3000").machine
    asked = [machine.request(Need(0, 1000, 60), attempt) for attempt in (1, 2, 3)]
    assert [(r.mem_mb, r.runtime) for r in asked] == [(1000, 60), (2000, 120), (3000, 150)]


def test_only_jobs_that_use_a_gpu_ask_for_one_and_only_where_there_is_one(agenda_for):
    def places(agenda):
        asked = (request(agenda, "wine", model) for model in ("node_gam", "ebm"))
        return [(r.gpu, r.slurm_partition) for r in asked]

    without = agenda_for(True)
    assert places(without) == [(None, "short"), (None, "short")]
    assert "--gpu-partition: cards" in without.notices()[-1]
    apart = agenda_for(True, gpu_partition="cards")
    assert places(apart) == [(1, "cards"), (None, "short")]
    assert apart.machine.gpu.mem_mb == 64_000
    together = "slurm_partition='cards'"
    assert places(agenda_for(True, defaults=together)) == [(1, "cards"), (None, "cards")]
    assert places(agenda_for(True, defaults=together, device="cpu"))[0] == (None, "cards")
    with pytest.raises(InputError, match="short has no GPU"):
        agenda_for(True, device="cuda")
    with pytest.raises(InputError, match="Did you mean 'cards'"):
        agenda_for(True, gpu_partition="card")


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_gpu_is_reserved_only_for_a_library_that_works_there(agenda_for, monkeypatch, on_cluster):
    def gpus_asked(faults, **config):
        monkeypatch.setattr(gpus, "probe", lambda libraries, card: faults)
        models = ["nam", "xgb_gam", "grid_gam"]
        where = {"preset": "quick", "gpu_partition": "cards", "datasets": "wine"}
        agenda = agenda_for(on_cluster, models=models, **where, **config)
        assert all(fault in " ".join(agenda.notices()) for fault in faults.values())
        return [request(agenda, "wine", model).gpu for model in models]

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
