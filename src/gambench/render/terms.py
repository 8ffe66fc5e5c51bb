"""The terms of additive models, as numbers for a page that searches, sorts and enlarges them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gambench.render.style import ModelStyle

if TYPE_CHECKING:
    from gambench.additive.plots.scale import Scale


@dataclass(frozen=True, eq=False)
class ShapeView:
    """A main effect. `rank` 1 is the most important term.

    `curves` has each model's mean and standard deviation, `(n_cells, n_outputs)` on `scale`.
    `units` says what the scores of the first outputs mean: those that are drawn. `listing` is the
    same shape with every category, where `scale` has room for only some.
    """

    kind: ClassVar[str] = "shape"

    name: str
    rank: int
    importance: float
    scale: "Scale"
    curves: Mapping[ModelStyle, tuple[np.ndarray, np.ndarray]]
    units: Sequence[str]
    listing: "ShapeView | None" = None


@dataclass(frozen=True, eq=False)
class PairView:
    """A pair, as a heat map for each model. `rank` 1 is the most important term.

    Maps are `(n_across, n_up)` on `scales`, in `unit`, with colours that end at ± `limit`.
    `folds` says in how many of how many folds each model had the pair. The models `not_kept` have
    the pair too, but its tables are not at hand.
    """

    kind: ClassVar[str] = "pair"

    name: str
    rank: int
    importance: float
    scales: Sequence["Scale"]
    maps: Mapping[ModelStyle, np.ndarray]
    unit: str
    limit: float
    folds: Mapping[ModelStyle, tuple[int, int]]
    not_kept: Sequence[ModelStyle] = ()
