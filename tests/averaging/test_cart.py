import numpy as np
from numpy.testing import assert_allclose

from gambench.estimators.baselines.cart import CARTClassifier, CARTRegressor


def test_tuning_gives_a_step_few_leaves_and_a_curve_many():
    rng = np.random.default_rng(0)
    X = rng.random((600, 2))
    step = CARTRegressor(random_state=0).fit(X, 3 * (X[:, 0] > 0.5) + rng.normal(size=600))
    curve = CARTRegressor(random_state=0).fit(X, np.sin(9 * X[:, 0]))
    assert step.model_.get_n_leaves() < 10
    assert curve.model_.get_n_leaves() > 50


def test_a_pure_leaf_leaves_room_for_the_other_classes():
    X, y = [["a"]] * 9 + [["b"]] * 9 + [["c"]], ["x"] * 9 + ["y"] * 9 + ["z"]
    model = CARTClassifier(min_count=1, random_state=0).fit(X, y)
    assert_allclose(model.predict_proba([["a"]]), np.array([[10, 1, 1]]) / 12)
