"""The MLP baseline."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import mean_squared_error
from sklearn.utils.estimator_checks import parametrize_with_checks

from gambench.core.losses import SquaredError
from gambench.estimators.mlp import MLPClassifier, MLPRegressor
from gambench.nn.mlp import MLP
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule, predict

SMALL = {"hidden_sizes": (32,), "learning_rate": 0.03, "random_state": 0, "n_jobs": 1}


def table(seed):
    """The sign of a product, which no additive model can learn."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=500), "b": rng.normal(size=500)})
    return X.assign(c=rng.choice(["x", "y", None], 500)), np.sign(X["a"] * X["b"])


@parametrize_with_checks(
    [kind(**SMALL, max_steps=30) for kind in (MLPClassifier, MLPRegressor)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "a repeated row may be held out in part"
    },
)
def test_scikit_learn_checks_of_the_mlp(estimator, check):
    check(estimator)


def test_ten_layers_learn_an_interaction_from_a_raw_table():
    model = MLPClassifier(hidden_sizes=[24] * 10, max_steps=200, random_state=0, n_jobs=1)
    assert model.fit(*table(0)).score(*table(1)) > 0.9


def test_it_keeps_the_weights_that_were_best_on_the_given_validation_rows():
    (X, y), (X_val, y_val) = table(0), table(1)
    model = MLPRegressor(**SMALL, patience_steps=200).fit(X, y, X_val=X_val, y_val=-y_val)
    assert model.n_steps_ <= 500
    error = mean_squared_error(-y_val, model.predict(X_val)) / y.var(ddof=0)
    assert error == pytest.approx(min(seen.error for seen in model.history_), rel=1e-4)


def test_a_step_of_the_mlp_reads_nothing_on_the_host():
    network, x = MLP(3, dropout=0.1).to("meta"), torch.empty(3, 8, device="meta")
    schedule = TrainingSchedule(learning_rate=1, batch_size=8, max_steps=1, patience_steps=1)
    TrainingLoop(network, Batch(x, x[0], x[:1]), SquaredError(), schedule).advance(1)
    assert predict(network.eval(), x).is_meta
