"""Interpretable additive models, and a benchmark that compares them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gambench.additive import AdditiveModel
    from gambench.averaging.models import ModelAverageClassifier, ModelAverageRegressor
    from gambench.averaging.trees import BayesianTreesClassifier, BayesianTreesRegressor
    from gambench.core.checkpoints import checkpoints
    from gambench.estimators.grid_gam import GridGAMClassifier, GridGAMRegressor
    from gambench.estimators.mlp import MLPClassifier, MLPRegressor
    from gambench.estimators.multitask import MultitaskNAMClassifier, MultitaskNAMRegressor
    from gambench.estimators.nam import NAMClassifier, NAMRegressor
    from gambench.estimators.node import NODEClassifier, NODERegressor
    from gambench.estimators.node_gam import NodeGAMClassifier, NodeGAMRegressor
    from gambench.federated.estimator import FederatedNAMClassifier, FederatedNAMRegressor

__all__ = [
    "AdditiveModel",
    "BayesianTreesClassifier",
    "BayesianTreesRegressor",
    "FederatedNAMClassifier",
    "FederatedNAMRegressor",
    "GridGAMClassifier",
    "GridGAMRegressor",
    "MLPClassifier",
    "MLPRegressor",
    "ModelAverageClassifier",
    "ModelAverageRegressor",
    "MultitaskNAMClassifier",
    "MultitaskNAMRegressor",
    "NAMClassifier",
    "NAMRegressor",
    "NODEClassifier",
    "NODERegressor",
    "NodeGAMClassifier",
    "NodeGAMRegressor",
    "checkpoints",
]

# Names load on first use: torch takes seconds to import, and a saved model does not need it.
_MODULES = {
    "AdditiveModel": "additive",
    "BayesianTrees": "averaging.trees",
    "FederatedNAM": "federated.estimator",
    "GridGAM": "estimators.grid_gam",
    "MLP": "estimators.mlp",
    "ModelAverage": "averaging.models",
    "MultitaskNAM": "estimators.multitask",
    "NAM": "estimators.nam",
    "NODE": "estimators.node",
    "NodeGAM": "estimators.node_gam",
    "checkpoints": "core.checkpoints",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'gambench' has no attribute {name!r}")
    family = name.removesuffix("Classifier").removesuffix("Regressor")
    return getattr(import_module(f"gambench.{_MODULES[family]}"), name)


def __dir__() -> list[str]:
    return __all__
