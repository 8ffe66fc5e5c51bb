"""The unit of a report, and the tabs that a page sorts them into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gambench.render.figure import Figure
from gambench.render.style import ModelStyle
from gambench.render.table import Table
from gambench.render.terms import PairView, ShapeView


@dataclass(frozen=True)
class Section:
    """One topic of a report. All its text is plain: each writer escapes it.

    Parameters
    ----------
    heading : str
    sentences : sequence of str
        What to read first.
    tables : sequence of Table
    figures : iterable of Figure
        A generator is not started until the figures are drawn, which the terminal never does.
    terms : sequence of ShapeView or of PairView
        The page draws each of these, in place of the figures.
    lists_terms : bool
        Whether the page adds a list that links to all the terms of this section's tab.

    Examples
    --------
    >>> from gambench.render import terminal
    >>> table = Table("Test AUC", ["Model", "Adult"], [["EBM", "0.927"]])
    >>> print(terminal.section_text(Section("Scores", ["EBM leads."], [table])))
    EBM leads.
    <BLANKLINE>
    Test AUC
    <BLANKLINE>
    Model  Adult
    ─────────────
    EBM    0.927
    ─────────────
    <BLANKLINE>
    """

    heading: str
    sentences: Sequence[str] = ()
    tables: Sequence[Table] = ()
    figures: Iterable[Figure] = ()
    terms: Sequence[ShapeView | PairView] = ()
    lists_terms: bool = False

    @cached_property
    def figure_list(self) -> list[Figure]:
        """The figures, for any number of readings."""
        return list(self.figures)

    @property
    def is_blank(self) -> bool:
        """Whether there is nothing to show, though there may be CSV files to write."""
        shown = any(table.header for table in self.tables)
        return not (self.sentences or shown or self.figure_list or self.terms)


@dataclass(frozen=True)
class Tab:
    """The sections that a page shows together.

    Parameters
    ----------
    name : str
        The tab's address in the page, after the `#`.
    label : str
    sections : sequence of Section
    models : sequence of ModelStyle
        These get buttons that hide and show them in the charts, in place of each figure's legend.

    Examples
    --------
    >>> tab = Tab("notes", "Notes", [Section("Data", ["Five folds of Adult."])])
    """

    name: str
    label: str
    sections: Sequence[Section]
    models: Sequence[ModelStyle] = ()
