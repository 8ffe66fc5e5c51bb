"""Tables and columns of pandas, polars, Arrow and NumPy, as pandas with a few plain types."""

from typing import Any, Literal

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from gambench.core.schema.categories import category_label
from gambench.core.schema.text_format import TEXT
from gambench.errors import InputError, UnreadableTypeError

Content = Literal["numbers", "booleans", "dates", "durations", "text"]

_CONTENT_BY_KIND: dict[str, Content] = {
    **dict.fromkeys("iuf", "numbers"),
    "b": "booleans",
    "M": "dates",
    "m": "durations",
}
_NUMERIC_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal")


def has_names(X: Any) -> bool:
    """Whether `X` names its columns, other than by pandas' default of 0, 1, 2, ..."""
    if isinstance(X, pd.DataFrame):
        return not X.columns.equals(pd.RangeIndex(X.shape[1]))
    if isinstance(X, np.ndarray):
        return X.dtype.names is not None
    return isinstance(X, pa.RecordBatch) or nw.dependencies.is_into_dataframe(X)


def as_frame(X: Any) -> pd.DataFrame:
    """A frame with distinct text names over the same data; unnamed columns are x0, x1, ..."""
    if isinstance(X, pd.DataFrame):
        frame = X.copy(deep=False)
    elif not has_names(X):
        frame = _from_array(X)
    else:
        frame = pd.DataFrame(X) if isinstance(X, np.ndarray) else _from_other_library(X)
    numbered = set(frame.columns) == set(range(frame.shape[1]))
    names = (f"x{label}" if numbered else str(label) for label in frame.columns)
    frame.columns = pd.Index(list(names), dtype=object)
    _refuse_repeats(frame.columns)
    return frame


def _refuse_repeats(names: pd.Index) -> None:
    if names.has_duplicates:
        repeated = names[names.duplicated()][0]
        raise InputError(f"Two columns are named {repeated!r}. Rename or drop one.")


def _from_array(X: Any) -> pd.DataFrame:
    if hasattr(X, "toarray"):
        raise InputError("Sparse matrices are not supported. Pass X.toarray().")
    if isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame | pa.RecordBatchReader):
        raise InputError(
            "X is a query, not rows. Run it first, as with X.collect(), X.df() or X.read_all()."
        )
    # Lists go through objects so that one text column does not turn the numbers into text.
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but has shape {array.shape}. Reshape your "
            "data with X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row."
        )
    if array.dtype.kind == "T":
        array = array.astype(object)
    frame = pd.DataFrame(array, copy=False)
    return frame.mask(X.mask) if np.ma.is_masked(X) else frame


def _from_other_library(X: Any) -> pd.DataFrame:
    if isinstance(X, pa.RecordBatch | pa.Table):
        _refuse_repeats(pd.Index(X.schema.names))
        X = pa.table(X)
    columns = {}
    for values in nw.from_native(X, eager_only=True).iter_columns():
        # Arrow has neither Python objects nor integers of 128 bits.
        if values.dtype in (nw.Object, nw.Int128, nw.UInt128):
            columns[values.name] = pd.Series(values.to_list(), dtype=object)
        else:
            columns[values.name] = _from_arrow(values.to_arrow())
    return pd.DataFrame(columns, copy=False)


def _from_arrow(array: pa.Array | pa.ChunkedArray) -> pd.Series:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_union(kind):
        return pd.Series(array.to_pylist(), dtype=object)
    if pa.types.is_dictionary(kind):
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        levels = _from_arrow(array.dictionary)
        # Unless it is ordered, a dictionary lists values as they happened to arrive.
        order = levels.dropna() if kind.ordered else levels.dropna().sort_values()
        known = pd.Index(order.unique())
        codes = np.append(known.get_indexer(levels), -1)
        positions = array.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(codes[positions], known, kind.ordered))
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or kind == pa.string_view():
        return pd.Series(TEXT.__from_arrow__(array.cast(pa.large_string())))
    if pa.types.is_time(kind):
        array = array.cast(pa.time64("us"), safe=False)
    # As floats, long codes would lose their last digits.
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()} if array.null_count else {}
    return array.to_pandas(date_as_object=False, types_mapper=exact.get)


def unwrapped(values: pd.Series) -> pd.Series:
    """Without the storage that only wraps another type: Arrow's, or a sparse one."""
    if isinstance(values.dtype, pd.ArrowDtype):
        return _from_arrow(pa.array(values.array)).set_axis(values.index).rename(values.name)
    return values.sparse.to_dense() if isinstance(values.dtype, pd.SparseDtype) else values


def by_content(values: pd.Series, decimal: str | None = None) -> tuple[Content, pd.Series]:
    """What a column holds, and the column in a dtype made for that.

    Times of day, and values of several types, become text; numbers among it take `decimal`.
    """
    values = unwrapped(values)
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = pd.Series(np.asarray(values), values.index, name=values.name)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if content := _CONTENT_BY_KIND.get(values.dtype.kind):
        return content, values
    found = types.infer_dtype(values)
    if found == "complex":
        raise InputError(f"Complex data not supported, as in column {values.name!r}.")
    if found in ("string", "empty"):
        return "text", values.astype(TEXT)
    if found in _NUMERIC_OBJECTS or found == "boolean":
        numbers = values.where(values.notna(), np.nan).infer_objects()
        numbers = numbers if numbers.dtype.kind == "f" else numbers.astype(np.float64)
        return "booleans" if found == "boolean" else "numbers", numbers
    if found in ("timedelta", "timedelta64"):
        return "durations", pd.to_timedelta(values)
    positions, distinct = factorize(values)
    labels = [
        category_label(value).replace(".", decimal or ".")
        if types.is_number(value)
        else category_label(value)
        for value in distinct
    ]
    text = pd.array([*labels, None], dtype=TEXT)[positions]
    return "text", pd.Series(text, values.index, name=values.name)


def factorize(values: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's position among the distinct values, or -1 where it is missing."""
    try:
        positions, index = pd.factorize(unwrapped(values))
        # NumPy's own floats print with no more digits than their precision has.
        distinct = list(np.asarray(index)) if _holds_floats(index) else index.tolist()
        if index.dtype == object:
            distinct = [_single(value) for value in distinct]
    except (TypeError, UnicodeDecodeError) as error:
        raise UnreadableTypeError(
            f"Column {values.name!r} holds lists or binary data, and each argument must be a "
            f"string, a number or a date ({error}). Convert it, or leave it out (--drop)."
        ) from error
    return positions, distinct


def _holds_floats(index: pd.Index) -> bool:
    return getattr(index, "categories", index).dtype.kind == "f"


def _single(value: Any) -> Any:
    if isinstance(value, tuple | frozenset | complex | pd.DateOffset):
        raise TypeError(f"it has a {type(value).__name__}")
    return value.decode() if isinstance(value, bytes) else value
