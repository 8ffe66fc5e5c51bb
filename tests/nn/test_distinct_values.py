"""The step on distinct values, against the step on rows."""

import copy

import pytest
import torch
from torch.testing import assert_close

from gambench.core.losses import BinaryLogLoss, MultinomialLogLoss, SquaredError
from gambench.nn.distinct_values import DistinctStep, on_distinct_values
from gambench.nn.node import Architecture, NodeGAM
from gambench.nn.step import Batch, Step

N_ROWS, BATCH = 1500, 1024


class Gradients:
    """In place of an optimiser, so that the gradients stay to be read."""

    def step(self):
        pass


def step_of(loss=None, pairs=True, sizes=(2, 3, 4, 5, 7, 20, 10**6), attention_dim=0, **shape):
    rng = torch.Generator().manual_seed(0)
    x = torch.stack([torch.randint(n, (N_ROWS,), generator=rng) / n for n in sizes]).double()
    loss = loss or SquaredError()
    y = torch.randint(max(2, loss.n_outputs), (N_ROWS,), generator=rng).double()
    shape = Architecture(**{"n_layers": 3, "n_trees": 120, "column_fraction": 1.0} | shape)
    n_outputs = loss.n_outputs
    network = NodeGAM(len(x), n_outputs, shape, pairs=pairs, attention_dim=attention_dim, rng=rng)
    network.double().generator = rng
    network.start(x.T)
    network.anneal(1)
    weight = torch.rand(1, N_ROWS, generator=rng).double()
    return Step(network, Batch(x, y, weight), loss, Gradients())


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"pairs": False, "loss": BinaryLogLoss(), "l2_lambda": 0.1},
        {"pairs": False, "sizes": (2, 300, 3), "n_layers": 1},
        {"loss": MultinomialLogLoss(3), "extra_outputs": 1, "depth": 4},
        {"head": "mean", "extra_outputs": 2, "l2_lambda": 0.1},
    ],
    ids=str,
)
def test_every_gradient_is_that_of_the_step_on_rows(case):
    on_rows = step_of(**case)
    other = copy.deepcopy(on_rows)
    distinct = on_distinct_values(other, BATCH)
    assert isinstance(distinct, DistinctStep)
    for seed in range(2):
        # With repeats, as in a batch that spans two epochs.
        rows = torch.randint(N_ROWS, (BATCH,), generator=torch.Generator().manual_seed(seed))
        on_rows(rows)
        distinct(rows)
    expected, found = (
        {name: p.grad for name, p in step.network.named_parameters()} for step in (on_rows, other)
    )
    assert expected["leaves"].abs().max() > 0
    assert_close(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    "case", [{"output_dropout": 0.1}, {"attention_dim": 4}, {"sizes": (10**6,) * 3}], ids=str
)
def test_the_rows_are_kept_where_values_would_be_wrong_or_no_fewer(case):
    step = step_of(**case)
    assert on_distinct_values(step, BATCH) is step
