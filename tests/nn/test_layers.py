"""Each building block against the formula that defines it."""

import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from gambench.grid.design_matrix import DesignMatrix
from gambench.nn import compiled
from gambench.nn.dropout import dropout
from gambench.nn.entmax import entmax15
from gambench.nn.nam import NAM
from gambench.nn.node import Architecture, NodeGAM
from gambench.nn.trees import Trees

quick = settings(max_examples=25, deadline=None, derandomize=True)
seeds = st.integers(0, 2**16)


def trees_by_definition(inputs, thresholds, log_widths, leaves):
    depth = len(thresholds)
    read = inputs[torch.arange(depth) % len(inputs)]
    offsets = ((read - thresholds[..., None]) / log_widths.exp()[..., None]).clamp(-2, 2)
    gates = 0.5 + offsets * (8 - offsets**2).sqrt() / 8
    total = 0
    for leaf in range(2**depth):
        sides = [gates[d] if leaf >> d & 1 else 1 - gates[d] for d in range(depth)]
        total = total + leaves[:, leaf, :, None] * torch.stack(sides).prod(0)
    return total


@quick
@given(seeds, st.integers(1, 5), st.integers(1, 3), st.integers(1, 5))
def test_trees_are_the_weighted_sum_of_their_leaves(seed, depth, n_outputs, n_slots):
    torch.manual_seed(seed)
    shapes = (min(n_slots, depth), 4, 9), (depth, 4), (depth, 4), (n_outputs, 2**depth, 4)
    tensors = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    found, expected = Trees.of(*tensors[1:])(tensors[0]), trees_by_definition(*tensors)
    assert_close(found, expected)
    upstream = torch.randn_like(found)
    assert_close(*(torch.autograd.grad(y, tensors, upstream) for y in (found, expected)))


@quick
@given(seeds, st.sampled_from([1, 2, 30, 1000, 100_000]), st.sampled_from([1e-3, 0.1, 1, 100]))
def test_entmax_equals_bisection(seed, size, scale):
    torch.manual_seed(seed)
    logits = scale * torch.stack(
        [torch.randn(size), torch.rand(size), torch.rand(size).add(1e-9).log().neg()]
    )
    halves = logits.double() / 2
    low = halves.amax(-1, keepdim=True) - 1
    for step in range(1, 45):
        enough = (halves - low - 2**-step).relu().square().sum(-1, keepdim=True) >= 1
        low = low + 2**-step * enough.double()
    assert_close(entmax15(logits), (halves - low).relu().square().float(), atol=2e-5, rtol=1e-4)


def test_entmax_gradient_equals_finite_differences():
    torch.manual_seed(0)
    assert torch.autograd.gradcheck(entmax15, torch.randn(3, 7).double().requires_grad_())


def test_dropout_has_its_rate_and_no_correlation_between_units_or_rows():
    dropped = dropout(torch.ones(4000, 4000), 0.3, torch.Generator().manual_seed(0))
    assert dropped.mean() == pytest.approx(1, abs=0.003)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.002)
    for bags in (dropped[:30], dropped.T[:30]):
        assert (bags.corrcoef() - torch.eye(30)).abs().max() < 0.07


def test_output_dropout_has_the_gradient_of_its_own_mask():
    torch.manual_seed(0)
    shape = Architecture(n_trees=3, depth=2, extra_outputs=1, output_dropout=0.4, l2_lambda=0.3)
    network, x = NodeGAM(3, 2, shape, pairs=True).double(), torch.randn(3, 8).double()

    def loss(x):
        network.generator = torch.Generator().manual_seed(1)
        scores, penalty = network.scorer()(x)
        return scores.sin().sum() + penalty

    assert torch.autograd.gradcheck(loss, x.requires_grad_())


@pytest.mark.parametrize("unit", ["relu", "exu"])
def test_batched_nam_equals_a_loop_over_members_and_features(unit):
    torch.manual_seed(0)
    network, x = NAM(3, 2, hidden_sizes=(5, 4), unit=unit, n_members=2), torch.randn(7, 3)
    expected = torch.zeros(7, 2)
    for member, feature in itertools.product(range(2), range(3)):
        w1, w2, w3 = (w[feature, member] for w in network.weights)
        b1, b2 = (b[feature, member, :, 0] for b in network.biases)
        own = x[:, [feature]]
        hidden = (
            (w1.exp().T * (own - b1)).clamp(0, 1) if unit == "exu" else (own @ w1.T + b1).relu()
        )
        expected += (hidden @ w2.T + b2).relu() @ w3.T / 2
    assert_close(network(x), expected)


def test_nam_on_levels_equals_nam_on_rows():
    torch.manual_seed(0)
    levels = [torch.randn(size) for size in (2, 64, 150)]
    places = torch.stack([torch.randint(len(own), (40,)) for own in levels], 1)
    values = torch.stack([own[places[:, j]] for j, own in enumerate(levels)], 1)
    on_rows, on_levels = (
        NAM(3, n_members=2, levels=given, rng=torch.Generator().manual_seed(1))
        for given in (None, levels)
    )
    assert_close(on_levels(places.float()), on_rows(values))


def test_design_is_its_dense_matrix_across_blocks():
    torch.manual_seed(0)
    n_rows = 70_000
    cells = torch.randint(5, (3, n_rows)) + 5 * torch.arange(3)[:, None]
    dense = torch.zeros(16, n_rows).scatter_(0, cells, 1.0)
    design = DesignMatrix(lambda rows: cells[:, rows], n_rows, 16)
    tables, values = torch.randn(2, 3, 16), torch.randn(2, 3, n_rows)
    assert_close(design.look_up(tables), tables @ dense)
    assert_close(design.tally(values), values @ dense.T, atol=2e-3, rtol=1e-4)


def test_without_a_compiler_a_kernel_runs_as_written(caplog):
    kernel = compiled.Kernel(lambda x: x.sin() * 3.25)
    with torch._inductor.config.patch({"cpp.cxx": ("no-such-compiler",)}), compiled.compiling():
        assert_close(kernel(torch.ones(3)), torch.ones(3).sin() * 3.25)
    assert kernel.compiler_failed
    assert "uncompiled" in caplog.text


def test_a_node_gam_trains_inside_another_network():
    torch.manual_seed(0)
    x = torch.randn(256, 6)
    y = (x.sum(1, keepdim=True) > 0).float()
    mix, gam = torch.nn.Linear(6, 2), NodeGAM(2, shape=Architecture(n_trees=8, head_dropout=0))
    gam.start(mix(x))
    whole = torch.nn.Sequential(mix, gam)
    optimiser = torch.optim.Adam(whole.parameters(), 0.05)
    for step in range(100):
        gam.anneal(step / 50)
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(whole(x), y).backward()
        optimiser.step()
    assert ((whole.eval()(x) > 0) == y).float().mean() > 0.95
