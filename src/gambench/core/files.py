"""Writing a file so that it is either whole or absent, and telling whether it still is whole."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

from gambench.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def require_writable(folder: Path) -> None:
    """Make `folder` if need be, and refuse it before any work if no file can be written there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder.absolute()}: {error.strerror}. Use another folder, or a "
            "copy of this one."
        ) from error


def is_intact(path: Path) -> bool:
    """For NumPy's .npz, a prepared .arrow table, .gz and .json. An absent file is not intact."""
    try:
        if path.suffix == ".arrow":
            return _table_opens(path)
        status = path.stat()
        return _reads_to_its_end(path, status.st_ino, status.st_size, status.st_mtime_ns)
    except (OSError, EOFError, ValueError, KeyError, RuntimeError, BadZipFile, zlib.error):
        return False


# A run asks about each file several times.
@lru_cache(maxsize=2**16)
def _reads_to_its_end(path: Path, *_version: int) -> bool:
    if path.suffix == ".npz":
        with ZipFile(path) as archive:
            return archive.testzip() is None
    if path.suffix == ".gz":
        return bool(gzip.decompress(path.read_bytes()))
    return bool(json.loads(path.read_bytes()))


def _table_opens(path: Path) -> bool:
    """Arrow keeps its index at the end of a file, and NumPy maps none that is too short."""
    import numpy as np
    import pyarrow as pa

    with pa.memory_map(str(path)) as file:
        about = json.loads(pa.ipc.open_file(file).schema.metadata[b"gambench"])
    if matrix := about.get("matrix"):
        np.load(path.with_name(matrix["path"]), mmap_mode="r")
    return True
