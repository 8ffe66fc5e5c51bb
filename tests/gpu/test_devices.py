"""Steps stay on their device and never wait for it.

Meta tensors hold no values, so a step that read one on the host would fail on them. The same tests
run on CUDA where there is one, with synchronisation made an error.
"""

import copy
import pickle
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gambench import GridGAMRegressor, NAMRegressor, NodeGAMRegressor, NODERegressor
from gambench.core.losses import MultinomialLogLoss, SquaredError
from gambench.grid.bags import Bags
from gambench.grid.boosting import Booster
from gambench.grid.conjugate_gradients import ConjugateGradients
from gambench.grid.design_effects import Groups
from gambench.grid.main_effects import main_effect_batches
from gambench.grid.pair_ranking import rank_pairs
from gambench.grid.pairs import Modes, modes_of, pair_batches
from gambench.grid.soft_steps import Feature
from gambench.grid.terms import TermSet
from gambench.nn.nam import NAM
from gambench.nn.node import NODE, Architecture, NodeGAM
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule, predict

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["meta", pytest.param("cuda", marks=needs_gpu)]
SHAPE = Architecture(n_trees=8, depth=2, extra_outputs=1, output_dropout=0.1, l2_lambda=1e-3)
NETWORKS = {
    "node": lambda shape: NODE(4, 1, shape),
    "gam": lambda shape: NodeGAM(4, 1, shape),
    "ga2m": lambda shape: NodeGAM(4, 1, shape, pairs=True),
    "attention": lambda shape: NodeGAM(4, 1, shape, pairs=True, attention_dim=3),
    "nam": lambda shape: NAM(
        4,
        levels=[torch.randn(5)] * 4,
        dropout=shape.output_dropout,
        feature_dropout=shape.output_dropout,
        output_penalty=0.1,
    ),
}
SCHEDULE = TrainingSchedule(
    learning_rate=0.01, batch_size=64, max_steps=12, patience_steps=12, anneal_steps=6
)


class NoHostTensors(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        tensors = [t for t in tree_leaves((args, kwargs, result)) if isinstance(t, torch.Tensor)]
        assert not any(t.is_cpu and t.ndim for t in tensors), f"{function} uses the host"
        return result


@contextmanager
def without_the_host(device):
    if device == "cuda":
        torch.cuda.set_sync_debug_mode("error")
    try:
        with NoHostTensors():
            yield
    finally:
        if device == "cuda":
            torch.cuda.set_sync_debug_mode("default")


def batch(device):
    x = torch.randint(5, (4, 64), generator=torch.Generator().manual_seed(0)).float()
    return Batch(*(part.to(device) for part in (x, x[0].sin(), torch.ones(1, 64))))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", NETWORKS)
def test_a_training_step_needs_nothing_from_the_host(name, device):
    network, data = NETWORKS[name](SHAPE).to(device), batch(device)
    if name != "nam":
        network.start(data.x.T)
    trainer = TrainingLoop(network, data, SquaredError(), SCHEDULE)
    with without_the_host(device):
        for trainer.steps in (0, SCHEDULE.anneal_steps):
            trainer.advance(1)
        assert predict(network.eval(), data.x).device.type == device


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("loss", [SquaredError(), MultinomialLogLoss(3)], ids=repr)
def test_a_round_of_the_grid_solver_needs_nothing_from_the_host(loss, device):
    slots, n_outputs = batch(device).x.int(), loss.n_outputs
    ranks = torch.linspace(0, 1, 6, device=device)
    features = [Feature(ordered, ranks, ranks, 0 * ranks) for ordered in (True, True, False, True)]
    left_out = (torch.arange(64) % 2 == torch.arange(2)[:, None, None]).float().to(device)
    groups = Groups(torch.arange(64, device=device) // 2, ranks[:4])
    y, weight = slots[0].float() % 3, torch.ones(64, device=device)
    optimiser = ConjugateGradients(
        Bags(loss, y, 1 - left_out, left_out, weight, groups.numbers, groups)
    )
    effects = ranks.expand(2, 1, -1)
    modes = {j: modes_of(own, torch.ones_like(ranks), effects, 4) for j, own in enumerate(features)}
    for term_set in (main_effect_batches(features, 8, 2), pair_batches({(0, 2): ranks[:2]}, modes)):
        optimiser.term_sets.append(TermSet(*term_set, slots, n_outputs))
    first_bag = {j: Modes(basis[0], variances[0]) for j, (basis, variances) in modes.items()}
    slope, curvature = optimiser.derivatives()
    assert rank_pairs(first_bag, slots, slope[0], curvature[0], ranks)[1].device.type == device
    booster = Booster(features, slots, optimiser.bags)
    tables = torch.zeros(2, n_outputs, len(features), booster.n_slots, device=device)
    with without_the_host(device):
        for smooth in (True, False):
            assert booster.round(tables, optimiser.scores, smooth)[0].device.type == device
        optimiser.round(1)
        optimiser.round(2)
        assert optimiser.bags.error(optimiser.scores).device.type == device


@needs_gpu
@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("name", NETWORKS)
def test_gpu_steps_equal_cpu_steps_also_when_compiled_and_graphed(name, fast):
    torch.manual_seed(0)
    on_cpu = NETWORKS[name](Architecture(n_trees=8, depth=2, head_dropout=0))
    on_gpu = copy.deepcopy(on_cpu).cuda()
    TrainingLoop(on_cpu, batch("cpu"), SquaredError(), SCHEDULE).advance(12)
    TrainingLoop(
        on_gpu, batch("cuda"), SquaredError(), SCHEDULE, compiled=fast, graphed=fast
    ).advance(12)
    assert_close(on_gpu(batch("cuda").x.T).cpu(), on_cpu(batch("cpu").x.T), atol=0.02, rtol=0.02)


@needs_gpu
@pytest.mark.parametrize(
    "estimator",
    [
        GridGAMRegressor(device="cuda"),
        GridGAMRegressor(device="cuda", compile=True),
        NAMRegressor(max_steps=600, compile=True),
        NodeGAMRegressor(n_trees=20, max_steps=600, anneal_steps=200),
        NodeGAMRegressor(n_trees=20, max_steps=600, anneal_steps=200, compile=True),
        NODERegressor(n_trees=20, max_steps=600),
        NAMRegressor(max_steps=600),
    ],
    ids=repr,
)
def test_a_model_trained_on_a_gpu_learns_and_keeps_nothing_there(estimator):
    X = np.random.default_rng(0).normal(size=(2000, 3))
    y = np.sin(X[:, 0]) + X[:, 1]
    stored = pickle.dumps(estimator.fit(X, y))
    assert estimator.device_ == "cuda"
    before = torch.cuda.memory_allocated()
    loaded = pickle.loads(stored)
    assert torch.cuda.memory_allocated() <= before
    assert loaded.score(X, y) > 0.9
