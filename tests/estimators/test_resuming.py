"""A fit that is stopped and started again."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gambench import NAMRegressor, NodeGAMRegressor, NODERegressor
from gambench.core.checkpoints import checkpoints
from gambench.nn.training import TrainingLoop

TREES = {"n_trees": 8, "depth": 2, "batch_size": 64, "max_steps": 300, "decay_steps": 100}
MODELS = {
    "ga2m": lambda **own: NodeGAMRegressor(anneal_steps=150, **TREES | own),
    "node": lambda **own: NODERegressor(output_dropout=0.2, **TREES | own),
    "nam": lambda **own: NAMRegressor(hidden_sizes=[4], dropout=0.1, max_steps=300, **own),
}
X = np.random.default_rng(0).normal(size=(300, 3))
Y = X[:, 0] * X[:, 1] + X[:, 2]


@pytest.fixture
def steps(monkeypatch):
    """Lists the step at which each stretch of training starts; `stop_at` interrupts one."""

    class Steps(list):
        stop_at = None

    seen, advance = Steps(), TrainingLoop.advance

    def watched(trainer, n_steps):
        if trainer.steps == seen.stop_at:
            seen.stop_at = None
            raise KeyboardInterrupt
        seen.append(trainer.steps)
        advance(trainer, n_steps)

    monkeypatch.setattr(TrainingLoop, "advance", watched)
    return seen


@pytest.mark.parametrize("name", MODELS)
def test_a_fit_stopped_twice_repeats_no_step_and_ends_as_an_unbroken_one(name, steps, tmp_path):
    whole = MODELS[name](random_state=0).fit(X, Y)
    steps.clear()
    with checkpoints(tmp_path, every_seconds=0) as kept:
        for steps.stop_at in (100, 200):
            with pytest.raises(KeyboardInterrupt):
                MODELS[name](random_state=0).fit(X, Y)
        resumed = MODELS[name](random_state=0).fit(X, Y)
        restored = MODELS[name](random_state=0).fit(X, Y)
    assert steps == [0, 100, 200]
    assert kept.seconds_restored > 0
    assert resumed.history_ == whole.history_
    assert_array_equal(resumed.predict(X), whole.predict(X))
    assert_array_equal(restored.predict(X), whole.predict(X))


def test_only_the_same_fit_takes_a_checkpoint_up(steps, tmp_path):
    def trains(y=Y, y_val=Y, **own):
        steps.clear()
        model = MODELS["node"](**{"random_state": 0, "max_steps": 2} | own)
        model.fit(X, y, X_val=X, y_val=y_val)
        return bool(steps)

    with checkpoints(tmp_path):
        assert trains()
        assert not trains()
        (file,) = tmp_path.iterdir()
        file.write_bytes(file.read_bytes()[:100])
        assert trains()
        assert trains(y=Y[::-1])
        assert trains(y_val=Y[::-1])
        assert trains(random_state=1)
        assert trains(l2_lambda=0.1)
        assert trains(learning_rate=0.1)
