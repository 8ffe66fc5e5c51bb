"""A user's file of other people's figures, read as checked rows."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, FiniteFloat

from gambench.core.cards import Strict, validate
from gambench.errors import InputError, did_you_mean


def _with_a_point(value: Any) -> Any:
    """Spreadsheets in many countries write 0,85, and papers a true minus sign."""
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\D?[1-9]\d{0,2},\d{3}", value):
        raise ValueError(f"{value} could be a fraction or thousands; write it without the comma")
    return value.replace(",", ".").replace("\N{MINUS SIGN}", "-")


Number = Annotated[FiniteFloat, BeforeValidator(_with_a_point)]
Row = TypeVar("Row", bound=Strict)


def read_rows(kind: type[Row], path: Path) -> Iterator[tuple[str, Row]]:
    """Each row, after the words that say where it is. Headers may have any case."""
    # A report without files of the user's should not pay for importing the readers.
    from gambench.core.schema import TextFormat
    from gambench.core.table_files.reader import read_cells, require_columns

    try:
        cells = read_cells(path, TextFormat()).dropna(how="all")
    except InputError as error:
        # The reader goes on to advise flags that only the commands for data tables have.
        raise InputError(re.sub(r"(, or pass|\. Choose one with) --.*", ".", str(error))) from error
    cells = cells.rename(columns=str.lower).filter(regex="^(?!unnamed: )")
    if len(repeated := cells.columns[cells.columns.duplicated()]):
        raise InputError(f"{path.name} has two columns named {repeated[0]!r}.")
    fields = kind.model_fields
    require_columns((name for name, field in fields.items() if field.is_required()), cells, path)
    for name in cells.columns:
        if name not in fields:
            hint = did_you_mean(name, fields) or f" Its columns can be {', '.join(fields)}."
            raise InputError(f"{path.name} has an unknown column, {name!r}.{hint}")
    for number, row in cells.astype("string").fillna("").to_dict("index").items():
        where = f"{path.name}, data row {number}"
        yield where, checked(kind, row, where)


def checked(kind: type[Row], cells: Mapping[str, str], where: str) -> Row:
    filled = {name: text.strip() for name, text in cells.items() if text.strip()}
    return validate(kind, filled, where)


def bare(name: str) -> str:
    """What NODE-GA²M and node_ga2m have in common."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def find_name(text: str, labels: Mapping[str, str]) -> str | None:
    """The name that is `text` or has it as its label, however it is capitalised or punctuated."""
    wanted = bare(text)
    fitting = [name for name, label in labels.items() if wanted in (bare(name), bare(label))]
    return min(fitting, key=lambda name: (name != text, bare(name) != wanted), default=None)
