"""A table as CSV, Markdown, LaTeX and terminal text, and the long file of every score."""

import csv
import io
import math
import textwrap
from collections.abc import Callable, Iterable, Sequence

from rich.cells import cell_len

from gambench.benchmark.record import Results
from gambench.core.safe_text import inert, one_line, shorten
from gambench.report import escape
from gambench.report.notes import INSTEAD_OF_A_SCORE
from gambench.report.table import Cell, Table

_BEST = "The best of each group is in bold."


def scores_csv(results: Results) -> str:
    """One line per finished fold and metric."""
    header = ["dataset", "model", "fold", "metric", "value", "fit_seconds", "peak_mb", "device"]
    lines = [
        [r.dataset, r.model, r.fold, metric, value, r.fit_seconds, r.peak_mb, r.device]
        for r in results.records
        for metric, value in r.metrics.items()
    ]
    return csv_text([header, *lines])


def as_csv(table: Table) -> str:
    """Unrounded numbers. The title and notes fill the last column, so the file stays a table."""
    names = [f"{column.dataset.name}_{column.quantity}" for column in table.columns]
    header = ["group", "model", "label", *(name + end for name in names for end in ("", "_sd"))]
    lines: list[list[object]] = [[*header, "average_rank", "best_in_group", "notes"]]
    for group, rows in table.groups.items():
        for row in rows:
            numbers = [n for c in row.cells for n in (c.text if c.failed else c.mean, c.sd)]
            marked = zip(table.columns, row.cells, strict=True)
            own = [
                f"{column.dataset.label}: {_describe(c)}." for column, c in marked if _describe(c)
            ]
            best = [c.dataset.name for c, x in zip(table.columns, row.cells, strict=True) if x.best]
            # A mark means nothing without its note, and other rows have no use for that note.
            marks = tuple(f"{r.mark} " for r in table.rows if r.mark and r.mark != row.mark)
            notes = [f"{table.title}.", *own, *(n for n in table.notes if not n.startswith(marks))]
            start = [group, row.model.name, row.model.label + row.mark]
            lines.append([*start, *numbers, row.rank.mean, " ".join(best), " ".join(notes)])
    return csv_text(lines)


def _describe(cell: Cell) -> str:
    """What a cell's numbers do not say."""
    return cell.text if cell.text in INSTEAD_OF_A_SCORE.values() else cell.mark.strip()


def csv_text(lines: Iterable[Sequence[object]]) -> str:
    def field(value: object) -> object:
        if isinstance(value, str):
            return inert(value)
        return "" if isinstance(value, float) and math.isnan(value) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(field, line) for line in lines)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    def show(cell: Cell) -> str:
        return _with_spread(f"**{cell.text}**" if cell.best else cell.text, cell)

    header = [f"{escape.markdown(c.dataset.label)} ({c.heading})" for c in table.columns]
    lines = [
        ["Group", "Model", *header, "Average rank"],
        [":--", ":--", *["--:"] * len(header), "--:"],
    ]
    for group, rows in table.groups.items():
        for row in rows:
            start = [group if row is rows[0] else "", escape.markdown(row.model.label) + row.mark]
            lines.append([*start, *map(show, (*row.cells, row.rank))])
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    notes = "\n".join(f"- {escape.markdown(note)}" for note in (_BEST, *table.notes))
    return f"**{escape.markdown(table.title)}**\n\n{body}\n\n{notes}\n"


def as_latex(table: Table) -> str:
    """Data sets down and models across, as in the paper. Needs booktabs and graphicx."""

    def show(cell: Cell) -> str:
        mean = rf"\textbf{{{cell.text}}}" if cell.best else cell.text
        mark = escape.latex(cell.mark)
        return rf"\meansd{{{mean}}}{{{cell.spread}{mark}}}" if cell.spread else mean + mark

    def line(*fields: str) -> str:
        return " & ".join(fields) + r" \\"

    spans, rules, first = [], [], 2
    for group, members in table.groups.items():
        spans.append(rf"\multicolumn{{{len(members)}}}{{c}}{{{group}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + len(members) - 1}}}")
        first += len(members)
    rows = table.rows
    body = [
        line(
            escape.latex(f"{column.dataset.label} ({column.heading})"),
            *(show(row.cells[position]) for row in rows),
        )
        + r" \addlinespace"
        for position, column in enumerate(table.columns)
    ]
    labels = (
        r"\\".join(escape.latex(row.model.label + row.mark).replace("-", "- ").split())
        for row in rows
    )
    notes = escape.latex(" ".join((_BEST, *table.notes)))
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\centering",
        r"\def\meansd#1#2{\begin{tabular}[t]{@{}c@{}}#1\\[-3pt]\scriptsize$\pm$#2\end{tabular}}",
        rf"\caption{{{escape.latex(table.title)}.}}",
        r"\setlength{\tabcolsep}{3pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * len(rows)}}}",
        r"\toprule",
        line("", *spans),
        " ".join(rules),
        line("", *(rf"\shortstack{{{label}}}" for label in labels)),
        r"\midrule",
        *body,
        r"\midrule",
        line("Average rank", *(show(row.rank) for row in rows)),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip{{\footnotesize\raggedright {notes}\par}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def as_text(table: Table, width: int = 100) -> str:
    """Models down. Columns that would pass `width` carry on in a block below."""
    names = {
        group: [f"  {shorten(row.model.label, width // 3)}{row.mark}" for row in rows]
        for group, rows in table.groups.items()
    }
    left = ["", "", *(line for group, labels in names.items() for line in (group, *labels))]

    def column(title: str, heading: str, position: int) -> list[str]:
        lines = [shorten(title, 20) + " ", heading + " "]
        for rows in table.groups.values():
            cells = [(*row.cells, row.rank)[position] for row in rows]
            lines += ["", *(_with_spread(c.text, c) + ("*" if c.best else " ") for c in cells)]
        size = max(map(cell_len, lines)) + 1
        return [" " * (size - cell_len(line)) + line for line in lines]

    columns = [
        column(c.dataset.label if table.ranked else "", c.heading, position)
        for position, c in enumerate(table.columns)
    ]
    if table.ranked:
        columns.append(column("Average", "rank", -1))
    margin = max(map(cell_len, left))
    left = [line + " " * (margin - cell_len(line)) for line in left]
    blocks: list[list[str]] = []
    for lines in columns:
        if not blocks or cell_len(blocks[-1][0] + lines[0]) > width:
            blocks.append(left)
        blocks[-1] = [start + end for start, end in zip(blocks[-1], lines, strict=True)]

    output = textwrap.wrap(one_line(table.title), width)
    for top, heading, *body in blocks:
        rule = "─" * cell_len(heading)
        output += ["", *([top] if top.strip() else []), heading, rule, *body, rule]
    for note in ("* Best of its group.", *table.notes):
        output += textwrap.wrap(
            one_line(note),
            width,
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    return "".join(line.rstrip() + "\n" for line in output)


def _with_spread(mean: str, cell: Cell) -> str:
    return (f"{mean} ± {cell.spread}" if cell.spread else mean) + cell.mark


BY_SUFFIX: dict[str, Callable[[Table], str]] = {
    "csv": as_csv,
    "md": as_markdown,
    "tex": as_latex,
    "txt": as_text,
}
