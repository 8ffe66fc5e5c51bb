"""From a card and its checked files to a data set."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from inspect import isgeneratorfunction
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from filelock import FileLock

from gambench.core.cards import DatasetCard, Source, digest, load_cards, look_up, resolve
from gambench.core.files import is_intact
from gambench.data.archives import DAMAGE, is_wrapped, unpacked, unwrapped
from gambench.data.dataset import Dataset
from gambench.data.download import fetch_all
from gambench.data.matrix import MatrixWriter, writing
from gambench.data.supplied import cache_dir, checksum
from gambench.errors import InputError, did_you_mean


def load_dataset(name: str, data_dir: str | Path = "data") -> Dataset:
    """A built-in data set, from `data_dir` or else downloaded into the cache.

    Parameters
    ----------
    name : str
        The name of its card, such as "wine". `gambench list` shows them all.
    data_dir : str or Path, default="data"
        Where to look for its files first, also in a subfolder of its name. Nothing is written
        there: downloads go to the folder `GAMBENCH_CACHE`, or else to the user's cache.

    Returns
    -------
    Dataset

    Raises
    ------
    InputError
        If no file with the card's checksum can be had. The message says what to put where.

    Examples
    --------
    >>> from gambench.data import load_dataset
    >>> data = load_dataset("synthetic_binary")
    >>> data.task, list(data.X)
    ('binary', ['wave', 'step', 'slope', 'colour', 'noise'])
    """
    card = look_up(name, load_cards().datasets, "data set")
    return prepare(card, *fetch_all(card, [Path(data_dir)]))


def prepare(card: DatasetCard, *paths: Path) -> Dataset:
    """Run the card's loader on a file for each source, and set target, groups and weights apart.

    What a loader yields in blocks is converted once, into the cache, and mapped from there.
    """
    if isgeneratorfunction(resolve(card.loader)):
        key = digest([card.fingerprint(), list(_checksums(card, paths).values())])
        kept = cache_dir() / card.name / f"{key}.arrow"
        with FileLock(cache_dir() / ".locks" / card.name):
            if not is_intact(kept):
                kept.unlink(missing_ok=True)
                with writing(kept.with_suffix(".npy")) as writer:
                    others = _assemble(card, paths, writer)
                    others.mapping(writer.finish(others.sha256())).save(kept)
        dataset = Dataset.load(kept)
    else:
        dataset = _assemble(card, paths)
    _check_size(card, dataset, paths)
    _check_target(card, dataset.y)
    return dataset


def _assemble(
    card: DatasetCard, paths: Sequence[Path], writer: MatrixWriter | None = None
) -> Dataset:
    """With a `writer`, the features go to it, and the data set has only the other columns."""
    apart = [name for name in (card.target, card.group, card.weight) if name is not None]
    if writer and card.categorical:
        raise InputError(
            f"{card.loader} reads numbers only, so {card.name!r} can have no categories."
        )
    split = card.split.model_dump(exclude_none=True)
    frames, missing = [], 0
    for part, frame in _frames(card, paths):
        for column in (*apart, *card.drop, *card.categorical, *card.monotone):
            if column not in frame.columns:
                hint = did_you_mean(column, frame.columns)
                raise InputError(f"Column {column!r} is not in data set {card.name!r}.{hint}")
        used = frame[card.target].notna()
        missing += int((~used).sum())
        if card.weight is not None:
            used &= (frame[card.weight] != 0).fillna(False)
        frame = frame if used.all() else frame[used]
        if part in ("validation", "test"):
            split[f"{part}_rows"] = split.get(f"{part}_rows", 0) + len(frame)
        if writer:
            writer.append(frame.drop(columns=[*apart, *card.drop]))
        # Without the copy, a view would keep each block's features in memory.
        frames.append(frame[apart].copy() if writer else frame)
    if missing:
        print(f"Dropped {missing:,} rows of {card.label} that have no {card.target}.")
    if any(set(frame.columns) != set(frames[0].columns) for frame in frames):
        raise InputError("The files of one data set must all have the same columns.")
    table = pd.concat(frames, ignore_index=True)
    X = table.astype(dict.fromkeys(card.categorical, "category"))
    X = X.drop(columns=[*apart, *card.drop], errors="ignore")
    groups = None if card.group is None else table[card.group]
    weights = None if card.weight is None else table[card.weight]
    return Dataset(
        X, table[card.target], card.task, split, groups, weights, _checksums(card, paths)
    )


def _frames(card: DatasetCard, paths: Sequence[Path]) -> Iterator[tuple[str | None, pd.DataFrame]]:
    """Each frame that the loader gives, with the part of the split that its file is."""
    loader = resolve(card.loader)
    if not card.sources:
        made = loader(**card.options)
        yield from ((None, frame) for frame in (made if isgeneratorfunction(loader) else [made]))
    for source, path in zip(card.sources, paths, strict=True):
        n_rows = 0
        try:
            for frame in _read(loader, card.options, source, path):
                n_rows += len(frame)
                yield source.part, frame
        except InputError:
            raise
        except (*DAMAGE, ValueError) as error:
            where = f" after row {n_rows:,}" if n_rows else ""
            raise InputError(
                f"Cannot read {path}{where}: {str(error).strip()[:300]}. It may be cut short, or "
                f"not be the file that card {card.name!r} describes."
            ) from error
        if not n_rows:
            raise InputError(f"{path} has no rows.")


def _read(loader: Callable, options: dict, source: Source, path: Path) -> Iterator[pd.DataFrame]:
    with ExitStack() as stack:
        if isgeneratorfunction(loader):
            yield from loader(stack.enter_context(unpacked(source, path)), **options)
            return
        if source.member or is_wrapped(source, path):
            # Such a loader takes a path, and may go by its suffix.
            stream = stack.enter_context(unwrapped(source, path, source.member))
            folder = stack.enter_context(TemporaryDirectory())
            path = Path(folder, Path(source.member or source.file).name)
            with path.open("wb") as file:
                shutil.copyfileobj(stream, file)
        yield loader(path, **options)


def _checksums(card: DatasetCard, paths: Sequence[Path]) -> dict[str, str]:
    return {
        source.file: source.sha256 or checksum(path)
        for source, path in zip(card.sources, paths, strict=True)
    }


def _check_size(card: DatasetCard, dataset: Dataset, paths: Sequence[Path]) -> None:
    """Without a checksum, only its size shows that a file was cut short at the end of a line."""
    if card.size is None or all(source.sha256 for source in card.sources):
        return
    if (shape := dataset.X.shape) != (card.size.rows, card.size.features):
        raise InputError(
            f"{card.label} should have {card.size.rows:,} rows and {card.size.features:,} "
            f"features, but has {shape[0]:,} and {shape[1]:,} in {', '.join(map(str, paths))}. A "
            f"file is cut short or of another version. To use it all the same, copy "
            f"{card.name}.yaml to a folder of your own, change its size, and pass --cards."
        )


def _check_target(card: DatasetCard, y: pd.Series) -> None:
    count = y.nunique()
    suits = {
        "regression": pd.api.types.is_numeric_dtype(y),
        "binary": count == 2,
        "multiclass": count > 2,
    }
    if not suits[card.task]:
        raise InputError(
            f"The task of {card.name!r} is {card.task}, but its target {card.target!r} has "
            f"{count:,} distinct values of type {y.dtype}."
        )
