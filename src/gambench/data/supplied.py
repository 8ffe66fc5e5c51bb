"""The files that a user supplies, and their checksums. Planning a run imports this."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from platformdirs import user_cache_dir

from gambench.core.cards import DatasetCard, Source, digest
from gambench.core.files import write_text
from gambench.data.archives import COMPRESSIONS, member_named, unwrapped

_FEWEST_BYTES_REMEMBERED = 2**25


def cache_dir() -> Path:
    """Downloads go here and never into the data folder, which may be shared or read-only."""
    folder = os.environ.get("GAMBENCH_CACHE") or user_cache_dir("gambench")
    return Path(folder).expanduser().absolute()


def supplied(name: str, source: Source, folders: Sequence[Path]) -> Iterator[Path]:
    """Whatever may be the card's file: itself, compressed or not, then zip archives holding it."""
    places = [place for folder in folders for place in (folder / name, folder)]
    stem, suffix = Path(source.file).stem, Path(source.file).suffix
    others = [stem] if suffix in COMPRESSIONS else [source.file + end for end in COMPRESSIONS]
    for file in (source.file, *others):
        yield from (place / file for place in places if (place / file).is_file())
    for place in places:
        for path in sorted(place.glob("[!.]*.zip")):
            # In the data set's own folder, a damaged archive deserves a word.
            if path.name != source.file and _holds(path, source.file, place.name == name):
                yield path


def _holds(path: Path, file: str, if_damaged: bool) -> bool:
    try:
        with ZipFile(path) as archive:
            return member_named(archive, file) is not None
    except (OSError, BadZipFile):
        return if_damaged


def absent(card: DatasetCard, folders: Sequence[Path]) -> str | None:
    """What to put where, if the user must supply a file and has not. `folders[0]` is for data."""
    if not card.access:
        return None
    missing = [
        source.file for source in card.sources if not any(supplied(card.name, source, folders))
    ]
    if not missing:
        return None
    files, folder = ", ".join(dict.fromkeys(missing)), (folders[0] / card.name).absolute()
    return f"{card.label} is not supplied: put {files} in {folder}. {card.access}"


def pinned(card: DatasetCard, folders: Sequence[Path]) -> DatasetCard:
    """The card with the checksums that it lacks taken from the user's files.

    Its fingerprint then changes when one of them is replaced, and not when it is only moved.
    """
    sources = []
    for source in card.sources:
        if source.sha256 is None and (path := next(supplied(card.name, source, folders), None)):
            # An unreadable file should fail its own data set's job, not the whole plan.
            with suppress(OSError):
                source = source.model_copy(update={"sha256": checksum(path)})
        sources.append(source)
    return card.model_copy(update={"sources": tuple(sources)})


def checksum(path: Path, source: Source | None = None) -> str:
    """The SHA-256 of `path`, or of the file of `source` inside it. A large file is read once."""
    status = path.stat()
    key = digest([status.st_ino, status.st_size, status.st_mtime_ns, source and source.file])
    note = cache_dir() / ".checksums" / key
    large = status.st_size >= _FEWEST_BYTES_REMEMBERED
    if large and note.is_file():
        return note.read_text()
    with unwrapped(source, path) if source else path.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    if large:
        with suppress(OSError):
            write_text(note, found)
    return found
