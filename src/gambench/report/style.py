"""How each model looks, in every figure and in the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import seaborn as sns
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from gambench.additive.plots.draw import plain
from gambench.report.table import Row

# By name, so that a model keeps its colour from one preset to the next. A model with pairs is a
# darker shade of the same model without.
_COLOURS = {
    "node_gam": "#e0262c",
    "node_ga2m": "#7d0d1e",
    "grid_gam": "#ff9410",
    "grid_ga2m": "#a86400",
    "ebm": "#2277e0",
    "ebm_ga2m": "#0b2468",
    "nam": "#a24fd6",
    "spline": "#2ca02c",
    "xgb_gam": "#17c0d4",
    "linear": "#808080",
    "node": "#ee77bb",
    "xgb": "#00695c",
    "rf": "#a9ad1c",
    "cart": "#8c6d5a",
    "bayes_trees": "#5b3a9e",
    "model_average": "#37474f",
}
_MARKERS = {"GAM": "o", "GA2M": "o", "full": "D"}
_DASHES: dict[str, Any] = {"GAM": "-", "GA2M": (0, (3, 1)), "full": (0, (1, 1))}

THEME = {
    **sns.axes_style("ticks"),
    "font.family": "DejaVu Sans",
    "font.size": 7,
    "axes.titlesize": 8,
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


@dataclass(frozen=True)
class Style:
    """`gid` names the model's artists in an SVG, and is its CSS class in the page."""

    label: str
    group: str
    colour: str
    gid: str
    footnote: str

    def line(self, x: ArrayLike = (), y: ArrayLike = (), **options: object) -> Line2D:
        """Solid for a GAM, dashed with open dots for a GA2M, dotted with diamonds otherwise."""
        line = Line2D(x, y, color=self.colour, gid=self.gid, linestyle=_DASHES[self.group])
        line.set(linewidth=1.0, marker=_MARKERS[self.group], markersize=3, markeredgewidth=0.7)
        line.set_markerfacecolor("white" if self.group == "GA2M" else self.colour)
        line.set(label=plain(self.label, 24), **options)
        return line


Styles = dict[str, Style]


def model_styles(rows: Sequence[Row]) -> Styles:
    names = {row.model.name for row in rows}
    unused = [colour for name, colour in reversed(_COLOURS.items()) if name not in names]
    n_more = max(1, len(names) - len(_COLOURS))
    spare = chain(["#000000"], unused, map(to_hex, sns.husl_palette(n_more, h=0.2, s=0.5, l=0.5)))
    return {
        row.model.name: Style(
            row.model.label + row.mark,
            row.model.group,
            _COLOURS.get(row.model.name) or next(spare),
            f"model-{number}",
            f"{row.mark} {row.model.note}".strip(),
        )
        for number, row in enumerate(rows)
    }
