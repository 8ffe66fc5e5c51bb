"""The multitask NAM, as a network and as an estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from torch.testing import assert_close

from gambench import AdditiveModel
from gambench.core.losses import SquaredError
from gambench.errors import InputError
from gambench.estimators.multitask import MultitaskNAMClassifier, MultitaskNAMRegressor
from gambench.nn.multitask import MultitaskNAM
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule, predict

SMALL = {
    **{"task_column": "clinic", "n_subnets": 2, "n_members": 2, "hidden_sizes": (16,)},
    **{"max_steps": 200, "batch_size": 256, "learning_rate": 0.03, "random_state": 0, "n_jobs": 1},
}


def table(seed):
    """The dose helps in clinic 7 and harms in clinic 8, so no single additive model fits."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"clinic": rng.integers(7, 9, 600), "dose": rng.uniform(-1, 1, 600).round(1)})
    X["ward"] = rng.choice(["a", "b"], 600)
    return X, np.where(X["clinic"] == 7, 2, -2) * X["dose"] + (X["ward"] == "a") - 0.5


(X, SCORE), (NEW, NEW_SCORE) = table(0), table(1)


def in_own_units(rows, score):
    return np.where(rows["clinic"] == 7, 5000 + 1000 * score, score)


@pytest.fixture(scope="module")
def fitted():
    return MultitaskNAMRegressor(**SMALL).fit(X, in_own_units(X, SCORE))


def test_a_score_is_its_tasks_weighted_sum_of_each_features_subnets():
    torch.manual_seed(0)
    levels = [torch.randn(3), torch.randn(70)]
    network = MultitaskNAM(2, n_tasks=4, n_subnets=3, n_members=2, hidden_sizes=[5], levels=levels)
    torch.nn.init.normal_(network.task_biases)
    slots, task, member = [2, 69], 3, 1
    expected = network.task_biases[member, 0, task]
    for feature, slot in enumerate(slots):
        for subnet in range(3):
            own = feature, 3 * member + subnet
            hidden = (
                network.weights[0][own] * levels[feature][slot] + network.biases[0][own]
            ).relu()
            output = (network.weights[1][own] @ hidden).sum()
            expected = expected + network.mix[member, task, subnet, feature] * output
    assert_close(predict(network, torch.tensor([[*slots, task]]).T)[member, 0, 0], expected)


def test_a_multitask_step_reads_nothing_on_the_host():
    levels, x = [torch.randn(3)] * 2, torch.empty(3, 8, device="meta")
    network = MultitaskNAM(2, n_tasks=2, n_subnets=2, levels=levels, dropout=0.1).to("meta")
    schedule = TrainingSchedule(learning_rate=1, batch_size=8, max_steps=1, patience_steps=1)
    TrainingLoop(network, Batch(x, x[0], x[:1]), SquaredError(), schedule).advance(1)
    assert predict(network.eval(), x).is_meta


def test_tasks_with_opposite_effects_and_other_units_are_all_learnt(fitted):
    predicted = pickle.loads(pickle.dumps(fitted)).predict(NEW)
    for own in (NEW["clinic"] == 7, NEW["clinic"] == 8):
        assert r2_score(in_own_units(NEW, NEW_SCORE)[own], predicted[own]) > 0.97
    assert_array_equal(fitted.predict(NEW.to_numpy()), predicted)


def test_each_tasks_saved_tables_give_its_predictions_and_are_centred_on_its_rows(fitted, tmp_path):
    assert fitted.tasks_ == ("7", "8")
    for task, tables in fitted.to_additive_by_task().items():
        rows = X[X["clinic"] == int(task)]
        tables.save(tmp_path / "model.json")
        parts = AdditiveModel.load(tmp_path / "model.json").contributions(
            rows.drop(columns="clinic")
        )
        assert_allclose(tables.intercept + parts.sum(axis=1), fitted.predict(rows))
        assert_allclose(parts.mean(), 0, atol=1e-8)


@pytest.mark.parametrize("cuts", [[0], [-0.8, 0.8]])
def test_a_classifier_can_be_cross_validated(cuts):
    model = MultitaskNAMClassifier(**SMALL | {"max_steps": 100})
    assert cross_val_score(model, X, np.digitize(SCORE, cuts), cv=2).min() > 0.85


@pytest.mark.parametrize("clinic", [9, np.nan])
def test_a_row_of_no_known_task_is_not_scored(fitted, clinic):
    with pytest.raises(InputError, match=r"none of the tasks \['7', '8'\]"):
        fitted.predict(NEW.assign(clinic=clinic))


@pytest.mark.parametrize(
    ("changes", "rows", "message"),
    [
        ({"task_column": None}, X, "Set task_column"),
        ({"task_column": "Clinic"}, X, "Did you mean 'clinic'"),
        ({"n_subnets": 0}, X, "n_subnets must be"),
        ({}, X.assign(clinic=7), "from 2 to 100 tasks"),
        ({}, X.assign(clinic=np.arange(600) // 3), "from 2 to 100 tasks"),
        ({}, X.assign(clinic=X["clinic"].where(X.index > 2)), "In 3 rows"),
        ({}, X[["clinic"]], "no column of use"),
    ],
)
def test_a_table_without_proper_tasks_is_refused(changes, rows, message):
    with pytest.raises(InputError, match=message):
        MultitaskNAMRegressor(**SMALL | changes).fit(rows, SCORE)
