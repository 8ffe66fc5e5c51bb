"""The federation's chart of importances."""

from typing import Any

from gambench.render.charts import whisker_panel
from gambench.report.effects import Effects


def importance_panel(effects: Effects, styles: Any) -> Any:
    rows = {t.name: {styles[m]: s for m, s in t.by_model.items()} for t in effects.importances[:15]}
    return whisker_panel(rows, "Term importance", "Mean absolute effect over the training rows")
