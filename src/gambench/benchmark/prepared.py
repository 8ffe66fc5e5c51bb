"""The prepared tables in a results folder. Planning imports this, so it needs no pandas.

data/<dataset>.source     where its checked files lie
data/<dataset>.arrow      the table; a large one has its features in a .npy beside it
data/<dataset>.size       the `Note`
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

# As in the baselines' designs.
MOST_INDICATORS = 128


class Note(NamedTuple):
    """`inputs` counts the features after one-hot encoding. `fingerprint` is that of the card that
    the table was made from. Folders of version 0.1.0 have neither."""

    rows: int
    features: int
    inputs: int | None = None
    fingerprint: str | None = None


def sources(root: Path, dataset: str) -> Path:
    return root / "data" / f"{dataset}.source"


def table(root: Path, dataset: str) -> Path:
    return root / "data" / f"{dataset}.arrow"


def note_of(X: "pd.DataFrame", fingerprint: str | None) -> Note:
    labels = [name for name, dtype in X.dtypes.items() if dtype.kind in "OSU"]
    indicators = sum(min(X[name].nunique(dropna=False), MOST_INDICATORS) for name in labels)
    return Note(len(X), X.shape[1], X.shape[1] - len(labels) + indicators, fingerprint)


def read_note(root: Path, dataset: str) -> Note | None:
    """None if it is absent or damaged, or if the table is empty."""
    try:
        note = Note(*json.loads(table(root, dataset).with_suffix(".size").read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return note if note.rows and note.features else None
