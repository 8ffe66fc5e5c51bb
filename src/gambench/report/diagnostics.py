"""Curves that describe test predictions: ROC, calibration and residuals."""

from collections.abc import Sequence
from zipfile import BadZipFile

import numpy as np

from gambench.benchmark.record import PREDICTIONS, Predictions, Record, Results
from gambench.errors import InputError

Points = tuple[np.ndarray, np.ndarray]

# Squares, since a ROC curve bends most near 0.
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 101) ** 2
_MOST_BINS = 10
_FEWEST_ROWS_IN_A_BIN = 20


def read_predictions(results: Results, record: Record) -> Predictions:
    try:
        predictions = results.predictions(record)
    except (BadZipFile, EOFError, ValueError) as error:
        path = results.folder(record) / PREDICTIONS
        raise InputError(f"{path} is damaged. Delete its folder and run again.") from error
    assert predictions is not None
    return predictions


def roc(folds: Sequence[Predictions]) -> Points:
    """The mean curve over folds; with more than two classes, also over each against the rest."""
    curves = []
    for fold in folds:
        n_classes = fold.predicted.shape[1]
        for label in range(n_classes) if n_classes > 2 else [1]:
            order = np.argsort(-fold.predicted[:, label])
            scores, positive = fold.predicted[order, label], fold.y[order] == label
            if positive.any() and not positive.all():
                last_of_ties = np.append(scores[1:] != scores[:-1], True)
                false, true = (
                    np.append(0, hit.cumsum()[last_of_ties]) for hit in (~positive, positive)
                )
                curves.append(np.interp(_FALSE_POSITIVE_RATES, false / false[-1], true / true[-1]))
    if not curves:
        return np.zeros(0), np.zeros(0)
    return np.append(0, _FALSE_POSITIVE_RATES), np.append(0, np.mean(curves, axis=0))


def calibration(folds: Sequence[Predictions]) -> Points:
    """Observed share against predicted probability: of class 1, or else of the likeliest class."""
    stated, happened = [], []
    for fold in folds:
        binary = fold.predicted.shape[1] == 2
        stated.append(fold.predicted[:, 1] if binary else fold.predicted.max(axis=1))
        happened.append(fold.y == (1 if binary else fold.predicted.argmax(axis=1)))
    return _binned_means(np.concatenate(stated), np.concatenate(happened))


def residual_means(folds: Sequence[Predictions]) -> Points:
    """Mean of observed minus predicted, against the prediction."""
    predicted = np.concatenate([fold.predicted for fold in folds])
    return _binned_means(predicted, np.concatenate([fold.y for fold in folds]) - predicted)


def error_shares(folds: Sequence[Predictions]) -> Points:
    """The share of rows whose absolute error is within each size, up to 98% of them."""
    shares = np.linspace(0, 0.98, 50)
    return np.quantile(np.concatenate([np.abs(f.y - f.predicted) for f in folds]), shares), shares


def _binned_means(x: np.ndarray, y: np.ndarray) -> Points:
    """Means within bins of `x` that hold equally many rows, as far as ties allow."""
    n_bins = int(np.clip(len(x) // _FEWEST_ROWS_IN_A_BIN, 2, _MOST_BINS))
    bins = np.quantile(x, np.arange(1, n_bins) / n_bins).searchsorted(x)
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    return np.bincount(bins, x) / sizes, np.bincount(bins, y) / sizes
