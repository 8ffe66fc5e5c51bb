"""Downloading and preparing the tables of a results folder.

data/<dataset>.source     where its checked files lie
data/<dataset>.arrow      the table; a large one has its features in a .npy beside it
data/<dataset>.size       the `TableSize`
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gambench.benchmark.staging import replacing_files
from gambench.core.cards import DatasetCard
from gambench.core.files import is_intact, write_text
from gambench.data.supplied import pinned


class TableSize(NamedTuple):
    """`fingerprint` is that of the card that the table was made from. Version 0.1 wrote none."""

    rows: int
    features: int
    fingerprint: str | None = None


def sources(root: Path, dataset: str) -> Path:
    return root / "data" / f"{dataset}.source"


def table(root: Path, dataset: str) -> Path:
    return root / "data" / f"{dataset}.arrow"


def download(root: Path, card: DatasetCard, folders: Sequence[Path]) -> None:
    from gambench.data.download import fetch_all

    lines = "".join(f"{file}\n" for file in fetch_all(card, folders)) or f"{card.loader}\n"
    with replacing_files(root, root / "data") as staged:
        write_text(staged / f"{card.name}.source", lines)


def prepare(root: Path, card: DatasetCard, folders: Sequence[Path]) -> None:
    from gambench.data.download import fetch_all
    from gambench.data.preparing import prepare

    fingerprint = pinned(card, folders).fingerprint()
    dataset = prepare(card, *fetch_all(card, folders))
    with replacing_files(root, root / "data") as staged:
        dataset.save(staged / f"{card.name}.arrow")
        write_text(staged / f"{card.name}.size", json.dumps([*dataset.X.shape, fingerprint]))


def read_size(root: Path, dataset: str) -> TableSize | None:
    """None if it is absent or damaged, or if the table is empty."""
    try:
        rows, features, *more = json.loads(table(root, dataset).with_suffix(".size").read_bytes())
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return TableSize(rows, features, *more[-1:]) if rows and features else None


def is_current(root: Path, card: DatasetCard, has_records: bool) -> bool:
    """Only current records can vouch for a table without a fingerprint."""
    size, path = read_size(root, card.name), table(root, card.name)
    if size is None or (path.exists() and not is_intact(path)):
        return False
    return size.fingerprint == card.fingerprint() if size.fingerprint else has_records
