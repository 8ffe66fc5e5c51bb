"""The user's table as a data set like any other: a file and its card."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import yaml

from gambench.core.cards import Split
from gambench.core.files import write_text
from gambench.core.table_files.training_table import TrainingTable
from gambench.data import Dataset
from gambench.data.splits import make_fold

NAME = "table"


def write_card(problem: TrainingTable, label: str, folder: Path) -> str:
    """Returns what the run should say about the table's copies, if it has any."""
    split = Split().model_dump(exclude_none=True)
    # A fold's rows may not show that a column is an identifier. As a constant, all leave it out.
    X = problem.X.assign(**dict.fromkeys(problem.schema.left_out("identifier"), 0))
    dataset = Dataset(X, problem.y, problem.task, split, problem.groups, problem.weights)
    # Too few rows or groups is better said once, now, than by every job.
    for fold in range(dataset.split["folds"]):
        make_fold(dataset, fold)
    n_copies = 0 if problem.groups is not None else len(dataset.y) - dataset.split_groups.max() - 1
    note = (
        f"{n_copies:,} rows of {label} have the inputs of another row, and share its fold."
        * bool(n_copies)
    )
    file = folder / f"{NAME}.arrow"
    dataset.save(file)
    with file.open("rb") as opened:
        sha256 = hashlib.file_digest(opened, "sha256").hexdigest()
    card = {
        "label": label,
        "note": note,
        "task": problem.task,
        "target": problem.y.name,
        "group": getattr(problem.groups, "name", None),
        "weight": getattr(problem.weights, "name", None),
        "monotone": problem.monotone,
        **problem.options,
        "reading": {key: value for key, value in asdict(problem.reading).items() if value},
        "source": {"file": file.name, "sha256": sha256},
        "loader": "pandas.read_feather",
    }
    write_text(folder / f"{NAME}.yaml", yaml.safe_dump(card, default_style='"'))
    return note
