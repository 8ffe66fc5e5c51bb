"""Tabs of sections as one HTML file, which holds its own charts, styles and script."""

import base64
import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.colors import to_hex
from PIL import Image

from gambench.additive.plots.draw import PAIR_COLOURS, tick_labels
from gambench.additive.plots.scale import Scale, number_label
from gambench.render.charts import output_panel
from gambench.render.drawing import figure_paths, figure_svg
from gambench.render.figure import Figure
from gambench.render.parallel import call_all
from gambench.render.section import Section, Tab
from gambench.render.table import Table
from gambench.render.terms import ShapeView

_LEVELS = 65  # Odd, so that 0 has the middle colour.
_PALETTE = PAIR_COLOURS(np.append(np.linspace(0, 1, _LEVELS), np.nan), bytes=True)[:, :3]


def page_html(
    title: str, tabs: Sequence[Tab], root: Path, *, alert: str = "", n_jobs: int = 1
) -> str:
    """A page that works offline. Blank sections are left out, and so are tabs of only those.

    Parameters
    ----------
    title : str
    tabs : sequence of Tab
    root : Path
        The folder with the files of those figures that have no panels.
    alert : str
        A warning to show above every tab.
    n_jobs : int
        How many processes draw.

    Examples
    --------
    >>> tab = Tab("notes", "Notes", [Section("Data", ["Five folds of Adult."])])
    >>> "Five folds" in page_html("My run", [tab], Path())
    True
    """
    tabs = [replace(tab, sections=[s for s in tab.sections if not s.is_blank]) for tab in tabs]
    figures = dict(item for tab in tabs for section in tab.sections for item in _shown(section))
    charts = [partial(_chart, figure, str(n), root) for n, figure in enumerate(figures.values())]
    script = (files(__package__) / "templates" / "page.js").read_text(encoding="utf-8")
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        heat_map=_heat_map, ticks=_ticks, number=_number, categories=_categories
    )
    return environment.get_template("page.html").render(
        title=title,
        tabs=[tab for tab in tabs if tab.sections],
        alert=alert,
        charts=dict(zip(figures, call_all(charts, n_jobs), strict=True)),
        models=dict.fromkeys(style.gid for tab in tabs for style in tab.models),
        ramp=", ".join(to_hex(PAIR_COLOURS(share)) for share in np.linspace(0, 1, 11)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _shown(section: Section) -> Iterator[tuple[object, Figure]]:
    """Each figure that the page draws, after the key by which the templates ask for it."""
    if not section.terms:
        yield from ((figure, figure) for figure in section.figure_list)
    for shape in (term for term in section.terms if isinstance(term, ShapeView)):
        for output in range(len(shape.units)):
            yield (shape, output), Figure(shape.name, [output_panel(shape, output, titled=False)])


def _categories(shape: ShapeView, output: int) -> Table:
    scale, means = shape.scale, [mean[:, output] for mean, _ in shape.curves.values()]
    rows = [
        [category, f"{scale.weights[cell]:.0f}", *(_number(mean[cell]) for mean in means)]
        for cell, category in enumerate(scale.ticks.values())
    ]
    title = f"Table of the {scale.note}" if scale.note else "Table of all categories"
    return Table(title, ["Category", "Rows", *(style.label for style in shape.curves)], rows)


def _chart(figure: Figure, salt: str, root: Path) -> str:
    """SVG, or else the address of an earlier drawing; empty if there is none."""
    if figure.panels:
        return figure_svg(figure, salt)
    png, _ = figure_paths(root, figure.name)
    return _png_address(png.read_bytes()) if png.exists() else ""


def _heat_map(values: np.ndarray, limit: float) -> str:
    """A bare image, a pixel to a cell: hundreds of pairs would take Matplotlib minutes."""
    levels = np.round((np.clip(values / limit, -1, 1) + 1) / 2 * (_LEVELS - 1))
    image = Image.fromarray(np.nan_to_num(levels, nan=_LEVELS).astype(np.uint8).T[::-1])
    image.putpalette(_PALETTE.tobytes())
    content = io.BytesIO()
    image.save(content, "png")
    return _png_address(content.getvalue())


def _png_address(content: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(content).decode()


def _ticks(scale: Scale) -> dict[str, object]:
    labels, slanted = tick_labels(scale)
    shares = (round(100 * position / len(scale), 1) for position in scale.ticks)
    marks = list(zip(shares, labels, strict=True))
    return {"marks": marks, "slanted": slanted, "longest": max(map(len, labels), default=0)}


def _number(value: float) -> str:
    return number_label(float(f"{value:.3g}"))
