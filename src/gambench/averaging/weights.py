"""How much each model counts, judged by its predictions for rows that it did not train on."""

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import softmax

from gambench.estimators.settings import check_settings, one_of

METHOD_RULE = {"method": one_of("stacking", "likelihood")}
# A forest can give the true class no vote at all, and one such row should not rule it out.
_LEAST_PROBABILITY = 1e-6


def model_weights(
    predicted: np.ndarray, y: np.ndarray, method: str, weight: np.ndarray | None = None
) -> np.ndarray:
    """One weight for each model, at least 0 and summing to 1.

    `predicted` is `(n_models, n_rows)` values, or `(n_models, n_rows, n_classes)` probabilities
    with `y` as class positions. "likelihood" gives the posterior probability that each model is
    the true one. "stacking" gives the mixture of least log-loss or squared error.
    """
    check_settings({"method": method}, METHOD_RULE)
    weight = np.ones(len(y)) if weight is None else weight / weight.max()
    share = weight / weight.sum()
    if predicted.ndim == 3:
        of_truth = predicted[:, np.arange(len(y)), y].astype(np.float64).clip(_LEAST_PROBABILITY)
        if method == "stacking":
            return _least_log_loss(of_truth, share)
        return softmax(len(y) * (np.log(of_truth) @ share))
    errors = (predicted - y.astype(np.float64)) * np.sqrt(share)
    errors /= np.abs(errors).max() or 1.0
    if method == "stacking":
        return _least_squares(errors)
    # Normal errors, each model with the variance that suits it best.
    return softmax(-len(y) / 2 * np.log(np.square(errors).sum(axis=1).clip(1e-300)))


def _least_log_loss(of_truth: np.ndarray, share: np.ndarray) -> np.ndarray:
    # With the weights' sum as a penalty, the best weights sum to 1 without being told to.
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixed = weights @ of_truth + 1e-12
        return weights.sum() - share @ np.log(mixed), 1 - of_truth @ (share / mixed)

    n_models = len(of_truth)
    weights = minimize(
        loss,
        np.full(n_models, 1 / n_models),
        jac=True,
        bounds=[(0, None)] * n_models,
        options={"ftol": 1e-15, "gtol": 1e-9},
    ).x
    return weights / weights.sum()


def _least_squares(errors: np.ndarray) -> np.ndarray:
    # The error scales with the weights, so a row that draws their sum to 1 sets only that scale.
    unit = np.linalg.norm(errors, axis=1).min() or 1.0
    design = np.vstack([errors.T / unit, np.ones(len(errors))])
    weights = nnls(design, np.append(np.zeros(errors.shape[1]), 1))[0]
    return weights / weights.sum()
