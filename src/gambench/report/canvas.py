"""Panels laid out as figures, and written as PNG, PDF or SVG.

Panels state their own margins, because Matplotlib's layout engines would double the drawing time.
"""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gambench.additive.plots.draw import plain
from gambench.core.files import replacing
from gambench.report.compact import save_png, shorten_svg
from gambench.report.style import THEME, Style

FORMATS = ("png", "pdf")
_TEXT_LINE = 0.13


@dataclass(frozen=True)
class Panel:
    """A chart, with the size of its plotting area and of its margins in inches."""

    draw: Callable[[Axes], None]
    width: float
    height: float
    left: float
    bottom: float
    right: float = 0.12
    top: float = 0.24


@dataclass(frozen=True)
class Sheet:
    """A figure for a paper: panels in rows, under a title and a legend, over a caption."""

    path: Path
    title: str
    panels: Sequence[Panel]
    n_columns: int
    legend: Sequence[Style]
    caption: str

    def write(self) -> None:
        with _themed():
            figure = self._figure()
            with replacing(self.path.with_name(f"{self.path.name}.png")) as partial:
                save_png(figure, partial)
            with replacing(self.path.with_name(f"{self.path.name}.pdf")) as partial:
                # Without a date, the same records give the same bytes.
                figure.savefig(partial, metadata={"CreationDate": None})

    def _figure(self) -> Figure:
        width = sum(_column_widths(self.panels, self.n_columns))
        width = max(width, 4.2)
        handles = [style.line() for style in self.legend]
        entry = 0.44 + 0.052 * max((len(str(h.get_label())) for h in handles), default=0)
        n_lines = -(-len(handles) // max(1, int(width / entry)))
        caption = textwrap.wrap(plain(self.caption, 1000), int((width - 0.2) / 0.047))
        above, below = 0.3 + 1.15 * _TEXT_LINE * n_lines, 0.08 + 0.85 * _TEXT_LINE * len(caption)
        figure = _arrange(self.panels, self.n_columns, above, below, width)
        height = figure.get_figheight()
        title = plain(self.title, int(width / 0.085))
        figure.text(0.5, 1 - 0.07 / height, title, ha="center", va="top", size=9, weight="bold")
        figure.text(
            0.1 / width, 0.06 / height, "\n".join(caption), size=6, color="0.3", va="bottom"
        )
        if handles:
            figure.legend(
                handles=handles,
                loc="upper center",
                bbox_to_anchor=(0.5, 1 - 0.2 / height),
                ncols=-(-len(handles) // n_lines),
                columnspacing=1.2,
                handlelength=2.6,
                handletextpad=0.5,
            )
        return figure


def svg(panel: Panel, salt: str) -> str:
    """Markup to set inside a page. `salt` keeps its ids apart from those of other charts."""
    text = io.StringIO()
    with _themed(), matplotlib.rc_context({"svg.hashsalt": salt}):
        _arrange([panel], 1).savefig(text, format="svg")
    root = ElementTree.fromstring(text.getvalue())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        fields = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
        if element.tag == "g" and (name := fields.pop("id", "")).startswith("model-"):
            fields["class"] = f"model {name}"
        element.attrib, element.tail = fields, None
        # Matplotlib's style sheet would apply to the whole page, and its metadata has a date.
        element[:] = [child for child in element if not child.tag.endswith(("}style", "}metadata"))]
        if len(element):
            element.text = None
    shorten_svg(root)
    return ElementTree.tostring(root, encoding="unicode")


@contextmanager
def _themed() -> Iterator[None]:
    with matplotlib.style.context(["default", THEME]), warnings.catch_warnings():
        # The page shows any script, since the browser sets its text. The manual states the limit.
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        yield


def _column_widths(panels: Sequence[Panel], n_columns: int) -> list[float]:
    columns = [panels[start::n_columns] for start in range(min(n_columns, len(panels)))]
    return [max(p.left for p in c) + max(p.width + p.right for p in c) for c in columns]


def _arrange(
    panels: Sequence[Panel], n_columns: int, above: float = 0, below: float = 0, least: float = 0
) -> Figure:
    rows = [panels[start : start + n_columns] for start in range(0, len(panels), n_columns)]
    widths = _column_widths(panels, n_columns)
    heights = [max(panel.top + panel.height + panel.bottom for panel in row) for row in rows]
    width, height = max(least, sum(widths)), above + sum(heights) + below
    figure = Figure(figsize=(width, height))
    for number, panel in enumerate(panels):
        row, column = divmod(number, n_columns)
        x = (width - sum(widths)) / 2 + sum(widths[:column])
        x += max(other.left for other in panels[column::n_columns])
        y = height - above - sum(heights[:row]) - panel.top - panel.height
        box = (x / width, y / height, panel.width / width, panel.height / height)
        panel.draw(figure.add_axes(box))
    return figure
