"""The losses against independent implementations, and a user's own loss in the grid GAM."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import GammaRegressor, PoissonRegressor
from torch.testing import assert_close

from gambench import GridGAMRegressor
from gambench.core import losses
from gambench.core.links import Identity, Link
from gambench.core.losses import BinaryLogLoss, Loss, MultinomialLogLoss, SquaredError
from gambench.errors import InputError


class Log(Link):
    name = "log"

    def inverse(self, scores):
        return np.exp(scores)


class Poisson(Loss):
    link = Log()

    def value(self, scores, y):
        return scores.exp() - y * scores

    def derivatives(self, scores, y):
        return scores.exp() - y, scores.exp()

    def best_constant(self, y, weight):
        return np.log([np.average(y, weights=weight)])

    def check_target(self, y):
        if (y < 0).any():
            raise InputError("A count cannot be negative.")


class Gamma(Poisson):
    def value(self, scores, y):
        return y / scores.exp() + scores

    def derivatives(self, scores, y):
        return 1 - y / scores.exp(), scores.new_ones(1, 1, 1)

    def dispersion(self, scores, y):
        return (y / scores.exp() - 1).square()


class LogCosh(Loss):
    link = Identity()

    def value(self, scores, y):
        return (scores - y).logaddexp(y - scores)

    def derivatives(self, scores, y):
        slope = (scores - y).tanh()
        return slope, 1 - slope.square()

    def best_constant(self, y, weight):
        return np.array([np.median(y)])


BUILT_IN = [SquaredError(), BinaryLogLoss(), MultinomialLogLoss(3)]


def scores_and_target(loss):
    rng = torch.Generator().manual_seed(0)
    scores = torch.randn(1, loss.n_outputs, 6, generator=rng, dtype=torch.float64)
    return scores, (torch.arange(6) % max(2, loss.n_outputs)).double()


@pytest.mark.parametrize("loss", BUILT_IN, ids=repr)
def test_derivatives_are_those_of_the_value(loss):
    scores, y = scores_and_target(loss)

    def total(scores):
        return loss.value(scores, y).sum()

    slope, curvature = loss.derivatives(scores, y)
    assert_close(slope, torch.func.grad(total)(scores))
    hessian = torch.autograd.functional.hessian(total, scores).view(scores.numel(), -1)
    assert_close(curvature.expand_as(scores).flatten(), hessian.diagonal())
    change = scores.flip(-1)
    along = loss.curvature_along(change, scores, curvature, torch.ones(6))
    assert_close(along.sum(), change.flatten() @ hessian @ change.flatten())


@pytest.mark.parametrize("loss", BUILT_IN, ids=repr)
def test_the_reported_error_is_scikit_learns(loss):
    scores, y = scores_and_target(loss)
    weight = torch.linspace(0.5, 1.5, 6, dtype=torch.float64)
    metric = metrics.mean_squared_error if loss.link == Identity() else metrics.log_loss
    expected = metric(y, loss.link.inverse(scores[0].T.squeeze().numpy()), sample_weight=weight)
    assert loss.mean_error(scores, y, weight).item() == pytest.approx(expected)


@pytest.mark.parametrize("loss", BUILT_IN, ids=repr)
def test_the_slope_vanishes_at_the_best_constant(loss):
    rng = np.random.default_rng(0)
    y = rng.binomial(max(1, loss.n_outputs - 1), 0.3, 5000)
    weight = rng.uniform(size=5000) + y
    scores = torch.tensor(loss.best_constant(y, weight))[None, :, None].expand(1, -1, 5000)
    slope = loss.derivatives(scores, torch.tensor(y).double())[0]
    assert_allclose(np.average(slope[0], axis=1, weights=weight), 0, atol=1e-3)


def log_linear(n_rows=4000):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n_rows, 3))
    return X, np.exp(X @ [1.0, -0.5, 0.0]), rng


@pytest.mark.parametrize("rate", [0.5, 5000])
def test_a_poisson_loss_comes_close_to_the_poisson_glm(rate):
    X, mean, rng = log_linear()
    y = rng.poisson(rate * mean)
    ours = GridGAMRegressor(loss=Poisson(), random_state=0).fit(X, y)
    glm = PoissonRegressor(alpha=0, solver="newton-cholesky").fit(X, y)
    assert np.abs(np.log(ours.predict(X) / glm.predict(X))).mean() < 0.04
    assert_allclose(ours.to_additive().predict(X), ours.predict(X))


def test_a_gamma_loss_on_large_amounts_comes_close_to_the_gamma_glm():
    X, mean, rng = log_linear(2000)
    y = rng.gamma(4, 1e9 * mean)
    ours = GridGAMRegressor(loss=Gamma(), random_state=0).fit(X, y)
    glm = GammaRegressor(alpha=0, solver="newton-cholesky").fit(X, y)
    assert np.abs(np.log(ours.predict(X) / glm.predict(X))).mean() < 0.04


def test_a_log_cosh_loss_finds_each_categorys_minimiser_in_any_units():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=6000)
    y = 1e6 + 1000 * (codes + rng.lognormal(size=6000))
    X, scale = pd.DataFrame({"ward": codes.astype(str)}), np.sqrt(np.mean((y - np.median(y)) ** 2))
    found = minimize(
        lambda own: np.log(np.cosh(own[codes] - (y - 1e6) / scale)).mean(), np.zeros(3)
    ).x
    model = GridGAMRegressor(loss=LogCosh(), random_state=0).fit(X, y)
    assert_allclose(model.predict(X), 1e6 + scale * found[codes], atol=40, rtol=0)
    assert y.mean() - model.predict(X).mean() > 200


def test_a_monotone_poisson_model_keeps_the_mean_count():
    X, mean, rng = log_linear(1000)
    y = rng.poisson(20 * mean)
    model = GridGAMRegressor(loss=Poisson(), monotone_constraints={0: 1}, random_state=0).fit(X, y)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=1e-3)
    assert (np.diff(model.predict(np.linspace([-1, 0, 0], [1, 0, 0]))) >= 0).all()


def test_only_squared_error_clips_a_far_target(recwarn):
    y = np.append(np.arange(199) % 3, 999)
    model = GridGAMRegressor(loss=Poisson()).fit(np.ones((200, 1)), y)
    assert not [warning for warning in recwarn if "far from" in str(warning.message)]
    assert model.predict([[1.0]]) == pytest.approx(y.mean())


def test_a_registered_name_and_an_instance_give_one_model(monkeypatch):
    monkeypatch.setitem(losses.REGRESSION_LOSSES, "poisson", Poisson)
    X, mean, rng = log_linear(200)
    y = rng.poisson(mean)
    named = GridGAMRegressor(loss="poisson", random_state=0).fit(X, y)
    given = clone(GridGAMRegressor(loss=Poisson(), random_state=0)).fit(X, y)
    assert_allclose(pickle.loads(pickle.dumps(given)).predict(X), named.predict(X))


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("squared", "loss must be 'squared_error'"),
        (Poisson, "an instance of a Loss"),
        (MultinomialLogLoss(3), "one score"),
        (Poisson(), "cannot be negative"),
    ],
)
def test_a_loss_that_does_not_suit_is_refused(loss, message):
    with pytest.raises(InputError, match=message):
        GridGAMRegressor(loss=loss).fit([[1], [2], [3]], [1, -1, 2])


def test_a_loss_that_is_not_finite_is_named():
    X = np.arange(50)[:, None] % 7
    with np.errstate(divide="ignore"), pytest.raises(FloatingPointError, match=r"Gamma\(\) is not"):
        GridGAMRegressor(loss=Gamma()).fit(X, np.zeros(50))


def test_losses_need_no_torch_and_the_grid_gam_none_of_the_papers_networks():
    code = (
        "import sys, gambench.core.losses; assert 'torch' not in sys.modules;"
        "from gambench import GridGAMRegressor;"
        "assert not {'gambench.nn.node', 'gambench.nn.training'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_regressor_refuses_the_loss_of_two_classes():
    with pytest.raises(InputError, match="Use a classifier"):
        GridGAMRegressor(loss=BinaryLogLoss()).fit([[0.0], [1.0]] * 10, [0.2, 0.7] * 10)
