"""Large tables: read in blocks, converted once, and mapped."""

import hashlib
import io
import shutil
import tracemalloc
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from gambench.core.cards import DatasetCard
from gambench.core.files import is_intact
from gambench.data import Dataset, streamed, supplied
from gambench.data.preparing import prepare
from gambench.errors import InputError

CARD = DatasetCard(
    name="big",
    label="Big",
    task="regression",
    target="y",
    source={"file": "t.csv"},
    loader="gambench.data.streamed.delimited",
)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GAMBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(streamed, "_BLOCK_BYTES", 2**16)
    return tmp_path / "cache"


def put(folder, content=b"a,y,b\n1,2,3\n4,5,6\n"):
    (folder / "t.csv").write_bytes(content)
    return folder / "t.csv"


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    X=arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2, max_side=6),
        elements=st.just(0) | st.floats(width=32, allow_nan=False, allow_infinity=False),
    ),
    block_bytes=st.integers(1, 200),
    end=st.sampled_from(["\n", "\r\n"]),
    closed=st.booleans(),
)
def test_blocks_of_any_size_give_back_every_value(X, block_bytes, end, closed):
    def read(loader, lines, **options):
        stream = io.BytesIO((end.join(lines) + end * closed).encode())
        with patch.object(streamed, "_BLOCK_BYTES", block_bytes):
            frame = pd.concat(loader(stream, **options))
        assert_array_equal(frame.pop("label"), range(len(X)))
        assert list(frame) == [f"x{index + 1}" for index in range(X.shape[1])]
        assert_array_equal(frame, X)

    rows = list(enumerate(X.tolist()))
    read(streamed.delimited, [",".join(map(repr, [y, *row])) for y, row in rows], names=["label"])
    sparse = [
        f"{y} " + " ".join(f"{i}:{x!r}" for i, x in enumerate(row, 1) if x) for y, row in rows
    ]
    read(streamed.libsvm, sparse, n_features=X.shape[1])


def test_a_header_blanks_and_dropped_columns_are_honoured(tmp_path):
    path = put(tmp_path, b'\xef\xbb\xbf"a",y,b,c\n1,0.1,,0\n2,,3,0\n\n4,5,6,0\n')
    dataset = prepare(CARD.model_copy(update={"drop": ("c",)}), path)
    expected = pd.DataFrame({"a": [1, 4], "b": [np.nan, 6]}, dtype=np.float32)
    pd.testing.assert_frame_equal(dataset.X, expected)
    assert dataset.y.tolist() == [0.1, 5]


def test_neither_converting_nor_opening_holds_the_table_in_memory(tmp_path):
    n_rows, n_features = 10_000, 100
    header = ",".join(["y", *(f"f{index}" for index in range(n_features))])
    path = put(tmp_path, f"{header}\n".encode() + (b"1" + b",0.25" * n_features + b"\n") * n_rows)
    tracemalloc.start()
    try:
        prepare(CARD, path).save(tmp_path / "t.arrow")
        dataset = Dataset.load(tmp_path / "t.arrow")
        dataset.sha256()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert dataset.X.shape == (n_rows, n_features)
    assert peak < 0.6 * n_rows * n_features * 4


def test_a_file_is_converted_once_and_its_results_outlive_the_cache(tmp_path, cache, monkeypatch):
    first = prepare(CARD, put(tmp_path))
    monkeypatch.setattr(streamed, "_blocks", None)
    prepare(CARD, put(tmp_path)).save(tmp_path / "results/t.arrow")
    shutil.rmtree(cache)
    again = Dataset.load((tmp_path / "results").rename(tmp_path / "moved") / "t.arrow")
    assert_array_equal(again.X, [[1, 3], [4, 6]])
    assert (again.sha256(), again.files) == (first.sha256(), first.files)


def test_other_values_have_another_hash(tmp_path):
    first, second = (
        prepare(CARD, put(tmp_path)),
        prepare(CARD, put(tmp_path, b"a,y,b\n1,2,3\n4,5,7")),
    )
    fewer = replace(first, X=first.X[["a"]])
    assert len({first.sha256(), second.sha256(), fewer.sha256()}) == 3


def test_a_failed_conversion_says_where_and_keeps_nothing(tmp_path, cache):
    with pytest.raises(InputError, match=r"t\.csv after row [\d,]+: .*'oops'"):
        prepare(CARD, put(tmp_path, b"a,y\n" + b"1,2\n" * 20_000 + b"oops,2\n"))
    assert list((cache / "big").iterdir()) == []


def test_a_large_file_is_hashed_once_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(supplied, "_FEWEST_BYTES_REMEMBERED", 1)
    path = put(tmp_path, b"one")
    with patch.object(hashlib, "file_digest", wraps=hashlib.file_digest) as reads:
        assert (
            supplied.checksum(path) == supplied.checksum(path) == hashlib.sha256(b"one").hexdigest()
        )
        assert reads.call_count == 1
    assert supplied.checksum(put(tmp_path, b"other")) == hashlib.sha256(b"other").hexdigest()


def test_a_matrix_that_is_cut_short_is_converted_again(tmp_path):
    table, source = tmp_path / "run/big.arrow", put(tmp_path)
    prepare(CARD, source).save(table)
    assert is_intact(table)
    # The run's matrix is a hard link, so this cuts the cache's too.
    matrix = table.with_suffix(".npy")
    matrix.write_bytes(matrix.read_bytes()[:-4])
    assert not is_intact(table)
    assert_array_equal(prepare(CARD, source).X, [[1, 3], [4, 6]])
