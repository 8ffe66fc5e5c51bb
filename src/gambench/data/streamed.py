"""Loaders for large tables of numbers: each yields frames of a few megabytes, in file order.

The features go to one float32 file in the cache, which results folders link to and jobs map.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

_BLOCK_BYTES = 2**22


def delimited(
    stream: IO[bytes], names: Sequence[str] = (), sep: str = ","
) -> Iterator[pd.DataFrame]:
    """Under a header, or else `names` names the first columns and the rest are x1, x2, ..."""
    first = stream.readline()
    fields = next(csv.reader([first.decode("utf-8-sig")], delimiter=sep))
    columns = [*names, *_numbered(len(fields) - len(names))] if names else fields
    for block in _blocks(stream, first if names else b""):
        yield arrow_csv.read_csv(
            pa.py_buffer(block),
            arrow_csv.ReadOptions(column_names=columns, use_threads=False, block_size=len(block)),
            arrow_csv.ParseOptions(delimiter=sep),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.float64())),
        ).to_pandas(use_threads=False)


def libsvm(stream: IO[bytes], n_features: int, qid: bool = False) -> Iterator[pd.DataFrame]:
    """Lines of `label [qid:7] 1:0.5 4:2`, as columns label, qid, x1, x2, ... A gap is 0."""
    from sklearn.datasets import load_svmlight_file

    columns = pd.Index(_numbered(n_features))
    # A block of short lines can stand for far more zeros than it has bytes.
    step = max(1, _BLOCK_BYTES // n_features)
    for block in _blocks(stream):
        X, label, *ids = load_svmlight_file(
            io.BytesIO(block),
            n_features=n_features,
            dtype=np.float32,
            zero_based=False,
            query_id=qid,
        )
        if qid and len(ids[0]) != len(label):
            raise ValueError("a line has no qid")
        apart = dict(zip(["label", "qid"], [label, *ids], strict=False))
        for start in range(0, len(label), step):
            rows = slice(start, start + step)
            frame = pd.DataFrame(X[rows].toarray(), columns=columns, copy=False)
            yield frame.assign(**{name: values[rows] for name, values in apart.items()})


def _numbered(count: int) -> list[str]:
    return [f"x{number}" for number in range(1, count + 1)]


def _blocks(stream: IO[bytes], start: bytes = b"") -> Iterator[bytes]:
    """Whole lines. The libraries' own streaming reads ahead without a bound, or must seek."""
    while block := start + stream.read(_BLOCK_BYTES) + stream.readline():
        yield block
        start = b""
