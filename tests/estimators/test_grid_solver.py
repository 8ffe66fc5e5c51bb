"""What the grid solver recovers from known functions, and the constraints that it keeps."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss
from small_models import small
from xgboost import XGBClassifier

from gambench import GridGAMRegressor
from gambench.core.losses import SquaredError
from gambench.grid.bags import NOISE_DISCOUNT, Bags
from gambench.grid.boosting import Booster
from gambench.grid.conjugate_gradients import ConjugateGradients
from gambench.grid.main_effects import main_effect_batches
from gambench.grid.soft_steps import Feature
from gambench.grid.terms import TermSet


def uniform_table(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.uniform(-1, 1, (n_rows, n_columns))).add_prefix("x"), rng


def pairs_of(model):
    return [name for name in model.to_additive().importances().index if "&" in name]


def test_recovers_a_curve_a_jump_and_a_spike_and_leaves_noise_columns_flat():
    X, rng = uniform_table(4000, 6)
    X["x2"] = (X["x2"] * 20).round()
    truth = pd.DataFrame(
        {"x0": np.sin(4 * X["x0"]), "x1": 1.0 * (X["x1"] > 0.3), "x2": 2.0 * (X["x2"] == 7)}
    )
    model = small("grid", interactions=0).fit(X, truth.sum(axis=1) + rng.normal(0, 0.3, 4000))
    errors = model.to_additive().contributions(X).sub(truth - truth.mean(), fill_value=0)
    assert errors[list(truth)].std().max() < 0.05
    assert errors.drop(columns=list(truth)).std().max() < 0.015


def optimiser_on_a_jump():
    ranks = torch.linspace(0, 1, 65)
    slots = torch.arange(64).repeat(2, 8)
    slots[1] = slots[1, torch.randperm(512, generator=torch.Generator().manual_seed(0))]
    y = (ranks[slots[0]] > 0.385) + 0.1 * torch.sin(torch.arange(512.0) ** 2)
    left_out = (torch.arange(512) // 64 == torch.arange(8)[:, None, None]).float()
    optimiser = ConjugateGradients(Bags(SquaredError(), y, 1 - left_out, left_out))
    term_set = TermSet(
        *main_effect_batches([Feature(True, ranks, ranks, 0 * ranks)] * 2, 16, 8), slots, 1
    )
    optimiser.term_sets.append(term_set)
    return optimiser, term_set


def test_conjugate_gradients_reach_the_ridge_solution():
    optimiser, term_set = optimiser_on_a_jump()
    bags, n_leaves = optimiser.bags, term_set.leaves.shape[-1]
    weight = NOISE_DISCOUNT * bags.train[0, 0].double() / bags.y.square().mean()
    optimiser.round(15)
    design = term_set.design.look_up(term_set.cells(torch.eye(n_leaves)[:, None]))[:, 0].double()
    hessian = (design * weight) @ design.T + torch.diag(1 / term_set.prior.variance[0, 0])
    leaves = torch.linalg.solve(hessian, design @ (weight * bags.y))
    assert_allclose(optimiser.scores[0, 0], leaves @ design, atol=1e-3)


def test_finds_a_pure_pair_among_many_columns_and_no_pair_where_there_is_none():
    X, rng = uniform_table(1500, 40)
    noise = rng.normal(0, 0.3, 1500)
    assert pairs_of(small("grid").fit(X, X["x3"] * X["x17"] + noise))[0] == "x3 & x17"
    assert not pairs_of(small("grid").fit(X, X["x3"] + noise))


def test_no_pair_is_kept_by_luck():
    for seed in range(10):
        X, rng = uniform_table(300, 3, seed)
        model = GridGAMRegressor(random_state=0).fit(X, X["x0"] + rng.normal(size=300))
        assert not pairs_of(model), seed


def test_a_weak_pair_stays_if_validation_rows_bear_it_out():
    X, rng = uniform_table(2800, 3)
    y = X["x0"] + 0.7 * X["x1"] * X["x2"] + rng.normal(size=2800)
    model = GridGAMRegressor(random_state=0).fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert "x1 & x2" in pairs_of(model)


def test_a_count_or_a_list_gives_exactly_those_pairs():
    X, rng = uniform_table(500, 4)
    y = X["x0"] * X["x2"] + rng.normal(0, 0.1, 500)
    counted = pairs_of(small("grid", interactions=3).fit(X, y))
    assert (len(counted), counted[0]) == (3, "x0 & x2")
    assert pairs_of(small("grid", interactions=[("x3", 1)]).fit(X, y)) == ["x1 & x3"]


def test_groups_keep_it_from_learning_each_patient_by_heart():
    patients, rng = uniform_table(120, 5)
    groups = np.repeat(np.arange(120), 15)
    X = patients.iloc[groups]
    y = X["x0"] + rng.normal(size=120)[groups] + rng.normal(0, 0.1, len(X))
    fresh, _ = uniform_table(1000, 5, seed=1)
    careless, grouped = (small("grid").fit(X, y, groups=given) for given in (None, groups))
    errors = [np.std(model.predict(fresh) - fresh["x0"]) for model in (careless, grouped)]
    assert errors[1] < min(0.3, errors[0])


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([-1, 1]), st.sampled_from([-1, 0, 1]))
def test_monotone_constraints_hold_for_the_whole_score(seed, first, second):
    X, rng = uniform_table(600, 3, seed)
    y = np.sin(5 * X["x0"]) + X["x0"] * (X["x1"] + X["x2"] + first) + rng.normal(0, 0.2, 600)
    X = X.mask(rng.random(X.shape) < [0.05, 0.05, 0])
    signs = {"x0": first, "x1": second}
    model = small("grid", interactions=3, monotone_constraints=signs).fit(X, y)
    contexts = uniform_table(60, 3, seed + 1)[0].mask(rng.random((60, 3)) < 0.2)
    sweep = np.linspace(-1.1, 1.1, 300)
    for column, sign in signs.items():
        rows = contexts.loc[contexts.index.repeat(300)].assign(**{column: np.tile(sweep, 60)})
        assert (sign * np.diff(model.predict(rows).reshape(60, 300)) >= 0).all()


def test_a_true_constraint_keeps_the_pair_that_it_touches():
    X, rng = uniform_table(3000, 3)
    truth = (X["x0"] + 1) * (X["x1"] + 1)
    model = small("grid", monotone_constraints={"x0": 1, "x1": 1})
    assert np.std(model.fit(X, truth + rng.normal(0, 0.2, 3000)).predict(X) - truth) < 0.07


def test_the_table_is_the_model_on_bin_edges():
    X, rng = uniform_table(500, 2)
    model = small("grid").fit(X, X["x0"] * X["x1"] + rng.normal(0, 0.1, 500))
    table = model.to_additive()
    edges = table.terms[0].axes[0].edges
    rows = pd.DataFrame({"x0": np.append(edges, np.nextafter(edges, -9)), "x1": 0.5})
    assert_allclose(table.intercept + table.contributions(rows).sum(axis=1), model.predict(rows))


def curved(n_rows, noise):
    X, rng = uniform_table(n_rows, 3)
    truth = 2 * X["x0"] * X["x1"] + np.sin(3 * X["x2"])
    return X, truth, truth + rng.normal(0, noise, n_rows), rng


def test_sites_as_groups_cost_nothing_for_columns_that_vary_within_them():
    X, truth, y, rng = curved(3000, 0.3)
    sites = rng.integers(10, size=3000)
    model = small("grid").fit(X, y + rng.normal(size=10)[sites], groups=sites)
    assert np.std(model.predict(X) - truth) < 0.15


def test_one_very_heavy_row_does_not_flatten_the_rest():
    X, truth, y, _ = curved(1000, 0.2)
    model = small("grid").fit(X, y, sample_weight=np.append(500, np.ones(999)))
    assert np.std(model.predict(X) - truth) < 0.15


def test_copying_every_row_changes_nothing():
    X, _, y, _ = curved(300, 1.0)
    thrice = np.tile(np.arange(300), 3)
    copied = small("grid").fit(X.iloc[thrice], y.iloc[thrice])
    assert_allclose(copied.predict(X), small("grid").fit(X, y).predict(X), atol=1e-3)


def test_a_table_of_counts_gives_its_rates():
    rates = np.array([0.05, 0.2, 0.5, 0.8])
    X, counts = [[level] for level in "abcd"], np.round(500 * np.append(1 - rates, rates))
    model = small("grid", "binary", weight_meaning="counts")
    model.fit(X * 2, [0] * 4 + [1] * 4, sample_weight=counts)
    assert_allclose(model.predict_proba(X)[:, 1], rates, atol=0.01)


def test_other_terms_make_up_for_a_constraint_that_the_data_oppose():
    X, rng = uniform_table(1000, 2)
    X["x1"] = X["x0"] + 0.3 * X["x1"]
    y = 2 * X["x0"] - 1.5 * X["x1"] + rng.normal(0, 0.1, 1000)
    bound = small("grid", monotone_constraints={"x1": 1}).fit(X, y)
    assert bound.score(X, y) > small("grid").fit(X[["x0"]], y).score(X[["x0"]], y) - 0.02


def test_boosting_alone_finds_a_jump_and_a_category_among_copies_of_one_column():
    rng = torch.Generator().manual_seed(0)
    number, category = (torch.randint(n, (800,), generator=rng) for n in (40, 3))
    truth = 2.0 * (number > 25) + (category == 1)
    left_out = (torch.arange(800) % 4 == torch.arange(4)[:, None, None]).float()
    y = truth + 0.3 * torch.randn(800, generator=rng)
    features = [Feature(True, *torch.zeros(3, 41))] * 20 + [Feature(False, *torch.zeros(3, 4))]
    slots = torch.stack([number] * 20 + [category])
    booster = Booster(features, slots, Bags(SquaredError(), y, 1 - left_out, left_out))
    tables, scores = booster.fit(torch.zeros(4, 1, 21, 41), torch.zeros(4, 1, 800))
    assert_allclose(booster.scores(tables), scores, atol=1e-3)
    assert (scores.mean(0) - truth).square().mean().sqrt() < 0.1


def test_boosted_steps_do_not_spoil_a_noiseless_line():
    X = np.random.default_rng(0).integers(100, size=(600, 3))
    y = X @ [1.0, -2.0, 0.5]
    model = small("grid", "regression", interactions=0, min_count=1).fit(X[:500], y[:500])
    assert (model.predict(X[500:]) - y[500:]).std() < 0.005 * y.std()


def test_nearly_collinear_columns_come_close_to_least_squares():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(5000, 1)) + 0.02 * rng.normal(size=(5000, 6))
    y = X @ [5, -5, 3, -3, 1, 0] + rng.normal(0, 0.02, 5000)
    train, test = slice(4000), slice(4000, None)
    exact = LinearRegression().fit(X[train], y[train])
    ours = GridGAMRegressor(interactions=0, random_state=0).fit(X[train], y[train])
    errors = [np.std(model.predict(X[test]) - y[test]) for model in (ours, exact)]
    assert errors[0] < 1.4 * errors[1]


def test_a_monotone_model_is_calibrated_and_no_worse_than_monotone_xgboost():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.poisson(rng.gamma(0.3, 1.5, (24_000, 1)), (24_000, 3))).add_prefix("late")
    X["debt"] = rng.lognormal(size=24_000)
    odds = -3.5 + 2 * np.log1p(X.iloc[:, :3].sum(axis=1)) + 0.4 * np.log(X["debt"]) ** 2
    y, signs = odds + rng.logistic(size=24_000) > 0, dict.fromkeys(X, 1)
    ours = small("grid", "binary", monotone_constraints=signs).fit(X[:8000], y[:8000])
    peer = XGBClassifier(max_depth=3, n_estimators=60, monotone_constraints=signs, n_jobs=1)
    peer.fit(X[:8000], y[:8000])
    assert pairs_of(ours)
    assert ours.predict_proba(X[:8000])[:, 1].mean() == pytest.approx(y[:8000].mean(), rel=0.005)
    losses = [log_loss(y[8000:], model.predict_proba(X[8000:])) for model in (ours, peer)]
    assert losses[0] < losses[1]


def test_a_constrained_main_effect_is_near_the_isotonic_regression():
    rng = np.random.default_rng(0)
    x = rng.integers(12, size=6000)
    y = 0.3 * x + np.sin(x) + rng.normal(0, 0.1, 6000)
    model = small("grid", monotone_constraints={0: 1}).fit(x[:, None], y)
    assert_allclose(model.predict(x[:, None]), IsotonicRegression().fit_transform(x, y), atol=0.05)
