import numpy as np
import pytest
from numpy.testing import assert_array_equal
from small_models import SETTINGS

import gambench

_NETWORK = {"hidden_sizes": (8, 4), "learning_rate": 0.0625, "batch_size": 64}
CASES = {
    **SETTINGS,
    "grid": ("GridGAM", {"interactions": [(0, 1)], "n_trees": 4, "max_steps": 50}),
    "mlp": ("MLP", {**_NETWORK, "max_steps": 20, "dropout": 0.25}),
    "multitask": ("MultitaskNAM", {**_NETWORK, "max_steps": 20, "n_subnets": 2, "task_column": 2}),
    "federated": ("FederatedNAM", {**_NETWORK, "n_rounds": 2, "local_steps": 2, "n_sites": 2}),
    "trees": ("BayesianTrees", {"n_trees": 2, "n_runs": 2, "max_bins": 4, "split_prior": 0.5}),
}
RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(200, 2)), RNG.integers(2, size=200)])
Y = X[:, 0] * X[:, 1] + X[:, 0]


def as_numpy(value, whole):
    if isinstance(value, tuple | list):
        return np.array(value) if whole is np.int64 else [as_numpy(item, whole) for item in value]
    kinds = {bool: np.bool_, int: whole, float: np.float64, str: np.str_}
    return kinds.get(type(value), lambda same: same)(value)


def both(family, settings, whole):
    """An estimator with Python's numbers, and one with every parameter as NumPy's."""
    kind = getattr(gambench, f"{family}Regressor")
    usual = kind(**settings, random_state=0, n_jobs=1)
    return usual, kind(**{k: as_numpy(v, whole) for k, v in usual.get_params().items()})


@pytest.mark.parametrize("whole", [np.int64, np.uint16])
@pytest.mark.parametrize("name", CASES)
def test_numpy_scalars_give_the_same_model_and_stay_as_given(name, whole):
    usual, other = both(*CASES[name], whole)
    given = other.get_params()
    assert_array_equal(other.fit(X, Y).predict(X), usual.fit(X, Y).predict(X))
    assert all(value is given[key] for key, value in other.get_params().items())


def test_pretraining_takes_numpy_scalars():
    family, settings = SETTINGS["paper"]
    models = both(family, settings | {"interactions": 0}, np.int64)
    assert_array_equal(*(model.pretrain(X).fit(X, Y).predict(X) for model in models))
