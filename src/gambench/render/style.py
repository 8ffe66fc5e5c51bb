"""How each model looks, in every table and figure."""

from collections.abc import Iterable
from colorsys import hls_to_rgb
from dataclasses import dataclass
from itertools import chain, count
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.lines import Line2D

GROUPS = {"GAM": "GAM", "GA2M": "GA2M", "full": "Full complexity"}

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


@dataclass(frozen=True)
class ModelStyle:
    """A model's label, colour and kind of line.

    Parameters
    ----------
    label : str
    colour : str
        As `#rrggbb`.
    group : {"GAM", "GA2M", "full"}
        A solid line, a dashed one with open dots, or a dotted one with diamonds.
    gid : str
        Names the model's artists in a chart, by which the page hides them.
    footnote : str
        Explains the mark that ends the label.

    Examples
    --------
    >>> ModelStyle("Pooled", "#555555", "GA2M").line([0, 1], [0.7, 0.5]).get_color()
    '#555555'
    """

    label: str
    colour: str
    group: str = "GAM"
    gid: str = ""
    footnote: str = ""

    def line(self, x: ArrayLike = (), y: ArrayLike = (), **options: object) -> "Line2D":
        """The model's line through these points, for `Axes.add_line`."""
        from matplotlib.lines import Line2D

        line = Line2D(x, y, color=self.colour, gid=self.gid, linestyle=_DASHES[self.group])
        line.set(linewidth=1.0, marker=_MARKERS[self.group], markersize=3, markeredgewidth=0.7)
        line.set_markerfacecolor("white" if self.group == "GA2M" else self.colour)
        line.set(**options)
        return line


Styles = dict[str, ModelStyle]


class _Model(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def group(self) -> str: ...
    @property
    def note(self) -> str: ...


def model_styles(models: Iterable[_Model]) -> Styles:
    """By name, in table order: by group, and within one, the models with a note come last."""
    ordered = sorted(models, key=lambda m: (list(GROUPS).index(m.group), bool(m.note)))
    names = {model.name for model in ordered}
    unused = [colour for name, colour in reversed(_COLOURS.items()) if name not in names]
    spare = chain(["#000000"], unused, map(_further_colour, count()))
    symbols = chain("†‡§¶", (f"({number})" for number in count(1)))
    marks = dict(zip(dict.fromkeys(m.note for m in ordered if m.note), symbols, strict=False))
    return {
        model.name: ModelStyle(
            model.label + marks.get(model.note, ""),
            _COLOURS.get(model.name) or next(spare),
            model.group,
            f"model-{number}",
            model.note and f"{marks[model.note]} {model.note}",
        )
        for number, model in enumerate(ordered)
    }


def footnotes(styles: Iterable[ModelStyle]) -> list[str]:
    """Those of these models, each once."""
    return list(dict.fromkeys(style.footnote for style in styles if style.footnote))


def _further_colour(number: int) -> str:
    # Steps of the golden angle keep any number of hues apart.
    red_green_blue = hls_to_rgb(0.2 + 0.382 * number, 0.45, 0.35)
    return "#" + bytes(round(255 * share) for share in red_green_blue).hex()
