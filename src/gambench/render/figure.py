"""What a figure holds. Describing one draws nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gambench.render.style import ModelStyle

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Panel:
    """One chart. It states its margins, as Matplotlib's layout engines double the drawing time.

    Parameters
    ----------
    draw : callable
        Draws on the Matplotlib `Axes` that it is given, maybe in another process. So it is a
        module's function or a `functools.partial` of one, and not a lambda.
    width, height : float
        The size of the plotting area, in inches.
    left, bottom, right, top : float
        The room around it for labels, in inches.

    Examples
    --------
    >>> def draw_losses(ax):
    ...     ax.plot([0.7, 0.5, 0.45])
    >>> panel = Panel(draw_losses, width=3.0)
    """

    draw: Callable[["Axes"], object]
    width: float = 2.4
    height: float = 2.0
    left: float = 0.58
    bottom: float = 0.4
    right: float = 0.12
    top: float = 0.24


@dataclass(frozen=True, eq=False)
class Figure:
    """Panels in rows, under a title and a legend, and over a caption.

    Parameters
    ----------
    title : str
    panels : sequence of Panel
        None at all means that the figure cannot be drawn again. Its earlier files then stay, and
        the page shows the PNG.
    caption : str
    name : str
        The figure is written to `figures/<name>.png` and `.pdf`. It may start with a folder.
        Without a name there are no files.
    n_columns : int
    legend : sequence of ModelStyle

    Examples
    --------
    >>> def draw_losses(ax):
    ...     ax.plot([0.7, 0.5, 0.45])
    >>> figure = Figure("Loss by epoch", [Panel(draw_losses)], "Fold 0.", name="adult/losses")
    """

    title: str
    panels: Sequence[Panel]
    caption: str = ""
    name: str = ""
    n_columns: int = 3
    legend: Sequence[ModelStyle] = ()
