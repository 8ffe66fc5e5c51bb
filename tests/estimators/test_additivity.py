"""A fitted GAM has no interaction, a GA2M none above pairs, and the tables say what they do."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_models import scores, small, target

RNG = np.random.default_rng(0)
X = RNG.integers(8, size=(800, 4)) / 2 - 1.75
SCORE = X[:, 0] * X[:, 1] + X[:, 0] * X[:, 1] * X[:, 2] + X[:, 3]
DEEP = {"n_layers": 3, "extra_outputs": 1, "depth": 3}
MODELS = {
    "paper GAM": ("paper", {"interactions": 0, **DEEP}, 1),
    "paper GAM, attention": ("paper", {"interactions": 0, "attention_dim": 4, **DEEP}, 1),
    "paper GA2M": ("paper", DEEP, 2),
    "paper GA2M, attention": ("paper", {"attention_dim": 4, **DEEP}, 2),
    "grid GAM": ("grid", {"interactions": 0}, 1),
    "grid GA2M": ("grid", {}, 2),
    "NAM": ("nam", {}, 1),
    "NODE": ("node", {"depth": 3}, 3),
}


def largest_interaction(model, order):
    """The mixed difference over `order` columns, which is zero if no term reads them all."""
    largest = 0
    for columns in itertools.combinations(range(4), order):
        total = 0
        for swapped in itertools.product([False, True], repeat=order):
            rows, moved = X[:50].copy(), list(itertools.compress(columns, swapped))
            rows[:, moved] = X[50:100, moved]
            total = total + (-1) ** sum(swapped) * scores(model, rows)
        largest = max(largest, np.abs(total).max())
    return largest


@pytest.mark.parametrize("task", ["regression", "multiclass"])
@pytest.mark.parametrize("label", MODELS)
def test_a_model_has_interactions_up_to_its_order_and_its_terms_sum_to_its_score(label, task):
    name, settings, order = MODELS[label]
    model = small(name, task, **settings).fit(X, target(SCORE, task))
    assert largest_interaction(model, order) > 0.05
    if name != "node":
        assert largest_interaction(model, order + 1) < 1e-9
        table = model.to_additive()
        assert table.max_error < 1e-9
        assert_allclose(
            table.intercept + table.contributions(X).sum(axis=1), scores(model, X), atol=1e-9
        )
