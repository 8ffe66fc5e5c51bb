"""The additive model that every estimator exports: its tables, and all that is done with them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from gambench.additive import storage
from gambench.additive.sql import query
from gambench.additive.tables import AdditiveTables, TermKey
from gambench.additive.term import Term
from gambench.additive.term_frame import aligned
from gambench.errors import InputError

# Predicting does not need Matplotlib, so each plot imports it when it is called.
if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class AdditiveModel(AdditiveTables):
    """An intercept, a link and one table per term: to predict, explain, edit, plot and export.

    Get one from an estimator's `to_additive()`, or from `AdditiveModel.load`. Loading and
    predicting need neither torch nor scikit-learn. A row's score is the intercept plus one lookup
    per term, and the link turns it into a prediction. A model never changes: edits return a new
    one.

    Parameters
    ----------
    schema : Schema
        The columns, and how each is read.
    link : Link
        `Identity` for a quantity, `Logit` for two classes, `Softmax` for more, or your own.
    classes : ndarray or None
        The labels, or None for a quantity.
    intercept : float, or ndarray of shape (n_classes,) for more than two classes
        The score of a row whose effects are all 0.
    terms : sequence of Term
        The tables of the main effects and the pairs.
    max_error : float, default=0
        Where the tables only approximate an estimator, the largest difference in score on its
        training rows, rounded up to one digit.

    Attributes
    ----------
    term_names : tuple of str
        A distinct name for each term: its column, or `"a & b"` for a pair.
    n_outputs : int
        The number of scores of a row: one, or one a class where there are more than two.

    Examples
    --------
    >>> import pandas as pd
    >>> from gambench import GridGAMRegressor
    >>> X = pd.DataFrame({"dose": [0, 1] * 50})
    >>> model = GridGAMRegressor(random_state=0).fit(X, 10 + 4 * X["dose"]).to_additive()
    >>> model
    AdditiveModel(identity link, 1 main effects, 0 pairs)
    >>> model.predict(X[:2]).round()
    array([10., 14.])
    """

    def with_scores(self, key: TermKey, scores: Any) -> Self:
        """A new model in which one term has other scores. Nothing is refitted or re-centred.

        Parameters
        ----------
        key : str or tuple of str
            The term, as for `table`. It loses its band.
        scores : Series, DataFrame or array-like
            A Series or a frame goes by the labels of `table(key)`, and anything else by its order.
            With more than two classes, give a column for each.

        Returns
        -------
        AdditiveModel

        Examples
        --------
        >>> from gambench.additive.example import model, patients
        >>> capped = model.with_scores("age", model.table("age")["score"].clip(upper=0.5))
        >>> capped.contributions(patients)["age"].tolist()
        [-1.0, 0.0, 0.5]
        """
        index = self.term_index(key)
        term = self.terms[index]
        if isinstance(scores, pd.Series | pd.DataFrame):
            scores = aligned(scores, self.table(key), self.n_outputs)
        values = np.array(scores, dtype=np.float64)
        flat = (term.counts.size, self.n_outputs)
        shapes = [flat, term.scores.shape] + [flat[:1], term.counts.shape] * (self.n_outputs == 1)
        if values.shape not in shapes or not np.isfinite(values).all():
            raise InputError(
                f"Term {key!r} takes finite scores of shape {flat[: 1 + (self.n_outputs > 1)]}, "
                f"in the order of table({key!r}); these have shape {values.shape}."
            )
        edited = Term(term.axes, values.reshape(term.scores.shape), term.counts)
        return replace(self, terms=[*self.terms[:index], edited, *self.terms[index + 1 :]])

    def without(self, *keys: TermKey) -> Self:
        """A new model that lacks these terms. The others, and the intercept, stay as they are.

        Parameters
        ----------
        *keys : str or tuple of str
            A column's name removes every term that reads it, `("age",)` only its main effect, and
            `("age", "sex")` one pair. The model still expects the column in its input.

        Returns
        -------
        AdditiveModel

        Examples
        --------
        >>> from gambench.additive.example import model
        >>> model.without("smoker").term_names
        ('age',)
        """
        dropped: set[int] = set()
        for key in keys:
            reading = {
                index
                for index, term in enumerate(self.terms)
                if any(self.schema.columns[column].name == key for column in term.columns)
            }
            dropped |= reading or {self.term_index(key)}
        return replace(self, terms=[t for i, t in enumerate(self.terms) if i not in dropped])

    def plot(
        self, terms: Sequence[TermKey] | str | None = None, *, label: Any = None, most: int = 24
    ) -> "Figure":
        """Draw each main effect over the density of its training rows, and each pair as a heat map.

        A band is the score ± 2 `spread`. A heat map is grey where no training row is near.

        Parameters
        ----------
        terms : str or sequence of terms, optional
            The terms to draw, named as for `table`. By default, the most important.
        label : optional
            With more than two classes, the one to show. By default a shape shows the first ten,
            and a heat map the class that its pair affects most.
        most : int, default=24
            How many to draw if `terms` is not given.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from gambench.additive.example import model
        >>> model.plot("age").axes[0].get_title()
        'age'
        """
        from gambench.additive.plots.figures import plot_terms

        return plot_terms(self, [terms] if isinstance(terms, str) else terms, label, most)

    def plot_importances(
        self, *, label: Any = None, most: int = 24, ax: "Axes | None" = None
    ) -> "Figure":
        """Draw a bar for each of `importances`.

        Parameters
        ----------
        label : optional
            With more than two classes, the one to show. By default, the mean over all.
        most : int, default=24
            The most terms to show.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from gambench.additive.example import model
        >>> model.plot_importances().axes[0].get_xlabel()
        'Mean absolute effect on the log-odds of ill'
        """
        from gambench.additive.plots.figures import plot_importances

        return plot_importances(self, label, most, ax)

    def plot_waterfall(
        self, X: Any, row: int = 0, *, label: Any = None, most: int = 12, ax: "Axes | None" = None
    ) -> "Figure":
        """Draw how the terms lead from the intercept to one row's score.

        Parameters
        ----------
        X : frame, array or list of rows
            As for `decision_function`.
        row : int, default=0
            The row's position in `X`.
        label : optional
            With more than two classes, the one to show. By default, the predicted class.
        most : int, default=12
            The most terms to show singly. The rest share one bar.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from gambench.additive.example import model, patients
        >>> model.plot_waterfall(patients, row=2).axes[0].get_title()
        'Probability of ill: 0.679'
        """
        from gambench.additive.plots.figures import plot_waterfall

        return plot_waterfall(self, X, row, label, most, ax)

    def to_sql(self, table: str | Sequence[str], keep: Sequence[str] | str = ()) -> str:
        """One SELECT, for SQLite and DuckDB, that gives each row its `decision_function`.

        The score is before the link, whichever that is: with two classes the probability is
        `1 / (1 + exp(-score))`. It is NULL where the query cannot read one of the row's cells.

        Parameters
        ----------
        table : str or sequence of str
            The table's name, or its parts such as `("main", "patients")`.
        keep : str or sequence of str, optional
            Columns to copy to the result, such as an id.

        Returns
        -------
        str
            A query of the `keep` columns and `score`, or with more than two classes a
            `score_<label>` for each.

        Examples
        --------
        >>> from gambench.additive.example import model, patients
        >>> import sqlite3
        >>> database = sqlite3.connect(":memory:")
        >>> _ = patients.to_sql("patients", database)
        >>> database.execute(model.to_sql("patients", keep="age")).fetchall()
        [(35, -2.25), (52, -0.25), (70, 0.75)]
        >>> database.close()
        """
        return query.to_sql(self, table, [keep] if isinstance(keep, str) else keep)

    def to_drift_sql(self, table: str | Sequence[str]) -> str:
        """A SELECT of the columns that Python would warn of, and of those with unreadable values.

        Parameters
        ----------
        table : str or sequence of str
            As for `to_sql`.

        Returns
        -------
        str
            A query with a row for each fault, and none if all is well: the column's `name`, the
            `fault`, its `n_rows`, their `share`, and the `usual` share.

        Examples
        --------
        >>> from gambench.additive.example import model, patients
        >>> import sqlite3
        >>> database = sqlite3.connect(":memory:")
        >>> _ = patients.assign(age="old").to_sql("patients", database)
        >>> database.execute(model.to_drift_sql("patients")).fetchall()
        [('age', 'unreadable', 3, 1.0, 0)]
        >>> database.close()
        """
        return query.to_drift_sql(self, table)

    def save(self, path: str | Path) -> None:
        """Write the model as versioned JSON. An old file stays until the new one is whole.

        The file has no training row. It has the class labels and the training weight of each cell.

        Parameters
        ----------
        path : str or Path
            The file. It is gzipped if its name ends in `.gz`.

        Raises
        ------
        InputError
            If the link is your own, since a file holds no code.

        Examples
        --------
        >>> from gambench.additive.example import model
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.json.gz")
        """
        storage.save(self, Path(path))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a file that `save` or `gambench fit` wrote. No code in it is run.

        Parameters
        ----------
        path : str or Path
            The file, of this or any earlier format.

        Returns
        -------
        AdditiveModel

        Raises
        ------
        InputError
            If the file is damaged, or of a newer format.

        Examples
        --------
        >>> from gambench.additive.example import model
        >>> from tempfile import TemporaryDirectory
        >>> from gambench import AdditiveModel
        >>> with TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.json")
        ...     AdditiveModel.load(f"{folder}/model.json")
        AdditiveModel(logit link, 2 main effects, 0 pairs)
        """
        return storage.load(cls, Path(path))
