import numpy as np
import pytest
import torch
from cohorts import QUICK, cohort
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, r2_score

from gambench import FederatedNAMClassifier, FederatedNAMRegressor
from gambench.core.losses import BinaryLogLoss
from gambench.errors import InputError
from gambench.federated import partition
from gambench.federated.agreement import agree
from gambench.federated.coordinator import average_parameters, in_process
from gambench.federated.messages import Declared, FederatedSettings
from gambench.federated.networks import build, load, parameters_of
from gambench.federated.rounds import run_rounds
from gambench.federated.site import Site, SiteRows
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule

METHODS = ["fedavg", "scaffold", "shapes"]
FIT = {"n_rounds": 20, "hidden_sizes": (16, 16), "random_state": 0, "n_jobs": 1}


def unvalidated_sites(X, y, sizes):
    table = SiteRows(X, y, np.ones(len(y)))
    parts = np.split(np.arange(len(y)), np.cumsum(sizes)[:-1])
    return {str(k): Site(table.take(p), False, table.take(p[:0])) for k, p in enumerate(parts)}


def recorded_rounds(sites, **changes):
    deliver, log = in_process(sites), []

    def exchange(verb, requests):
        log.append((requests, deliver(verb, requests)))
        return log[-1][1]

    agreement = agree(deliver, list(sites), Declared())
    plan = FederatedSettings(hidden_sizes=(8,), **changes)
    return agreement, plan, average_parameters(exchange, agreement, plan)[1], log


def pooled_network(agreement, plan):
    encoding = agreement.encoding
    return build(encoding, encoding.counts, plan, encoding.base_scores(agreement.target))


@pytest.mark.parametrize("network", ["nam", "mlp"])
@pytest.mark.parametrize("method", ["fedavg", "scaffold"])
def test_rounds_at_one_site_equal_one_run_of_the_training_loop(method, network):
    X, _, y = cohort(200)
    sites = unvalidated_sites(X, y, [200])
    changes = {"n_rounds": 3, "local_steps": 4, "method": method, "network": network}
    agreement, plan, outcome, _ = recorded_rounds(sites, **changes)

    pooled = pooled_network(agreement, plan)
    slots = torch.tensor(agreement.encoding.slots(X), dtype=torch.float32)
    batch = Batch(slots, torch.tensor(y, dtype=torch.float32), torch.ones(1, 200))
    schedule = TrainingSchedule(learning_rate=0.01, batch_size=200, max_steps=12, patience_steps=12)
    TrainingLoop(pooled, batch, BinaryLogLoss(), schedule).advance(12)
    federated = pooled_network(agreement, plan)
    load(federated, outcome.parameters)
    assert_allclose(federated(slots.T).detach(), pooled(slots.T).detach(), atol=2e-3)
    assert pooled(slots.T).std() > 0.05


def test_fedavg_weights_sites_by_their_rows():
    X, _, y = cohort(300)
    *_, outcome, _ = recorded_rounds(unvalidated_sites(X, y, [30, 90, 180]), n_rounds=2)
    own = np.array(list(outcome.by_site.values()))
    assert_allclose(outcome.parameters, [0.1, 0.3, 0.6] @ own, atol=1e-6)
    assert np.abs(outcome.parameters - own.mean(axis=0)).max() > 1e-3


def test_a_scaffold_correction_turns_a_sites_gradient_into_the_pooled_one():
    X, _, y = cohort(300)
    X, y = X.iloc[y.argsort()], np.sort(y)
    sites = unvalidated_sites(X, y, [100, 200])
    agreement, plan, _, log = recorded_rounds(sites, method="scaffold", n_rounds=2, local_steps=1)

    pooled = pooled_network(agreement, plan)
    scores = pooled(torch.tensor(agreement.encoding.slots(X).T))[:, 0]
    torch.nn.functional.binary_cross_entropy_with_logits(scores, torch.tensor(y).float()).backward()
    gradient = torch.cat([p.grad.flatten() for p in pooled.parameters()])
    for name in sites:
        own, correction = log[0][1][name]["control"], log[1][0][name]["correction"]
        assert np.abs(own - gradient.numpy()).max() > 0.1
        assert_allclose(own + correction, gradient, atol=1e-5)


def test_scaffold_keeps_one_class_sites_closer_together_than_fedavg():
    X, _, y = cohort(300)
    X, y = X.iloc[y.argsort()], np.sort(y)
    drift = {}
    for method in ("fedavg", "scaffold"):
        sites = unvalidated_sites(X, y, [(y == 0).sum(), y.sum()])
        agreement, plan, outcome, _ = recorded_rounds(sites, method=method, n_rounds=8)
        network, biases = pooled_network(agreement, plan), []
        for parameters in outcome.by_site.values():
            load(network, parameters)
            biases.append(network.bias.item())
        drift[method] = np.ptp(biases)
    assert drift["scaffold"] < drift["fedavg"] / 3


