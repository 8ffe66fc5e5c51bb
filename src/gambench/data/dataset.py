"""A prepared table, and the files that the workflow keeps it in."""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather

from gambench.core.copies import cases_of_table, joined_by_copies
from gambench.core.files import replacing
from gambench.core.task import Task


@dataclass(frozen=True)
class Matrix:
    """A large table's features, as float32 rows in a NumPy file, with the whole table's hash.

    Arrow could map them only as one batch, which cannot be written a block at a time.
    """

    path: Path
    columns: list[str]
    sha256: str


@dataclass(frozen=True)
class Dataset:
    """A data set's rows, in the order of its files. `load_dataset` gives one.

    Attributes
    ----------
    X : DataFrame
        The features.
    y : Series
        The target.
    task : "regression", "binary" or "multiclass"
        The kind of target.
    split : dict
        The card's `method`, `folds` and `seed`. A given split also has the numbers of
        `validation_rows` and `test_rows` that end the table, in that order.
    groups : Series or None
        Rows that share a value stay on one side of every split.
    weights : Series or None
        Each row's weight.
    files : dict
        The SHA-256 of each file that the rows were read from.
    """

    X: pd.DataFrame
    y: pd.Series
    task: Task
    split: dict
    groups: pd.Series | None = None
    weights: pd.Series | None = None
    files: dict[str, str] = field(default_factory=dict)
    # No argument, so that a copy with other rows, by `dataclasses.replace`, does not inherit it.
    _matrix: Matrix | None = field(default=None, init=False, repr=False)

    @cached_property
    def split_groups(self) -> np.ndarray:
        """A number that the rows of a group, and a row and its copies, share."""
        cases = cases_of_table(self.X, self.y.to_numpy(), classes=self.task != "regression")
        if self.groups is None:
            return cases
        return joined_by_copies(pd.factorize(self.groups, use_na_sentinel=False)[0], cases)

    def frame(self) -> pd.DataFrame:
        """The features, the target, and any groups and weights, side by side."""
        return pd.concat([self.X, self.y, self.groups, self.weights], axis=1)

    def take(self, positions: np.ndarray) -> "Dataset":
        """The rows at these positions, numbered afresh."""
        X, y, groups, weights = (
            None if part is None else part.iloc[positions].reset_index(drop=True)
            for part in (self.X, self.y, self.groups, self.weights)
        )
        return replace(self, X=X, y=y, groups=groups, weights=weights)

    def mapping(self, matrix: Matrix) -> "Dataset":
        """This data set with the features of `matrix`: read-only, and read only when used."""
        X = pd.DataFrame(np.load(matrix.path, mmap_mode="r"), columns=matrix.columns, copy=False)
        mapped = replace(self, X=X)
        object.__setattr__(mapped, "_matrix", matrix)
        return mapped

    def sha256(self) -> str:
        """A hash of the values, so that the format of the file does not enter it."""
        if self._matrix:
            return self._matrix.sha256
        rows = pd.util.hash_pandas_object(self.frame(), index=False)
        return hashlib.sha256(rows.to_numpy().tobytes()).hexdigest()

    def save(self, path: Path) -> None:
        """Write an Arrow file. Mapped features go beside it, with the suffix .npy."""
        parts = {"y": self.y, "groups": self.groups, "weights": self.weights}
        columns = {role: part.name for role, part in parts.items() if part is not None}
        about = {"columns": columns, "task": self.task, "split": self.split}
        if self.files:
            about["files"] = self.files
        if self._matrix:
            about["matrix"] = asdict(self._matrix) | {"path": path.with_suffix(".npy").name}
            _link(self._matrix.path, path.with_suffix(".npy"))
        frame = pd.concat(parts.values(), axis=1) if self._matrix else self.frame()
        table = pa.Table.from_pandas(frame, preserve_index=False)
        metadata = table.schema.metadata | {b"gambench": json.dumps(about)}
        with replacing(path) as partial:
            feather.write_feather(table.replace_schema_metadata(metadata), partial)

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        """Read a file that `save` wrote."""
        table = feather.read_table(path)
        about = json.loads(table.schema.metadata[b"gambench"])
        X = table.to_pandas()
        parts = {role: X.pop(name) for role, name in about["columns"].items()}
        files = about.get("files", {})
        dataset = cls(X, task=about["task"], split=about["split"], files=files, **parts)
        if matrix := about.get("matrix"):
            return dataset.mapping(Matrix(**matrix | {"path": path.with_name(matrix["path"])}))
        return dataset


def _link(original: Path, path: Path) -> None:
    """A hard link takes no room and outlives the original. Another file system gets a copy."""
    if path.exists() and path.samefile(original):
        return
    with replacing(path) as partial:
        try:
            partial.hardlink_to(original)
        except OSError:
            shutil.copyfile(original, partial)
