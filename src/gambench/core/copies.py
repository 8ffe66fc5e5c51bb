"""Which rows are one case, and so must stay on one side of every split.

A join or resampling copies rows, and a copy rewards a model for learning its twin by heart. But
where columns have few values, separate cases agree too, and holding all of those out at once
would hide that combination from the model.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gambench.core.schema import Schema, as_frame
from gambench.core.schema.equal_rows import pair_codes, row_codes

# Real columns are not independent, and counts vary: rows agree more often than is expected of them.
_LEEWAY = 2.0
# An expected number of matches below which a match is taken for a copy.
_SELDOM = 0.25
# The share of the rows in one fold of five.
_MOST_JOINED = 0.2


def case_numbers(X: np.ndarray, y: np.ndarray, *, classes: bool = False) -> np.ndarray:
    """A number for each row's case, from 0 in order of first appearance.

    Rows with the same encoded inputs are one case, unless there is reason to think that those
    inputs recur: chance would repeat them, or their targets differ. They are then dealt into as
    many cases as that reason accounts for. With `classes`, a case also takes a row of each
    label, since in a table of counts those say nothing apart.
    """
    inputs = row_codes(X.T, len(X))
    size = np.bincount(inputs)
    if len(size) == len(y):
        return inputs
    targets = pd.factorize(y)[0]
    outcomes = pair_codes(inputs, targets)
    inputs_of_outcome = inputs[first_rows(outcomes)]
    agreeing = np.zeros_like(size)
    np.maximum.at(agreeing, inputs_of_outcome, np.bincount(outcomes))
    # Copies never disagree. The more of the repeated inputs do, the likelier that all just recur.
    disputed = size[agreeing < size].sum() / size[size > 1].sum()
    by_chance = _LEEWAY * _expected_matches(X, first_rows(inputs))
    recurrences = np.maximum(by_chance + size - agreeing, disputed * size)
    most = size // np.bincount(inputs_of_outcome) if classes else size
    n_cases = np.minimum(recurrences, most).clip(min=1).astype(np.intp)

    # Where the inputs do not settle the target, one too rare to be met twice is a copy.
    is_copy = size[inputs] * np.bincount(targets)[targets] < _SELDOM * disputed * len(y)
    pieces = pd.factorize(np.where(is_copy, -1 - outcomes, np.arange(len(y))))[0]
    # Shuffled, since a file may be sorted by its target.
    order = np.random.default_rng(0).permutation(pieces.max() + 1)
    owners = pd.Series(inputs[first_rows(pieces)][order])
    turns = np.empty_like(order)
    turns[order] = owners.groupby(owners).cumcount()
    return pair_codes(inputs, turns[pieces] % n_cases[inputs])


def cases_of_table(X: pd.DataFrame, y: np.ndarray, *, classes: bool) -> np.ndarray:
    """`case_numbers` of raw rows, as a model reads them: a copy may bear a new identifier."""
    frame = as_frame(X)
    schema = Schema.infer(frame, min_count=1, target=y)
    return case_numbers(schema.encode_training(frame), y, classes=classes)


def joined_by_copies(groups: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """Numbers from 0 for the groups, in which those that hold copies of one row are one.

    If that made one too large to hold out, the groups stay as they are.
    """
    if cases.max() + 1 == len(cases):
        return groups
    n_groups, originals = groups.max() + 1, groups[first_rows(cases)[cases]]
    links = coo_array((np.ones(len(groups)), (groups, originals)), (n_groups, n_groups))
    joined = connected_components(links, directed=False)[1][groups].astype(np.intp)
    return joined if np.bincount(joined).max() <= _MOST_JOINED * len(groups) else groups


def first_rows(numbers: np.ndarray) -> np.ndarray:
    """Where each of 0, 1, 2, ... first stands."""
    first = np.empty(numbers.max() + 1, dtype=np.intp)
    first[numbers[::-1]] = np.arange(len(numbers))[::-1]
    return first


def _expected_matches(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How many rows would equal each of `rows`, were the columns independent."""
    expected = np.full(len(rows), float(len(X)))
    for column in X.T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        expected *= np.bincount(codes)[codes[rows]] / len(X)
    return expected
