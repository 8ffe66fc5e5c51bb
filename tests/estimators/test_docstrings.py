"""`help()` describes every parameter of the estimators and networks, and the examples run."""

import doctest
from importlib import import_module
from inspect import getdoc, signature

import pytest

import gambench
from gambench.core.losses import Loss
from gambench.estimators.docstrings import entries, sections
from gambench.nn.nam import NAM
from gambench.nn.node import NODE, Architecture, NodeGAM

ESTIMATORS = [
    getattr(gambench, name)
    for name in gambench.__all__
    if name.endswith(("Classifier", "Regressor"))
]
METHODS = ["fit", "predict", "predict_proba", "decision_function", "pretrain", "to_additive"]
MODULES = [
    "core.losses",
    "estimators.additive",
    "estimators.base",
    "estimators.grid_gam",
    "estimators.mlp",
    "estimators.multitask",
    "estimators.nam",
    "estimators.node",
    "estimators.node_gam",
    "estimators.targets",
    "nn.nam",
    "nn.node",
]


def described(thing):
    """The names in the headings, such as `X_val, y_val : table`, that have a text under them."""
    found = entries(sections(getdoc(thing)).get("Parameters", "")).values()
    return {name for own in found if "\n" in own for name in own.split(" : ")[0].split(", ")}


@pytest.mark.parametrize("kind", [*ESTIMATORS, Architecture, NAM, NODE, NodeGAM])
def test_a_class_describes_just_its_parameters_and_has_an_example(kind):
    assert described(kind) == set(signature(kind).parameters)
    assert f"{kind.__name__}(" in sections(kind.__doc__)["Examples"]


@pytest.mark.parametrize("kind", [*ESTIMATORS, Loss])
def test_a_method_describes_its_parameters(kind):
    own = [name for name in vars(Loss) if name[0] != "_"] if kind is Loss else METHODS
    for method in filter(callable, (getattr(kind, name, None) for name in own)):
        assert described(method) == set(signature(method).parameters) - {"self"}, method


def test_a_shared_parameter_shows_each_classs_default_unless_the_class_has_its_own_words():
    node, nam, grid = (
        entries(sections(kind.__doc__)["Parameters"])["max_steps"]
        for kind in (gambench.NODERegressor, gambench.NAMRegressor, gambench.GridGAMRegressor)
    )
    assert node.replace("default=20000", "default=10000") == nam != node
    assert "default=60" in grid and "main effects" in grid


def test_a_familys_own_words_for_a_table_option_are_shown():
    described = entries(sections(gambench.FederatedNAMClassifier.__doc__)["Parameters"])
    assert "site" in described["min_count"]


def test_a_users_subclass_keeps_every_section_of_its_docstring():
    class Mine(gambench.GridGAMRegressor):
        """Mine.

        Warnings
        --------
        Careful.
        """

    assert sections(Mine.__doc__)["Warnings"] == "Careful."


@pytest.mark.parametrize("name", ["GridGAM", "NodeGAM", "NODE", "NAM", "MLP"])
def test_the_fitted_attributes_that_are_described_exist(name):
    kind = getattr(gambench, f"{name}Classifier")
    model = kind(max_steps=1).fit([[0.0], [1.0]] * 10, [0, 1] * 10)
    attributes = entries(sections(kind.__doc__)["Attributes"])
    assert all("\n" in entry for entry in attributes.values())
    assert {own for own in attributes if not hasattr(model, own)} == {"feature_names_in_"}


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_print_what_they_show(name):
    result = doctest.testmod(import_module(f"gambench.{name}"))
    assert result.attempted and not result.failed