@pytest.mark.parametrize("method", METHODS)
def test_sites_of_different_ages_recover_the_true_shapes(method):
    (X, score, _), (new, truth, _) = cohort(1500), cohort(500, seed=1)
    y = 100 + 10 * (score + np.random.default_rng(0).normal(0, 0.5, len(X)))
    model = FederatedNAMRegressor(method=method, **FIT).fit(X, y, sites=X["age"] // 20)
    assert r2_score(100 + 10 * truth, model.predict(new)) > (0.8 if method == "shapes" else 0.95)
    assert_allclose(model.to_additive().contributions(X).mean(), 0, atol=1e-4)


@pytest.mark.parametrize("method", ["fedavg", "scaffold"])
def test_sites_of_one_class_each_give_calibrated_risks(method):
    (X, _, y), (new, truth, labels) = cohort(1500), cohort(2000, seed=1)
    model = FederatedNAMClassifier(method=method, **FIT).fit(X, y, sites=y)
    best = log_loss(labels, 1 / (1 + np.exp(-truth)))
    assert log_loss(labels, model.predict_proba(new)) < best + 0.04


def test_the_averaged_shape_is_the_plain_mean_of_the_sites_own():
    X, _, y = cohort(400)
    sites = np.where((y == 0) & (np.arange(400) < 60), "healthy", np.where(X["ward"] == "a", 1, 2))
    model = FederatedNAMClassifier(method="shapes", **FIT).fit(X, y, sites=sites)
    own = {name: m.contributions(X) for name, m in model.site_models_.items()}
    assert_allclose(model.to_additive().contributions(X), sum(own.values()) / 3, atol=1e-12)
    assert not own["healthy"].to_numpy().any()
    assert own["2"]["age"].std() > 0.1
    assert not own["2"]["ward"][X["ward"] == "a"].any()


def test_shape_averaging_refuses_sites_that_all_hold_one_class():
    X, _, y = cohort(100)
    with pytest.raises(InputError, match="one class only"):
        FederatedNAMClassifier(method="shapes", **QUICK).fit(X, y, sites=y)


def scripted(losses):
    """Each round adds 1 to the only parameter."""

    def exchange(verb, requests):
        request = requests["a"]
        state = {key: request[key] + 1 for key in ("parameters", "momentum", "mean_square")}
        loss = losses[int(request["parameters"][0])]
        return {"a": {"loss": loss, "validation_weight": 1.0, "weight": 1.0, **state}}

    return exchange


def test_the_round_of_lowest_validation_loss_is_kept():
    exchange = scripted([5.0, 3.0, 1.0, 2.0, 2.0, 0.0])
    outcome = run_rounds(exchange, ["a"], np.zeros(1), FederatedSettings(patience_rounds=2))
    assert (outcome.kept, outcome.parameters[0], outcome.losses) == (2, 2, [5, 3, 1, 2, 2])


def test_a_site_that_diverges_is_named():
    with pytest.raises(InputError, match="diverged at site 'a'"):
        run_rounds(scripted([1.0, np.nan]), ["a"], np.zeros(1), FederatedSettings())


def test_a_patient_seen_at_two_sites_is_held_out_at_both_or_at_neither():
    X, _, y = cohort(60)
    # Weights that are powers of two: their sum spells out which patients were held out.
    weight = 2.0 ** np.arange(30).repeat(2)
    table = SiteRows(X, y, weight, np.arange(30).repeat(2))
    first, second = np.arange(0, 60, 2), np.arange(59, 0, -2)
    sites = {"a": Site(table.take(first), False), "b": Site(table.take(second), False)}
    replies = recorded_rounds(sites, n_rounds=1)[-1][0][1]
    assert replies["a"]["validation_weight"] == replies["b"]["validation_weight"] > 0


def test_the_same_seed_builds_the_same_network():
    X, _, y = cohort(50)
    agreement = agree(in_process(unvalidated_sites(X, y, [50])), ["0"], Declared())
    one, same, other = (
        parameters_of(pooled_network(agreement, FederatedSettings(seed=seed))) for seed in (1, 1, 2)
    )
    assert (one == same).all() and (one != other).any()


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(200, 600), st.floats(0.1, 0.9), st.integers(2, 10))
def test_partitions_are_equal_in_size_and_skewed_as_stated(n_rows, share, n_sites):
    rng = np.random.default_rng(0)
    y, age = np.arange(n_rows) < share * n_rows, rng.integers(20, 80, n_rows)
    by_label, by_age = partition.by_label(y, n_sites, rng), partition.by_order(age, n_sites, rng)
    for sites in (by_label, by_age, partition.evenly(n_rows, n_sites, rng)):
        assert_allclose(np.bincount(sites), n_rows / n_sites, atol=2)
    rare = y if y.sum() < n_rows / 2 else ~y
    expected = rare.sum() * (2 * np.arange(n_sites) + 1) / n_sites**2
    assert_allclose(np.bincount(by_label, rare), expected, atol=1)
    assert all(age[by_age == k].max() <= age[by_age == k + 1].min() for k in range(n_sites - 1))
