"""Folds: which rows train, validate and test."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import model_selection

from gambench.core.copies import first_rows
from gambench.data.dataset import Dataset
from gambench.errors import InputError

_VALIDATION_PARTS = 5


@dataclass(frozen=True)
class Fold:
    """Increasing row positions. Every row is in exactly one of the three parts.

    Attributes
    ----------
    train : ndarray
        The rows to train on.
    validation : ndarray
        The rows that stop training and choose settings.
    test : ndarray
        The rows to score.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @property
    def whole_train(self) -> np.ndarray:
        """The training fold before the validation rows are cut from it."""
        return np.sort(np.concatenate([self.train, self.validation]))


def make_fold(dataset: Dataset, index: int) -> Fold:
    """One fold of a data set's split, as the benchmark cuts it.

    A fifth of the training fold validates, unless the data set came with validation rows.

    Parameters
    ----------
    dataset : Dataset
        From `load_dataset`.
    index : int
        The fold, from 0 to `dataset.split["folds"] - 1`.

    Returns
    -------
    Fold

    Examples
    --------
    >>> from gambench.data import load_dataset
    >>> from gambench.data.splits import make_fold
    >>> data = load_dataset("synthetic_binary")
    >>> fold = make_fold(data, 0)
    >>> X_test = data.X.iloc[fold.test]
    >>> len(X_test) / len(data.X)
    0.2
    """
    if dataset.split["method"] == "given":
        return _given(dataset)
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
            units = dataset.split_groups[rest]
            n_parts = max(2, min(_VALIDATION_PARTS, len(pd.unique(units))))
            train, validation = _cut(dataset, rest, n_parts, 0)
    except ValueError as error:
        units = "distinct rows" if dataset.groups is None else "groups"
        raise InputError(f"There are too few {units} for {n_folds} folds: {error}") from error
    return Fold(np.sort(train), np.sort(validation), np.sort(test))


def _given(dataset: Dataset) -> Fold:
    """The table ends with its test rows, and before them any validation rows that it came with."""
    n_rows = len(dataset.y)
    n_rest = max(0, n_rows - dataset.split["test_rows"])
    if "validation_rows" in dataset.split:
        validates = np.arange(n_rest) >= n_rest - dataset.split["validation_rows"]
    else:
        validates = _draw_validation(dataset, n_rest)
    fold = Fold(np.flatnonzero(~validates), np.flatnonzero(validates), np.arange(n_rest, n_rows))
    if not (len(fold.train) and len(fold.validation) and len(fold.test)):
        raise InputError(
            f"The given split of {n_rows:,} rows leaves {len(fold.train):,} to train, "
            f"{len(fold.validation):,} to validate and {len(fold.test):,} to test."
        )
    return fold


def _draw_validation(dataset: Dataset, n_rows: int) -> np.ndarray:
    """A mask of the first `n_rows`: a fifth of their groups, or else of each class.

    scikit-learn's splitters would sort and copy millions of row numbers, in every job.
    """
    # This generator's stream, unlike the newer one's, is the same in every release of NumPy.
    random = np.random.RandomState(dataset.split["seed"])

    def fifth(count: int) -> np.ndarray:
        mask = np.zeros(count, dtype=bool)
        mask[: round(count / _VALIDATION_PARTS)] = True
        random.shuffle(mask)
        return mask

    if dataset.groups is not None:
        codes, groups = pd.factorize(dataset.groups.iloc[:n_rows], use_na_sentinel=False)
        return fifth(len(groups))[codes]
    if dataset.task == "regression":
        return fifth(n_rows)
    validates, y = np.zeros(n_rows, dtype=bool), dataset.y.to_numpy()[:n_rows]
    for label in pd.unique(y):
        members = y == label
        validates[members] = fifth(int(members.sum()))
    return validates


def _cut(
    dataset: Dataset, rows: np.ndarray, n_parts: int, index: int
) -> tuple[np.ndarray, np.ndarray]:
    """The other rows and part `index`, with classes in proportion and no group or copies split."""
    stratified, grouped = dataset.task != "regression", dataset.groups is not None
    splitter = {
        (False, False): model_selection.KFold,
        (False, True): model_selection.GroupKFold,
        (True, False): model_selection.StratifiedKFold,
        (True, True): model_selection.StratifiedGroupKFold,
    }[stratified, grouped](n_parts, shuffle=True, random_state=dataset.split["seed"])
    labels = pd.factorize(dataset.y)[0][rows]
    groups = dataset.split_groups[rows] if grouped else None
    # Without groups, the first of a row's copies is dealt for all of them.
    units = np.arange(len(rows)) if grouped else pd.factorize(dataset.split_groups[rows])[0]
    first = first_rows(units)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        _, part = list(splitter.split(first, labels[first], groups))[index]
    if not len(part):
        raise ValueError("one fold would be empty.")
    in_part = np.isin(units, part)
    return rows[~in_part], rows[in_part]
