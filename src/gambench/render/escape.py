"""Users' text, made inert for each place that it is written to."""

import hashlib
import re

from gambench.core.safe_text import one_line

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a table row these would be read as arguments of the line break before it.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
        "†": r"\dag{}",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
    }
)


def latex(text: str) -> str:
    return one_line(text).translate(_LATEX)


def markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", one_line(text))


def file_name(text: str) -> str:
    """Safe on every file system. A hash keeps apart the names that had to change."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", text).lstrip("-")[:100]
    if plain and plain == text:
        return plain
    return f"{plain}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
