"""Sections of sentences, tables and figures, and one writer for each format.

Nothing here knows of runs or records. The types below import without Matplotlib. The writers are
the modules `terminal`, `markdown`, `latex`, `csv`, `html` and `drawing`, and `files` calls them.
"""

from gambench.render.figure import Figure, Panel
from gambench.render.scores import METRICS, Metric, format_score, score_entry
from gambench.render.section import Section, Tab
from gambench.render.style import ModelStyle, Styles, footnotes, model_styles
from gambench.render.table import Entry, Table
from gambench.render.terms import PairView, ShapeView

__all__ = [
    "METRICS",
    "Entry",
    "Figure",
    "Metric",
    "ModelStyle",
    "PairView",
    "Panel",
    "Section",
    "ShapeView",
    "Styles",
    "Tab",
    "Table",
    "footnotes",
    "format_score",
    "model_styles",
    "score_entry",
]
