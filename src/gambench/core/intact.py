"""Whether a file that gambench wrote is still whole. Each format carries its own proof."""

import gzip
import json
import zlib
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile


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
