"""A table's values as CSV."""

import pandas as pd

from gambench.core.safe_text import inert


def csv_text(values: pd.DataFrame) -> str:
    """Numbers are unrounded, and no text is a spreadsheet's formula."""
    safe = values.rename(columns=inert)
    for name in safe.select_dtypes(exclude="number"):
        texts = [inert(item) if isinstance(item, str) else item for item in safe[name]]
        safe[name] = pd.Series(texts, safe.index, dtype=object)
    return safe.to_csv(index=False, lineterminator="\n")
