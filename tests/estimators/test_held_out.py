"""Held-out rows are like new ones: through copies, groups, many categories, noise and weights."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from small_models import small

from gambench import BayesianTreesClassifier, FederatedNAMClassifier, ModelAverageClassifier
from gambench.core.folds import assign_folds, validation_mask
from gambench.core.rows import Rows
from gambench.errors import CopiesWarning, InputError, OutlierWarning
from gambench.estimators.baselines.ebm import EBMClassifier
from gambench.estimators.baselines.linear import LinearClassifier
from gambench.grid.conjugate_gradients import ConjugateGradients


def noise(rng, n_rows):
    return pd.DataFrame(rng.normal(size=(n_rows, 12))), rng.normal(size=n_rows), None


def many_categories(rng, n_rows):
    effects = np.random.default_rng(0).normal(0, 0.4, (4, 150))
    codes = rng.integers(150, size=(4, n_rows))
    y = np.take_along_axis(effects, codes, 1).sum(0) + rng.normal(size=n_rows)
    return pd.DataFrame(codes.T).astype("category"), y, None


def with_pairs(rng, n_rows):
    X = rng.uniform(-1, 1, (n_rows, 6))
    y = X[:, 0] + X[:, 1] + X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + rng.normal(size=n_rows)
    return pd.DataFrame(X), y, None


def copies(rng, n_rows):
    X, y, _ = with_pairs(rng, n_rows)
    drawn = rng.integers(n_rows, size=n_rows)
    return X.iloc[drawn], y[drawn], None


def patients(rng, n_rows):
    X, y, _ = with_pairs(rng, n_rows // 4)
    groups = np.arange(n_rows) // 4
    X = X.iloc[groups].assign(visit=rng.normal(size=n_rows))
    return X, y[groups] + rng.normal(0, 0.3, n_rows), groups


@pytest.mark.parametrize("table", [noise, many_categories, with_pairs, copies, patients])
@pytest.mark.parametrize("interactions", ["auto", 6])
def test_the_held_out_error_is_that_on_new_rows(table, interactions):
    rng, ratios = np.random.default_rng(1), []
    for _ in range(2):
        X, y, groups = table(rng, 4000)
        model = small("grid", interactions=interactions).fit(X, y, groups=groups)
        X, y, _ = table(rng, 20_000)
        ratios.append(model.held_out_error_ / np.mean((model.predict(X) - y) ** 2))
    # A bag has seen fewer rows than the whole model, so it may do a little worse.
    assert 0.95 < np.mean(ratios) < 1.08


def test_a_bag_is_the_same_whatever_the_rows_that_judge_it_say(monkeypatch):
    X, y, _ = with_pairs(np.random.default_rng(0), 3200)
    X["site"] = pd.Categorical(np.arange(3200) % 100)
    y, seen, round_ = y + 2 * X[0] * X[1] > 0, [], ConjugateGradients.round

    def watched(optimiser, n_steps):
        round_(optimiser, n_steps)
        seen.append((len(optimiser.term_sets), optimiser.scores[0].clone()))

    monkeypatch.setattr(ConjugateGradients, "round", watched)
    monkeypatch.setattr("gambench.grid.bags.assign_folds", lambda *_: np.arange(3200) % 8)
    # With two rounds a stage, and no early stop between them, only the bags' own work is left.
    monkeypatch.setattr("gambench.grid.bags.Bags.error", lambda *_: torch.tensor(-len(seen)))
    for target in (y, y ^ (np.arange(3200) % 8 == 0)):
        small("grid", "binary", max_steps=10).fit(X, target)
    first, second = ([s for n, s in seen if n == 2], [n for n, _ in seen])
    restart = second.index(1, second.index(2))
    assert_allclose(first[1], seen[restart + 3][1], atol=2e-3)


def test_pairs_do_no_harm_among_many_categories():
    rng = np.random.default_rng(2)
    (X, y, _), (new, fresh, _) = many_categories(rng, 5000), many_categories(rng, 10_000)
    plain, auto = (
        roc_auc_score(fresh > 0, model.fit(X, y > 0).decision_function(new))
        for model in (small("grid", "binary", interactions=pairs) for pairs in (0, "auto"))
    )
    assert auto > plain - 0.002


def test_columns_of_noise_stay_out_of_a_table_full_of_pairs():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 12))).add_prefix("x")
    real = X.iloc[:, :7].to_numpy()
    y = real.sum(1) + ((real @ rng.normal(0, 0.05, (7, 7))) * real).sum(1) + rng.normal(size=4000)
    terms = small("grid").fit(X, y).to_additive().terms
    pairs = [term.columns for term in terms if len(term.axes) == 2]
    assert len(pairs) > 7 and max(map(max, pairs)) < 7


def weak_signal(rng, n_rows):
    X = rng.normal(size=(n_rows, 8))
    return X, (X[:, 0] + 0.5 * X[:, 1] + rng.logistic(size=n_rows) > 2).astype(int)


@pytest.mark.parametrize("share", [0.05, 0.24, 0.26, 0.7])
def test_copies_cost_nothing_at_any_share(share):
    rng = np.random.default_rng(0)
    (X, y), (new, fresh) = weak_signal(rng, 1500), weak_signal(rng, 10_000)
    rows = np.append(np.arange(1500), rng.integers(1500, size=int(1500 * share / (1 - share))))
    plain, copied = (
        log_loss(fresh, small("grid", "binary").fit(X[own], y[own]).predict_proba(new))
        for own in (slice(None), rows)
    )
    assert copied < 1.015 * plain


@pytest.mark.parametrize(
    "model", [small("grid", "binary"), BayesianTreesClassifier(random_state=0, n_trees=8)]
)
def test_a_class_given_four_times_over_is_a_class_of_four_times_the_weight(model):
    X, y = weak_signal(np.random.default_rng(0), 600)
    rows = np.arange(600).repeat(1 + 3 * y)
    copied = model.fit(X[rows], y[rows]).predict_proba(X)
    assert_allclose(copied, model.fit(X, y, 1 + 3 * y).predict_proba(X), atol=1e-3)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 600), st.sampled_from(["regression", "binary"]))
def test_no_split_parts_a_row_from_its_copies(seed, n_copies, task):
    rng = np.random.default_rng(seed)
    X, y = weak_signal(rng, 100)
    X[rng.random(X.shape) < 0.1] = np.nan
    y = rng.normal(size=100) if task == "regression" else y
    source = rng.permutation(np.append(np.arange(100), rng.integers(100, size=n_copies)))
    rows = Rows(X[source], y[source], np.ones(len(source)))
    for sides in (assign_folds(rows, len(rows), rng), validation_mask(rows, 0.2, rng)):
        assert pd.Series(sides).groupby(source).nunique().max() == 1


def test_ebms_bags_keep_copies_together():
    X, y = weak_signal(np.random.default_rng(0), 100)
    model = EBMClassifier(outer_bags=3, interactions=0, max_rounds=5, n_jobs=1).fit(X, y)
    rows = Rows(np.tile(X, (2, 1)), np.tile(y, 2), np.ones(200))
    bags = model._bags(rows, None, np.random.default_rng(0))
    assert (bags[:100] == bags[100:]).all() and (bags == -1).any()


def test_rows_that_agree_by_chance_are_separate_cases():
    X = np.random.default_rng(0).integers(2, size=(400, 2))
    model = small("grid", "binary").fit(X, X[:, 0] ^ X[:, 1])
    assert log_loss(X[:, 0] ^ X[:, 1], model.predict_proba(X)) < 0.05


def test_a_table_of_counts_gives_its_rates_at_any_scale_of_the_weights():
    rng = np.random.default_rng(0)
    cells = pd.MultiIndex.from_product([list("abcde"), list("wxyz")]).to_frame(index=False)
    rates = 1 / (1 + np.exp(np.add.outer(np.linspace(-2, 2, 5), np.linspace(-1, 1, 4)).ravel()))
    cases = rng.binomial(400, rates)
    X, y, counts = pd.concat([cells] * 2), np.repeat([0, 1], 20), np.append(400 - cases, cases)
    oracle = LogisticRegression(C=1e6).fit(pd.get_dummies(X), y, counts)
    rates = oracle.predict_proba(pd.get_dummies(cells))[:, 1]
    twice = np.append(np.arange(40), 39)
    for rows, scale in [(slice(None), 1), (slice(None), 1.37), (slice(None), 1e-4), (twice, 1)]:
        model = small("grid", "binary").fit(X.iloc[rows], y[rows], scale * counts[rows])
        assert_allclose(model.predict_proba(cells)[:, 1], rates, atol=0.025)


def test_a_slight_change_of_the_weights_changes_the_model_slightly():
    X, y, _ = with_pairs(rng := np.random.default_rng(0), 1500)
    even = small("grid").fit(X, y).predict(X)
    assert_allclose(
        small("grid").fit(X, y, 1 + 1e-4 * rng.random(1500)).predict(X), even, atol=0.02
    )


@pytest.mark.parametrize("name", ["grid", "nam"])
def test_one_wild_target_is_named_and_hurts_less_than_it_hurts_a_line(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 4)), index=np.arange(4000) + 100)
    y = 50 + X[0] + rng.normal(0, 0.5, 4000)
    spoilt = y[:2000].where(y.index[:2000] != 107, 999)
    with pytest.warns(OutlierWarning, match="999 in row 107"):
        model = small(name).fit(X[:2000], spoilt)
    line = LinearRegression().fit(X[:2000], spoilt)
    ours, theirs = (np.mean((m.predict(X[2000:]) - y[2000:]) ** 2) for m in (model, line))
    assert ours < theirs


def test_five_rows_with_a_great_effect_are_no_outliers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": ["rare"] * 5 + ["usual"] * 995, "x": rng.normal(size=1000)})
    y = 500.0 * (X["kind"] == "rare") + rng.normal(size=1000)
    assert small("grid").fit(X, y).predict(X[:1]) == pytest.approx(500, rel=0.02)


@pytest.mark.parametrize(
    "model",
    [
        small("nam", "binary", max_steps=300),
        FederatedNAMClassifier(random_state=0, n_jobs=1),
        ModelAverageClassifier([small("grid", "binary"), LinearClassifier()], cv=2, n_jobs=1),
    ],
)
def test_counted_weights_are_that_many_cases(model):
    X, y = pd.DataFrame({"ward": list("abab")}), [0, 0, 1, 1]
    model.set_params(weight_meaning="counts").fit(X, y, [900, 300, 100, 700])
    assert_allclose(model.predict_proba(X[:2])[:, 1], [0.1, 0.7], atol=0.06)


def test_a_table_of_counts_that_ratios_cannot_explain_asks_what_its_weights_mean():
    X, y = pd.DataFrame({"ward": list("abab")}), [0, 0, 1, 1]
    with pytest.raises(InputError, match="weight_meaning='counts'"):
        small("grid", "binary").fit(X, y, [900, 300, 100, 700])
    with pytest.raises(InputError, match="cannot be counts"):
        small("grid", "binary", weight_meaning="counts").fit(X, y, [0.45, 0.15, 0.05, 0.35])


def test_a_lookup_table_is_learnt():
    rng = np.random.default_rng(0)
    a, b = rng.integers(12, size=(2, 1200))
    X, y = pd.DataFrame({"a": a, "b": b}).astype("category"), rng.normal(size=(12, 12))[a, b]
    assert small("grid").fit(X, y).score(X, y) > 0.98


def test_copies_under_new_group_labels_do_not_judge_their_twins():
    rng = np.random.default_rng(0)
    (X, y), (new, fresh) = weak_signal(rng, 800), weak_signal(rng, 10_000)
    model = small("grid", "binary").fit(np.tile(X, (3, 1)), np.tile(y, 3), groups=np.arange(2400))
    assert model.held_out_error_ == pytest.approx(log_loss(fresh, model.predict_proba(new)), 0.1)


@pytest.mark.parametrize("validation_size", [0, 0.15, 50])
def test_ebm_takes_a_class_that_is_one_row_and_its_copies(validation_size):
    X = np.random.default_rng(0).normal(size=(200, 2))[[*range(200), 0, 0, 0, 0]]
    model = EBMClassifier(interactions=0, max_rounds=20, validation_size=validation_size, n_jobs=1)
    assert np.isfinite(model.fit(X, X[:, 0] == X[0, 0]).predict_proba(X)).all()


def test_a_long_tail_does_not_blur_the_effects_of_ordinary_rows():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(0, 2, 2500), rng.normal(size=2500)])
    truth = 2 * X[:, 0] + X[:, 1]
    model = small("grid", interactions=0).fit(X[:500], truth[:500] + rng.normal(size=500))
    assert np.median(np.abs(model.predict(X[500:]) - truth[500:])) < 0.4


def test_a_few_rows_sold_many_times_are_learnt_once_the_user_says_so():
    rng = np.random.default_rng(0)
    sold = rng.integers(30, size=1500)
    X, y = rng.normal(size=(30, 3))[sold], rng.normal(size=30)[sold]
    with pytest.warns(CopiesWarning, match="taken for 30"):
        small("grid").fit(X, y)
    assert small("grid", weight_meaning="counts").fit(X, y).score(X, y) > 0.99


@pytest.mark.filterwarnings("ignore::gambench.errors.OutlierWarning")
def test_a_wild_target_that_a_rare_flag_explains_is_learnt():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(500) < 4, rng.normal(size=500)])
    y = 1000 * X[:, 0] + X[:, 1] + rng.normal(size=500)
    assert np.std(small("grid").fit(X, y).predict(X) - y) < 2
