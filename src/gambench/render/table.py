"""A table: text for people, and the raw values for its CSV file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from gambench.render.style import ModelStyle

BEST_IN_BOLD = "The best of each group is in bold."


@dataclass(frozen=True)
class Entry:
    """What one cell of a table shows, where a plain string will not do.

    Parameters
    ----------
    text : str
    spread : str
        What follows a ±.
    mark : str
        What follows both, such as the sign of a footnote.
    emphasis : {"", "best", "bad", "faint"}
        The best is bold, or starred in the terminal. The page also colours the other two.
    model : ModelStyle, optional
        The page puts this model's line before the text.

    Examples
    --------
    >>> str(Entry("0.927", spread="0.003", emphasis="best"))
    '0.927 ± 0.003'
    """

    text: str
    spread: str = ""
    mark: str = ""
    emphasis: Literal["", "best", "bad", "faint"] = ""
    model: ModelStyle | None = None

    @property
    def suffix(self) -> str:
        """All that follows the text."""
        return (f" ± {self.spread}" if self.spread else "") + self.mark

    def __str__(self) -> str:
        return self.text + self.suffix


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of text under a title and a header, and over notes.

    Parameters
    ----------
    title : str
    header : sequence of str
        A line break in a name is kept in the page and the terminal. Without a header, the table
        is only a CSV file.
    rows : sequence of sequences of str or Entry
    notes : sequence of str
    name : str
        The table is written to `tables/<name>.md`, `.tex` and `.txt`, and its values to `.csv`.
        Tables of one name share those files. Without a name there are none.
    values : DataFrame, optional
        The unrounded numbers, in any layout.
    n_labels : int
        How many columns name the row, and are set flush left. The others hold numbers.
    grouped : bool
        Whether the first column names groups of rows, and is shown once for each.
    folded : bool
        Whether it is a detail, which the page folds away and the terminal leaves out.
    transposed : bool
        Whether LaTeX sets the groups and rows across, as papers do with models.

    Examples
    --------
    >>> table = Table(
    ...     "Test AUC",
    ...     ["Model", "Adult"],
    ...     [["EBM", Entry("0.927", emphasis="best")], ["Linear", "0.905"]],
    ...     name="auc",
    ...     values=pd.DataFrame({"model": ["ebm", "linear"], "auc": [0.92713, 0.90488]}),
    ... )
    """

    title: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str | Entry]] = ()
    notes: Sequence[str] = ()
    name: str = ""
    values: pd.DataFrame | None = None
    n_labels: int = 1
    grouped: bool = False
    folded: bool = False
    transposed: bool = False

    @property
    def groups(self) -> list[list[list[Entry]]]:
        """The rows as entries, group by group. Only a group's first row has its name."""
        groups: list[list[list[Entry]]] = []
        for row in self.rows:
            entries = [Entry(item) if isinstance(item, str) else item for item in row]
            if not groups or (self.grouped and entries[0] != groups[-1][0][0]):
                groups.append([])
            elif self.grouped:
                entries[0] = Entry("")
            groups[-1].append(entries)
        return groups

    @property
    def entries(self) -> list[list[Entry]]:
        """The rows of all groups."""
        return [row for group in self.groups for row in group]

    def explained_notes(self, of_best: str = BEST_IN_BOLD) -> list[str]:
        """The notes, after `of_best` if any entry is the best."""
        has_best = any(entry.emphasis == "best" for row in self.entries for entry in row)
        return [of_best, *self.notes] if has_best else list(self.notes)
