"""Pre-training without labels, and fine-tuning on a few."""

import pickle
from copy import copy

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from torch.testing import assert_close

from gambench import NodeGAMClassifier, NodeGAMRegressor
from gambench.core.checkpoints import checkpoints
from gambench.core.losses import SquaredError
from gambench.core.schema import Schema
from gambench.errors import InputError
from gambench.nn.masked_reconstruction import MaskedReconstruction
from gambench.nn.node import Architecture
from gambench.nn.solvers.pretraining import common_factor
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule, predict

SMALL = {
    **{"interactions": 0, "n_trees": 12, "depth": 2, "batch_size": 128},
    **{"max_steps": 100, "warmup_steps": 0, "learning_rate": 0.05, "head_dropout": 0.0},
    **{"random_state": 0, "n_jobs": 1, "device": "cpu"},
}
GRADES = np.array(["c", "a", "d", "b"])


def table(n_rows, seed):
    """Three columns that one hidden quantity drives, and one of noise."""
    rng = np.random.default_rng(seed)
    hidden, *noise = rng.normal(size=(4, n_rows))
    X = {"first": hidden + 0.2 * noise[0], "second": np.exp(hidden + 0.2 * noise[1])}
    X |= {"grade": GRADES[np.digitize(hidden, [-0.7, 0, 0.7])], "noise": noise[2]}
    return pd.DataFrame(X), hidden


UNLABELLED, (FEW, FEW_Y), (NEW, NEW_Y) = table(800, 0)[0], table(40, 1), table(300, 2)


@pytest.fixture(scope="module")
def pretrained():
    return NodeGAMClassifier(**SMALL, fine_tuning_rate=0.01).pretrain(UNLABELLED)


@pytest.fixture(scope="module")
def tuned(pretrained):
    return copy(pretrained).fit(FEW, FEW_Y > 0)


def test_pretraining_learns_the_columns_that_others_foretell_and_no_other(pretrained):
    own = pretrained._pretraining
    inputs = torch.from_numpy(own.trees_.fitted.inputs(own.schema_.encode(NEW)))
    left = predict(own.trees_.fitted.network, inputs)[:, 0].square().mean(1) / inputs.var(1)
    assert (left[:3] < 0.3).all() and left[3] > 0.9


def test_categories_are_ordered_by_the_other_columns_without_a_label():
    schema = Schema.infer(UNLABELLED)
    factor = common_factor(schema, schema.encode(UNLABELLED), np.random.default_rng(0))
    order = list(pd.Series(factor).groupby(UNLABELLED["grade"]).mean().sort_values().index)
    assert order in (list(GRADES), list(GRADES[::-1]))


@pytest.mark.parametrize("attention_dim", [0, 2])
def test_the_loss_is_the_error_on_chosen_inputs_without_the_trees_of_hidden_ones(attention_dim):
    torch.manual_seed(0)
    shape = Architecture(n_trees=6, depth=2, extra_outputs=1, head_dropout=0)
    network, x = (
        MaskedReconstruction(3, 1, shape, attention_dim=attention_dim),
        torch.randn(3, 4000),
    )
    network.start(x.T)
    network.anneal(1)
    network.generator = torch.Generator().manual_seed(1)
    residuals = network.scorer()(x)[0][:, 0]
    draws = torch.rand(3, 4000, generator=torch.Generator().manual_seed(1))
    chosen, hidden = draws < 0.15, draws < 0.135

    # The ordinary network, with the head of one feature's trees at a time.
    plain, rebuilt = network.with_new_head(3, shape).eval(), 0
    features = network.wiring.features().view(2, 1, 1, 6)
    for feature in range(3):
        plain.head.data = network.head * (features == feature)
        rebuilt = rebuilt + plain(x.T).T * ~hidden[feature]
    expected = (rebuilt - x).square() * chosen / chosen.sum(0).clamp(min=1)
    assert_close(residuals.square(), expected)


