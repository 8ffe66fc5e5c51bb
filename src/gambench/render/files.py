"""Writing the tables and figures of sections into a folder, and removing those of earlier ones."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from gambench.core.files import write_text
from gambench.render.csv import csv_text
from gambench.render.drawing import figure_paths, write_figure
from gambench.render.latex import table_latex
from gambench.render.markdown import table_markdown
from gambench.render.parallel import call_all
from gambench.render.section import Section
from gambench.render.terminal import table_text

FILE_LIST = ".report-files"
TABLE_WRITERS = {"md": table_markdown, "tex": table_latex, "txt": table_text}


def write_files(
    root: Path, sections: Sequence[Section], *, n_jobs: int = 1, unlisted: str = ""
) -> None:
    """Write `tables/` and `figures/`, and remove what only an earlier call wrote there.

    Parameters
    ----------
    root : Path
        The folder. It keeps a list of the written files, so that no other is ever removed.
    sections : sequence of Section
    n_jobs : int
        How many processes draw.
    unlisted : str
        A regular expression for the paths that count as written earlier if there is no list.

    Examples
    --------
    >>> write_files(Path("out"), [section])  # doctest: +SKIP
    """
    texts = dict(_table_files(root, sections))
    figures = [figure for section in sections for figure in section.figure_list if figure.name]
    current = {*texts, *(path for figure in figures for path in figure_paths(root, figure.name))}
    for path in _written_earlier(root, unlisted) - current:
        path.unlink()
    # The list comes before its files, so that it also has those of a call that is stopped.
    names = sorted(path.relative_to(root).as_posix() for path in current)
    write_text(root / FILE_LIST, "".join(f"{name}\n" for name in names))
    for path, text in texts.items():
        write_text(path, text)
    call_all([partial(write_figure, figure, root) for figure in figures if figure.panels], n_jobs)


def _table_files(root: Path, sections: Sequence[Section]) -> Iterator[tuple[Path, str]]:
    by_name = defaultdict(list)
    for table in (table for section in sections for table in section.tables if table.name):
        by_name[table.name].append(table)
    for name, tables in by_name.items():
        if values := [csv_text(table.values) for table in tables if table.values is not None]:
            without_headers = (text.partition("\n")[2] for text in values[1:])
            yield root / "tables" / f"{name}.csv", "".join([values[0], *without_headers])
        if shown := [table for table in tables if table.header]:
            for suffix, writer in TABLE_WRITERS.items():
                yield root / "tables" / f"{name}.{suffix}", "\n".join(map(writer, shown))


def _written_earlier(root: Path, unlisted: str) -> set[Path]:
    # A folder may come from someone else, whose list could name any path. Only these may go.
    paths = (path for folder in ("tables", "figures") for path in (root / folder).rglob("*"))
    present = {path.relative_to(root).as_posix() for path in paths if path.is_file()}
    if (root / FILE_LIST).exists():
        names = present & set((root / FILE_LIST).read_text(encoding="utf-8").splitlines())
    else:
        names = {name for name in present if re.fullmatch(unlisted, name)}
    return {root / name for name in names}
