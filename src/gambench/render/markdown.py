"""A table as Markdown."""

from gambench.render import escape
from gambench.render.table import Entry, Table


def table_markdown(table: Table) -> str:
    rule = [":--" if column < table.n_labels else "--:" for column in range(len(table.header))]
    rows = [list(map(_entry, row)) for row in table.entries]
    lines = [list(map(escape.markdown, table.header)), rule, *rows]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    notes = "\n".join(f"- {escape.markdown(note)}" for note in table.explained_notes())
    return f"**{escape.markdown(table.title)}**\n\n{body}\n\n{notes}\n"


def _entry(entry: Entry) -> str:
    whole, text = escape.markdown(str(entry)), escape.markdown(entry.text)
    return whole.replace(text, f"**{text}**", 1) if entry.emphasis == "best" else whole
