"""The terms of additive models, as a page shows them: to be searched, sorted and enlarged."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gambench.render.figure import Figure
from gambench.render.style import ModelStyle
from gambench.render.table import Table

if TYPE_CHECKING:
    from gambench.additive.plots.scale import Scale


@dataclass(frozen=True)
class ShapeView:
    """A main effect. `rank` 1 is the most important term.

    `charts` has one for each class, or a single one, by what its scores mean. Under the same keys,
    `tables` list the categories where a chart has room for only some.
    """

    kind: ClassVar[str] = "shape"

    name: str
    rank: int
    importance: float
    charts: Mapping[str, Figure]
    tables: Mapping[str, Table]


@dataclass(frozen=True)
class PairView:
    """A pair, as a heat map for each model. `rank` 1 is the most important term.

    Maps are `(n_across, n_up)` on `scales`, in `unit`, with colours that end at ± `limit`.
    `remarks` stand under single maps, and `note` under all.
    """

    kind: ClassVar[str] = "pair"

    name: str
    rank: int
    importance: float
    scales: tuple["Scale", ...]
    maps: Mapping[ModelStyle, np.ndarray]
    unit: str
    limit: float
    remarks: Mapping[ModelStyle, str]
    note: str
