"""A figure as PNG and PDF files, and as SVG for the page."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.figure
import matplotlib.style
import seaborn as sns
from PIL import Image

from gambench.additive.plots.draw import plain
from gambench.core.files import replacing
from gambench.render.figure import Figure

_TEXT_LINE = 0.13  # Inches.
_NARROWEST = 4.2
_THEME = {
    **sns.axes_style("ticks"),
    "font.family": "DejaVu Sans",
    "font.size": 7,
    "axes.titlesize": 8,
    "axes.titlepad": 4,
    "axes.titley": 1.0,  # Left to itself, Matplotlib measures every label to place the title.
    "axes.labelsize": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 7,
    **{
        f"{axis}tick.{name}": value
        for axis in "xy"
        for name, value in {
            "major.size": 2.5,
            "major.width": 0.6,
            "major.pad": 2,
            "labelsize": 6.5,
        }.items()
    },
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "svg.fonttype": "none",
}


def figure_paths(root: Path, name: str) -> tuple[Path, Path]:
    """The PNG and the PDF of the figure of this name."""
    return root / "figures" / f"{name}.png", root / "figures" / f"{name}.pdf"


def write_figure(figure: Figure, root: Path) -> None:
    png, pdf = figure_paths(root, figure.name)
    with _themed():
        drawn = _with_title_and_caption(figure)
        with replacing(png) as partial:
            _save_png(drawn, partial)
        with replacing(pdf) as partial:
            # Without a date, the same figure gives the same bytes.
            drawn.savefig(partial, metadata={"CreationDate": None})


def figure_svg(figure: Figure, salt: str) -> str:
    """The panels as markup to set in a page. `salt` keeps their ids apart from other figures'."""
    text = io.StringIO()
    with _themed(), matplotlib.rc_context({"svg.hashsalt": salt}):
        drawn = _arrange(figure)
        drawn.savefig(text, format="svg")
    root = ElementTree.fromstring(text.getvalue())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        fields = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
        if element.tag == "g" and (name := fields.pop("id", "")).startswith("model-"):
            fields["class"] = f"model {name}"
        for name in fields.keys() & {"d", "x", "y"}:
            fields[name] = re.sub(r"(?<=\.\d\d)\d+|\s+(?=[A-Za-z])", "", fields[name])
        element.attrib, element.tail = fields, None
        # Matplotlib's style sheet would apply to the whole page, and its metadata has a date.
        element[:] = [child for child in element if not child.tag.endswith(("}style", "}metadata"))]
        if len(element):
            element.text = None
    root.set("style", f"--inches: {drawn.get_figwidth():.2f}")
    return ElementTree.tostring(root, encoding="unicode")


@contextmanager
def _themed() -> Iterator[None]:
    with matplotlib.style.context(["default", _THEME]), warnings.catch_warnings():
        # The page shows any script, since the browser sets its text. The manual states the limit.
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        yield


def _save_png(drawn: matplotlib.figure.Figure, path: Path) -> None:
    """In 256 colours, which take a third of the room, so that figures can be committed."""
    content = io.BytesIO()
    drawn.savefig(content, format="tiff")
    with Image.open(content) as image:
        image.convert("RGB").quantize().save(path, dpi=image.info["dpi"])


def _with_title_and_caption(figure: Figure) -> matplotlib.figure.Figure:
    width = max(sum(_column_widths(figure)), _NARROWEST)
    labels = [plain(style.label, 24) for style in figure.legend]
    entry = 0.44 + 0.052 * max(map(len, labels), default=0)
    n_lines = -(-len(labels) // max(1, int(width / entry)))
    caption = textwrap.wrap(plain(figure.caption, 1000), int((width - 0.2) / 0.047))
    above, below = 0.3 + 1.15 * _TEXT_LINE * n_lines, 0.08 + 0.85 * _TEXT_LINE * len(caption)
    drawn = _arrange(figure, above, below, width)
    height = drawn.get_figheight()
    title = plain(figure.title, int(width / 0.085))
    drawn.text(0.5, 1 - 0.07 / height, title, ha="center", va="top", size=9, weight="bold")
    drawn.text(0.1 / width, 0.06 / height, "\n".join(caption), size=6, color="0.3", va="bottom")
    if labels:
        drawn.legend(
            [style.line() for style in figure.legend],
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, 1 - 0.2 / height),
            ncols=-(-len(labels) // n_lines),
            columnspacing=1.2,
            handlelength=2.6,
            handletextpad=0.5,
        )
    return drawn


def _column_widths(figure: Figure) -> list[float]:
    panels, n_columns = figure.panels, figure.n_columns
    columns = [panels[start::n_columns] for start in range(min(n_columns, len(panels)))]
    return [max(p.left for p in c) + max(p.width + p.right for p in c) for c in columns]


def _arrange(
    figure: Figure, above: float = 0, below: float = 0, least_width: float = 0
) -> matplotlib.figure.Figure:
    panels, n_columns, widths = figure.panels, figure.n_columns, _column_widths(figure)
    rows = [panels[start : start + n_columns] for start in range(0, len(panels), n_columns)]
    heights = [max(panel.top + panel.height + panel.bottom for panel in row) for row in rows]
    width, height = max(least_width, sum(widths)), above + sum(heights) + below
    drawn = matplotlib.figure.Figure(figsize=(width, height))
    for number, panel in enumerate(panels):
        row, column = divmod(number, n_columns)
        x = (width - sum(widths)) / 2 + sum(widths[:column])
        x += max(other.left for other in panels[column::n_columns])
        y = height - above - sum(heights[:row]) - panel.top - panel.height
        box = (x / width, y / height, panel.width / width, panel.height / height)
        panel.draw(drawn.add_axes(box))
    return drawn
