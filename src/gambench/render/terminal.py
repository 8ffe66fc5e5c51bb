"""Tables and sections as plain text of a given width."""

import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from gambench.core.safe_text import one_line, shorten
from gambench.render.section import Section
from gambench.render.table import Table

_WIDEST_NAME = 20


def section_text(section: Section, width: int = 100) -> str:
    """The sentences, and the tables that are not folded."""
    sentences = [_text(_wrapped(section.sentences, width))] if section.sentences else []
    tables = [table for table in section.tables if table.header and not table.folded]
    return "\n".join([*sentences, *(table_text(table, width) for table in tables)])


def table_text(table: Table, width: int = 100) -> str:
    """Columns that would pass `width` carry on in a block below."""
    names = [_name_lines(name) for name in table.header]
    depth = max(map(len, names))
    names = [[""] * (depth - len(lines)) + lines for lines in names]
    labels = [""] * (depth + len(table.rows))
    # A group's name has a line of its own, and its rows are indented.
    for column in range(table.grouped, table.n_labels):
        texts = [*names[column], *(shorten(str(row[column]), width // 3) for row in table.entries)]
        size, gap = max(map(cell_len, texts)), "  " if column else ""
        labels = _beside(labels, [gap + set_cell_size(text, size) for text in texts])
    blocks = [labels]
    for column in range(table.n_labels, len(table.header)):
        lines = _number_column(table, column, names[column])
        if blocks[-1] is not labels and cell_len(blocks[-1][0] + lines[0]) > width:
            blocks.append(labels)
        blocks[-1] = _beside(blocks[-1], lines)

    output = _wrapped([table.title], width)
    for block in blocks:
        rule, body = "─" * cell_len(block[0]), iter(block[depth:])
        output += ["", *filter(str.strip, block[:depth]), rule]
        for group in table.groups:
            output += [shorten(str(group[0][0]), width)] if table.grouped else []
            output += [next(body) for _ in group]
        output.append(rule)
    return _text(output + _wrapped(table.explained_notes("* Best of its group."), width))


def _name_lines(name: str) -> list[str]:
    lines = (textwrap.wrap(one_line(line), _WIDEST_NAME) for line in name.split("\n"))
    return [part for parts in lines for part in parts]


def _number_column(table: Table, column: int, name: Sequence[str]) -> list[str]:
    """Set flush right, with room for the star of the best."""
    lines = [f"{line} " for line in name]
    for row in table.entries:
        lines.append(one_line(str(row[column])) + ("*" if row[column].emphasis == "best" else " "))
    size = max(map(cell_len, lines)) + (1 if column > table.n_labels else 2)
    return [" " * (size - cell_len(line)) + line for line in lines]


def _beside(left: Sequence[str], right: Sequence[str]) -> list[str]:
    return [start + end for start, end in zip(left, right, strict=True)]


def _wrapped(sentences: Iterable[str], width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return [line for sentence in sentences for line in wrapper.wrap(one_line(sentence))]


def _text(lines: Iterable[str]) -> str:
    return "".join(line.rstrip() + "\n" for line in lines)
