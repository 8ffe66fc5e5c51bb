import numpy as np
import pytest
from small_models import ADDITIVE, small

from gambench.estimators.baselines.ebm import EBMRegressor
from gambench.estimators.baselines.linear import LinearRegressor

X = np.random.default_rng(0).lognormal(11, 0.5, (60, 1))
Y = np.log(X[:, 0])


def bins(name, weight=None, **options):
    if name in ADDITIVE:
        model = small(name, **options)
    elif name == "ebm":
        model = EBMRegressor(outer_bags=1, max_rounds=5, n_jobs=1, **options)
    else:
        model = LinearRegressor(**options)
    return model.fit(X, Y, weight).to_additive().terms[0].counts[:-1]


@pytest.mark.parametrize("name", [*ADDITIVE, "ebm", "linear"])
def test_min_count_and_counted_weights_decide_the_size_of_a_bin(name):
    assert bins(name).min() >= 5
    assert bins(name, min_count=12).min() >= 12
    assert len(bins(name, np.full(60, 9), weight_meaning="counts")) == 60
    assert len(bins(name, np.full(60, 9))) <= 12
