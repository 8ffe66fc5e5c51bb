"""The errors and warnings about what the user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data or settings. Commands print its message alone, without a traceback.

    Examples
    --------
    >>> from gambench.data import load_dataset
    >>> load_dataset("vine")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    gambench.errors.InputError: There is no data set named 'vine'. Did you mean 'wine'? ...
    """


class UnreadableTypeError(InputError, TypeError):
    """A column of lists or the like. scikit-learn expects a TypeError for it."""


class ColumnWarning(UserWarning):
    """Something that the user should know about a column. Commands print these in their own way.

    Examples
    --------
    One filter silences all of its kinds:

    >>> import warnings
    >>> from gambench.additive.example import model
    >>> from gambench.errors import ColumnWarning
    >>> with warnings.catch_warnings(action="ignore", category=ColumnWarning):
    ...     scores = model.decision_function([[50, "sometimes"]] * 10)
    """


class IdentifierWarning(ColumnWarning):
    """A column was left out because it seems only to name the rows. `keep_columns` keeps it.

    Over nine in ten of its rows have a new category, or a new whole number where those are sorted
    or repeat far less than chance would have them. Or over 120 whole numbers count up, a few rows
    each. Copies of a row count once, and 20 distinct values are needed.
    """


class RareCategoryWarning(ColumnWarning):
    """Most of a column's rows, or the whole column, lost their categories to `min_count`.

    Rare categories become `(other)`. If together they still have under `min_count` rows, they train
    as the commonest category, and have no effect at prediction.
    """


class OutlierWarning(ColumnWarning):
    """A few targets lie far from all the others, as a 999 for "unknown" would.

    By default, far is past the fifth most extreme target by four times its distance from the
    median. Unless their inputs are far out too, the grid GAM and the networks cut them back, and
    spread the excess over all rows so that the mean stays. The baselines take them as they are.
    """


class DriftWarning(ColumnWarning):
    """Much of a column is unseen, missing or far out of range, compared with training.

    Much is five rows or more, and a fifth of those expected to be free of the fault, plus three
    standard errors. A large table is judged on a few thousand evenly spaced rows. Far is beyond the
    middle 98% of the training values by their width or, if positive, under a quarter of their lower
    end.
    """


class CopiesWarning(UserWarning):
    """A table is read as a few rows and their many copies. See `weight_meaning`.

    A price list of 40 products, each sold 100 times, is read as 40 cases, unless its weights are
    declared counts. Rows that differ in any column that the model reads are no copies.
    """


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, led by a space, that offers the closest known name; empty if none is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[matches[0]]!r}?" if matches else ""
