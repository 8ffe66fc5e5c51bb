"""Users' text, cut down to what a label or a table cell can hold."""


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
