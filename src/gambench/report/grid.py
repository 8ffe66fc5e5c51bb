"""A table of ready text, as Markdown, LaTeX and for the terminal."""

from dataclasses import dataclass
from pathlib import Path

from gambench.core.files import write_text
from gambench.core.safe_text import one_line
from gambench.report import escape


@dataclass(frozen=True)
class Grid:
    """A table of text. Its first two columns name the row, and the others hold figures."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    def markdown(self) -> str:
        rule = [":--", ":--", *["--:"] * (len(self.header) - 2)]
        lines = [[*map(escape.markdown, line)] for line in (self.header, *self.rows)]
        body = "\n".join(f"| {' | '.join(line)} |" for line in (lines[0], rule, *lines[1:]))
        notes = "\n".join(f"- {escape.markdown(note)}" for note in self.notes)
        return f"**{escape.markdown(self.title)}**\n\n{body}\n\n{notes}\n"

    def latex(self) -> str:
        header, *rows = (
            " & ".join(map(escape.latex, line)) + r" \\" for line in (self.header, *self.rows)
        )
        notes = escape.latex(" ".join(self.notes))
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            rf"\begin{{table*}}\centering\caption{{{escape.latex(self.title)}.}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{ll{'r' * (len(self.header) - 2)}}}\toprule",
            header + r" \midrule",
            *rows,
            r"\bottomrule\end{tabular}}",
            rf"\par\smallskip{{\footnotesize\raggedright {notes}\par}}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"

    def text(self) -> str:
        lines = [[*map(one_line, line)] for line in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        header, *rows = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        rule = "─" * (sum(widths) + 2 * len(widths) - 2)
        notes = map(one_line, self.notes)
        return "\n".join([one_line(self.title), "", header, rule, *rows, rule, *notes]) + "\n"

    def write(self, folder: Path, stem: str) -> None:
        for suffix, text in {
            "md": self.markdown(),
            "tex": self.latex(),
            "txt": self.text(),
        }.items():
            write_text(folder / f"{stem}.{suffix}", text)