def test_a_step_of_pretraining_reads_nothing_on_the_host():
    shape = Architecture(n_trees=4, depth=2, output_dropout=0.1, l2_lambda=1e-3)
    network, x = (
        MaskedReconstruction(3, 1, shape, attention_dim=2).to("meta"),
        torch.empty(3, 8, device="meta"),
    )
    schedule = TrainingSchedule(
        learning_rate=1, batch_size=8, max_steps=2, patience_steps=2, anneal_steps=1
    )
    TrainingLoop(network, Batch(x, x[0], x[:1]), SquaredError(), schedule).advance(2)
    assert predict(network.eval(), x).is_meta


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_a_few_labels_are_enough_for_any_task(task):
    kind = NodeGAMRegressor if task == "regression" else NodeGAMClassifier
    y, new_y = (v if task == "regression" else np.digitize(v, [-0.7, 0.7]) for v in (FEW_Y, NEW_Y))
    model = kind(**SMALL, fine_tuning_rate=0.02).pretrain(UNLABELLED).fit(FEW, y)
    assert model.score(NEW, new_y) > 0.8


def test_the_tables_are_the_model_and_follow_the_network_beyond_the_labelled_rows(tuned):
    tables, scores = tuned.to_additive(), tuned.decision_function(NEW)
    assert tuned.score(NEW, NEW_Y > 0) > 0.85
    assert_allclose(tables.intercept + tables.contributions(NEW).sum(axis=1), scores)
    network = tuned._fitted.scores(tuned.schema_.encode(NEW), 1)[:, 0]
    assert np.abs(network - scores).mean() < 0.01 * scores.std()


def test_only_the_head_moves_while_the_trees_are_frozen(pretrained):
    before = pretrained._pretraining.trees_.fitted.network
    for frozen_steps, moves in ((100, False), (0, True)):
        model = copy(pretrained).set_params(frozen_steps=frozen_steps).fit(FEW, FEW_Y > 0)
        assert model.network_.head.any()
        assert torch.equal(model.network_.leaves, before.leaves) != moves


def test_a_refit_starts_from_the_pretrained_trees_also_after_pickling(tuned):
    again = pickle.loads(pickle.dumps(tuned)).fit(NEW, NEW_Y < 0).fit(FEW, FEW_Y > 0)
    assert_array_equal(again.predict_proba(NEW), tuned.predict_proba(NEW))


def test_a_resumed_fit_is_the_same_and_repeats_no_step(tuned, tmp_path, monkeypatch):
    with checkpoints(tmp_path):
        clone(tuned).pretrain(UNLABELLED).fit(FEW, FEW_Y > 0)
        monkeypatch.delattr(TrainingLoop, "advance")
        resumed = clone(tuned).pretrain(UNLABELLED).fit(FEW, FEW_Y > 0)
    assert_array_equal(resumed.predict_proba(NEW), tuned.predict_proba(NEW))


def test_pretraining_is_no_fit_and_a_clone_has_none(pretrained):
    with pytest.raises(NotFittedError):
        pretrained.predict(NEW)
    with pytest.raises(InputError, match="Call pretrain"):
        clone(pretrained).fit(FEW, FEW_Y > 0)


def test_columns_go_by_name_and_a_category_new_to_the_trees_has_no_effect(pretrained, tuned):
    turned = copy(pretrained).fit(FEW.iloc[:, ::-1], FEW_Y > 0)
    assert_array_equal(turned.predict_proba(NEW.iloc[:, ::-1].values), tuned.predict_proba(NEW))
    odd = FEW.assign(grade=FEW["grade"].replace("a", "new"), noise=FEW["noise"].where(FEW_Y > 0))
    parts = copy(pretrained).fit(odd, FEW_Y > 0).to_additive().contributions(odd)
    assert not parts["grade"][odd["grade"] == "new"].any()


@pytest.mark.parametrize(
    ("changes", "X", "message"),
    [
        ({}, FEW.drop(columns="noise"), r"Absent: \['noise'\]"),
        ({}, FEW.assign(age=FEW_Y), r"New: \['age'\]"),
        ({}, FEW.assign(first="high"), "'first' should hold numbers"),
        ({"depth": 3}, FEW, "pre-trained with depth=2"),
        ({"interactions": "auto"}, FEW, "interactions=0"),
        ({"fine_tuning_rate": 0}, FEW, "above 0"),
    ],
)
def test_a_fit_that_does_not_suit_the_trees_is_refused(pretrained, changes, X, message):
    with pytest.raises(InputError, match=message):
        copy(pretrained).set_params(**changes).fit(X, FEW_Y > 0)


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, FEW, "interactions=0"),
        (SMALL | {"head": "mean"}, FEW, "head='linear'"),
        (SMALL, FEW[["first"]], "needs two"),
    ],
)
def test_what_cannot_be_pretrained_is_refused(settings, X, message):
    with pytest.raises(InputError, match=message):
        NodeGAMClassifier(**settings).pretrain(X)
