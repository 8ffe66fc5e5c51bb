"""Users' text, made safe for a terminal, a label or a spreadsheet's cell."""

import re


def one_line(text: str) -> str:
    """Without line breaks or control characters, which would also drive a terminal."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def shorten(text: str, most: int) -> str:
    """One printable line. A long text loses its middle, since names often differ at the end."""
    text = one_line(text)
    if len(text) <= most:
        return text
    tail = (most - 1) // 3
    return f"{text[: most - 1 - tail]}…{text[len(text) - tail :]}"


def inert(value: object) -> str:
    """The value as text, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = str(value)
    signed_number = re.fullmatch(r"[+-]\d*[.,]?\d*(?:[eE][+-]?\d+)?", text)
    return f"'{text}" if re.match(r"\s*[=+\-@]", text) and not signed_number else text
