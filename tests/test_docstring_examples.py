"""The examples in the docstrings of the model, the data sets, the baselines and the core."""

import doctest
from importlib import import_module
from importlib.util import find_spec

import matplotlib.pyplot as plt
import pytest

MODULES = [
    "additive.model",
    "additive.tables",
    "averaging.models",
    "averaging.trees",
    "core.checkpoints",
    "core.links",
    "data.preparing",
    "data.splits",
    "errors",
    "estimators.baselines.cart",
    "estimators.baselines.ebm",
    "estimators.baselines.forest",
    "estimators.baselines.linear",
    "estimators.baselines.spline",
    "estimators.baselines.xgb",
    "estimators.truth",
    "federated.estimator",
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_print_what_they_show(name):
    if name.endswith("xgb") and not find_spec("xgboost"):
        pytest.skip("XGBoost is not installed")
    result = doctest.testmod(import_module(f"gambench.{name}"))
    plt.close("all")
    assert result.attempted and not result.failed
