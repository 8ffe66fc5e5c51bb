"""Folds: which rows train, validate and test."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import model_selection

from gambench.data.dataset import Dataset
from gambench.errors import InputError

_VALIDATION_PARTS = 5


@dataclass(frozen=True)
class Fold:
    """Increasing row positions. Every row is in exactly one of the three."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @property
    def whole_train(self) -> np.ndarray:
        """The training fold before the validation rows are cut from it."""
        return np.union1d(self.train, self.validation)


def make_fold(dataset: Dataset, index: int) -> Fold:
    """Fold `index` of the data set's split; a fifth of the training fold validates."""
    n_folds, seed = dataset.split["folds"], dataset.split["seed"]
    rows = np.arange(len(dataset.y))
    labels = None if dataset.task == "regression" else dataset.y.to_numpy()
    try:
        if dataset.split["method"] == "nodegam":
            folds = model_selection.KFold(n_folds, shuffle=True, random_state=seed)
            rest, test = list(folds.split(rows))[index]
            train, validation = model_selection.train_test_split(
                rest,
                test_size=1 / _VALIDATION_PARTS,
                random_state=seed,
                stratify=None if labels is None else labels[rest],
            )
        else:
            rest, test = _cut(dataset, rows, n_folds, index)
            units = rest if dataset.groups is None else np.asarray(dataset.groups)[rest]
            n_parts = max(2, min(_VALIDATION_PARTS, len(pd.unique(units))))
            train, validation = _cut(dataset, rest, n_parts, 0)
    except ValueError as error:
        units = "rows" if dataset.groups is None else "groups"
        raise InputError(f"There are too few {units} for {n_folds} folds: {error}") from error
    return Fold(np.sort(train), np.sort(validation), np.sort(test))


def _cut(
    dataset: Dataset, rows: np.ndarray, n_parts: int, index: int
) -> tuple[np.ndarray, np.ndarray]:
    """The other rows and part `index`, with classes in proportion and each group on one side."""
    stratified, grouped = dataset.task != "regression", dataset.groups is not None
    splitter = {
        (False, False): model_selection.KFold,
        (False, True): model_selection.GroupKFold,
        (True, False): model_selection.StratifiedKFold,
        (True, True): model_selection.StratifiedGroupKFold,
    }[stratified, grouped](n_parts, shuffle=True, random_state=dataset.split["seed"])
    labels = pd.factorize(dataset.y)[0][rows]
    groups = pd.factorize(dataset.groups, use_na_sentinel=False)[0][rows] if grouped else None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        rest, part = list(splitter.split(rows, labels, groups))[index]
    if not len(part):
        raise ValueError("one fold would be empty.")
    return rows[rest], rows[part]
