"""A table as LaTeX, which needs the packages booktabs and graphicx."""

from collections.abc import Iterable

from gambench.render import escape
from gambench.render.table import Entry, Table


def table_latex(table: Table) -> str:
    notes = escape.latex(" ".join(table.explained_notes()))
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\centering",
        r"\def\meansd#1#2{\begin{tabular}[t]{@{}c@{}}#1\\[-3pt]\scriptsize$\pm$#2\end{tabular}}",
        rf"\caption{{{escape.latex(table.title)}.}}",
        r"\setlength{\tabcolsep}{3pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *(_rows_across(table) if table.transposed else _rows_down(table)),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip{{\footnotesize\raggedright {notes}\par}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _rows_down(table: Table) -> list[str]:
    alignment = ("l" * table.n_labels).ljust(len(table.header), "r")
    return [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _line(map(escape.latex, table.header)),
        r"\midrule",
        *(_line(map(_entry, row)) for row in table.entries),
    ]


def _rows_across(table: Table) -> list[str]:
    rows = table.entries
    lines = [rf"\begin{{tabular}}{{l{'c' * len(rows)}}}", r"\toprule"]
    if table.grouped:
        spans, rules, first = [], [], 2
        for group in table.groups:
            spans.append(rf"\multicolumn{{{len(group)}}}{{c}}{{{_entry(group[0][0])}}}")
            rules.append(rf"\cmidrule(lr){{{first}-{first + len(group) - 1}}}")
            first += len(group)
        lines += [_line(["", *spans]), " ".join(rules)]
    labels = (_entry(row[table.n_labels - 1]).replace("-", "- ").split() for row in rows)
    lines += [_line(["", *(r"\shortstack{" + r"\\".join(words) + "}" for words in labels)])]
    lines += [r"\midrule"]
    for column in range(table.n_labels, len(table.header)):
        entries = (_stacked(row[column]) for row in rows)
        lines.append(_line([escape.latex(table.header[column]), *entries]) + r" \addlinespace")
    return lines


def _line(fields: Iterable[str]) -> str:
    return " & ".join(fields) + r" \\"


def _emphasised(entry: Entry) -> str:
    text = escape.latex(entry.text)
    return rf"\textbf{{{text}}}" if entry.emphasis == "best" else text


def _entry(entry: Entry) -> str:
    return escape.latex(str(entry)).replace(escape.latex(entry.text), _emphasised(entry), 1)


def _stacked(entry: Entry) -> str:
    """With the spread under the mean, so that a dozen models fit across a page."""
    if not entry.spread:
        return _entry(entry)
    return rf"\meansd{{{_emphasised(entry)}}}{{{escape.latex(entry.spread + entry.mark)}}}"
