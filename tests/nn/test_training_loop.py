"""The schedule, seen through a network of one weight."""

import pytest
import torch
from torch.testing import assert_close

from gambench.core.losses import SquaredError
from gambench.nn.network import Network, unchanged
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule


class Slope(Network):
    values_per_row = 1

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.progress = []

    def anneal(self, progress):
        self.progress.append(progress)

    def scorer(self, share=unchanged):
        weight = share(self.weight * 1)
        return lambda x: (weight * x[None], 0.0)


def trainer_of(**settings):
    data = Batch(torch.ones(1, 4), torch.full((4,), 100.0), torch.ones(1, 4))
    defaults = {"learning_rate": 0.01, "batch_size": 4, "max_steps": 5000, "patience_steps": 5000}
    return TrainingLoop(Slope(), data, SquaredError(), TrainingSchedule(**defaults | settings))


def test_the_rate_warms_up_and_annealing_runs_from_zero_to_one():
    trainer, rates = trainer_of(warmup_steps=4, anneal_steps=2), []
    for _ in range(5):
        trainer.advance(1)
        rates.append(trainer.optimiser.rate.item())
    assert rates == pytest.approx([0.0025, 0.005, 0.0075, 0.01, 0.01])
    assert trainer.network.progress[:3] == [0, 0.5, 1]


def test_decay_and_patience_count_from_the_end_of_annealing():
    history = trainer_of(anneal_steps=200, decay_steps=200, patience_steps=500).run(lambda: 1.0)
    assert [seen.step for seen in history] == list(range(100, 800, 100))
    assert [seen.learning_rate for seen in history] == pytest.approx(
        [0.01] * 4 + [0.002] * 2 + [0.0004]
    )


def test_the_result_is_the_best_mean_of_five_checkpoints():
    plain, checkpoints = trainer_of(), []
    for _ in range(7):
        plain.advance(100)
        checkpoints.append(plain.network.weight.item())
    trainer, errors = trainer_of(max_steps=800), iter([5, 4, 3, 3, 3, 3, 1, 2])
    trainer.run(lambda: next(errors))
    assert_close(
        trainer.network.weight.detach(), torch.tensor(checkpoints[2:]).mean(0, keepdim=True)
    )


def test_a_run_that_never_scores_is_an_error():
    with pytest.raises(FloatingPointError, match="learning_rate"):
        trainer_of(max_steps=1).run(lambda: float("nan"))
