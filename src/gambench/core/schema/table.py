"""A table's columns: which are in use, why the others are not, and all of them as numbers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from gambench.core.schema.categories import UNSEEN
from gambench.core.schema.column import Column
from gambench.core.schema.drift import warn_of_drift
from gambench.core.schema.frames import as_frame, has_names
from gambench.core.schema.identifiers import could_identify, first_copies, is_identifier
from gambench.core.schema.inference import describe_column, pool_rare
from gambench.core.schema.text_format import Reading, TextFormat
from gambench.core.schema.usual import sample_step, usual_numbers
from gambench.errors import InputError, did_you_mean

MIN_COUNT = 5
_COUNTS_ADVICE = (
    ' If each weight is a number of cases, pass weight_meaning="counts" (--weight-meaning counts).'
)


@dataclass(frozen=True)
class Schema:
    """The one reading of a table, which commands, estimators, saved models and SQL share.

    Attributes
    ----------
    names : tuple of str
        Every input column.
    columns : tuple of Column
        Those in use, each with its `kind`, `unit` and `categories`.
    ignored : dict
        Why each of the others is left out.
    file : dict
        The encoding, separator and sheet that the training file was read with, if given.

    Notes
    -----
    A float32 is the number that it prints as. Whole numbers as text, some with leading zeros, are
    categories. Lists, structs, binary data and complex numbers are errors.

    Training trims spaces and ignores case, except in codes of one or two letters and in a column
    declared categorical. A new value finds its category in another case, padding or type: `7030`
    finds `07030`, `"1.0"` finds `1`, and `True` finds `Yes` in a column of only `Yes` and `No`. A
    value that would fit two finds neither. `pandas.read_csv` turns `NA` and `None` into nulls, so
    if training had just one of those categories and no missing value, a null counts as that one.
    """

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    ignored: dict[str, str]
    file: dict[str, str] = field(default_factory=dict)

    @classmethod
    def infer(
        cls,
        frame: pd.DataFrame,
        categorical: Collection[str] = (),
        *,
        keep: Collection[str] = (),
        min_count: int = MIN_COUNT,
        repeats: np.ndarray | None = None,
        target: np.ndarray | None = None,
    ) -> "Schema":
        """Describe a frame from `as_frame`.

        `categorical` names columns to take as categories, and `keep` those that are no identifiers.
        `repeats` is how many rows each stands for. `target` helps to tell copies from rows alike.
        """
        found, ignored, read = [], {}, {}
        for name in frame.columns:
            column = describe_column(frame[name], TextFormat(), name in categorical)
            encoded = column.encode(frame[name])
            # Text is slow to read again. Numbers are not, and copies of them all would be large.
            if frame[name].dtype.kind == "O":
                read[name] = encoded
            missing = np.isnan(encoded)
            if missing.all():
                ignored[name] = "empty"
            elif (encoded == encoded[0]).all():
                ignored[name] = "constant"
            else:
                if column.kind != "category":
                    column = replace(column, usual=usual_numbers(encoded, missing.mean()))
                suspect = column.kind != "date" and name not in keep
                found.append((column, suspect and could_identify(encoded[~missing])))

        def codes_of(column: Column) -> np.ndarray:
            return read[column.name] if column.name in read else column.encode(frame[column.name])

        @cache
        def originals() -> np.ndarray:
            # With one column, rows that are alike need not be copies.
            if len(found) == 1:
                return np.ones(len(frame), dtype=bool)
            encoded = (codes_of(column) for column, _ in found)
            labels = [] if target is None else [pd.factorize(target)[0]]
            return first_copies(chain(encoded, labels), len(frame))

        columns = []
        for column, suspect in found:
            if suspect:
                encoded = codes_of(column)
                rows = originals() & ~np.isnan(encoded)
                if is_identifier(column, encoded[rows], None if repeats is None else repeats[rows]):
                    ignored[column.name] = "identifier"
                    continue
            if column.kind == "category":
                column = pool_rare(column, frame[column.name], codes_of(column), repeats, min_count)
                if len(column.categories) + bool(column.usual.missing) < 2 or not column.categories:
                    ignored[column.name] = "rare categories"
                    continue
            columns.append(column)
        in_order = {name: ignored[name] for name in frame.columns if name in ignored}
        return cls(tuple(frame.columns), tuple(columns), in_order)

    def left_out(self, reason: str) -> list[str]:
        return [name for name, why in self.ignored.items() if why == reason]

    def identifier_note(self, relative_weights: bool = False) -> str | None:
        if not (names := self.left_out("identifier")):
            return None
        return (
            f"Left out, as they look like identifiers: {names}. If one is a measurement or a "
            "time, name it in keep_columns (--keep-columns)."
        ) + _COUNTS_ADVICE * relative_weights

    def rare_note(self, relative_weights: bool = False) -> str | None:
        pooled = [
            column.name
            for column in self.columns
            if column.pooled and 2 * column.usual.strange > 1 - column.usual.missing
        ]
        faults = []
        if names := self.left_out("rare categories"):
            faults.append(f"Left out, as they have too few common categories: {names}.")
        if pooled:
            faults.append(f"Pooled as one category in most rows, whose own are rare: {pooled}.")
        advice = "To name rarer ones, which may identify people, lower min_count (--min-count)."
        return " ".join([*faults, advice]) + _COUNTS_ADVICE * relative_weights if faults else None

    def read_as(self, reading: Reading) -> "Schema":
        """This schema, for values that are written as in the file that its rows came from."""
        columns = (
            replace(
                column,
                unit=reading.units.get(column.name, column.unit),
                text_format=TextFormat(
                    reading.decimal,
                    reading.date_formats.get(column.name),
                    tuple(reading.missing),
                    column.name in reading.grouped,
                ),
            )
            for column in self.columns
        )
        return replace(self, columns=tuple(columns), file=dict(reading.file))

    def named(self, X: Any, reader: str = "the model") -> pd.DataFrame:
        """`X` under this schema's names: its own if it has any, otherwise given by position."""
        frame = as_frame(X)
        if not has_names(X):
            if frame.shape[1] != len(self.names):
                raise InputError(
                    f"X has {frame.shape[1]} features, but {reader} is expecting "
                    f"{len(self.names)} features as input."
                )
            frame.columns = pd.Index(self.names, dtype=object)
        given = set(frame.columns)
        for column in self.columns:
            if column.name in given:
                continue
            # The commands trim a header's names, and pandas does not.
            spare = given - set(self.names)
            padded = [name for name in spare if name.strip() == column.name.strip()]
            if len(padded) == 1:
                frame = frame.rename(columns={padded[0]: column.name})
            else:
                hint = did_you_mean(column.name, spare)
                raise InputError(f"The model needs column {column.name!r}, which is absent.{hint}")
        return frame

    def encoded_columns(self, frame: pd.DataFrame) -> list[np.ndarray]:
        """Each column in use, from a frame that `named` gave."""
        return [column.encode(frame[column.name]) for column in self.columns]

    def encode(self, X: Any) -> np.ndarray:
        """`(n_rows, n_columns)`, with each column contiguous."""
        frame = self.named(X)
        encoded = np.empty((len(frame), len(self.columns)), order="F")
        for position, column in enumerate(self.columns):
            encoded[:, position] = column.encode(frame[column.name])
        return encoded

    def encode_training(self, frame: pd.DataFrame) -> np.ndarray:
        """Rows too few even for a pool count as the commonest category, and so leave no trace."""
        encoded = self.encode(frame)
        for column, codes in zip(self.columns, encoded.T, strict=True):
            if column.kind == "category" and (unnamed := codes == UNSEEN).any():
                codes[unnamed] = np.bincount(codes[codes >= 0].astype(np.intp)).argmax()
        return encoded

    def encode_new(self, X: Any) -> np.ndarray:
        """`encode`, with a warning for each column that is much unlike its training values."""
        encoded = self.encode(X)
        warn_of_drift(self.columns, list(encoded[:: sample_step(len(encoded))].T))
        return encoded

    def to_plain(self) -> dict[str, Any]:
        return vars(self) | {"columns": [column.to_plain() for column in self.columns]}

    @classmethod
    def from_plain(cls, fields: Mapping[str, Any]) -> "Schema":
        columns = tuple(Column.from_plain(column) for column in fields["columns"])
        names, file = tuple(fields["names"]), dict(fields.get("file", {}))
        if absent := {column.name for column in columns} - set(names):
            raise ValueError(f"column {min(absent)!r} is not among the names")
        if not all(isinstance(setting, str) for setting in file.values()):
            raise ValueError("the settings of the training file must be text")
        return cls(names, columns, dict(fields["ignored"]), file)
