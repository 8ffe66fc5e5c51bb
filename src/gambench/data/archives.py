"""Reading a card's file where it lies: plain, compressed, or inside a zip archive."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from gambench.core.cards import Source

COMPRESSIONS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGE = (OSError, EOFError, BadZipFile, zlib.error, lzma.LZMAError)


def member_named(archive: ZipFile, file: str) -> str | None:
    return next((name for name in archive.namelist() if PurePosixPath(name).name == file), None)


def is_wrapped(source: Source, path: Path) -> bool:
    """Whether `path` holds the card's file, as opposed to being it."""
    return path.name != source.file and path.suffix in (".zip", *COMPRESSIONS)


@contextmanager
def unwrapped(source: Source, path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    """The bytes of the card's file, which its checksum describes, or of a `member` of it."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        if is_wrapped(source, path) and path.suffix == ".zip":
            archive = stack.enter_context(ZipFile(stream))
            stream = stack.enter_context(archive.open(member_named(archive, source.file) or ""))
        elif is_wrapped(source, path):
            stream = stack.enter_context(COMPRESSIONS[path.suffix](stream))
        if member is not None:
            archive = stack.enter_context(ZipFile(stream))
            if member not in archive.namelist():
                raise BadZipFile(f"it does not hold {member}")
            stream = stack.enter_context(archive.open(member))
        yield stream


@contextmanager
def unpacked(source: Source, path: Path) -> Iterator[IO[bytes]]:
    """The bytes to parse: those of the card's file or its member, without their compression."""
    name = source.member or (source.file if is_wrapped(source, path) else path.name)
    decompress = COMPRESSIONS.get(Path(name).suffix, nullcontext)
    with unwrapped(source, path, source.member) as packed, decompress(packed) as stream:
        yield stream
