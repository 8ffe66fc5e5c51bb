"""Text for CSV files that people open in a spreadsheet."""

import re


def inert(value: object) -> str:
    """The value as text, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = str(value)
    signed_number = re.fullmatch(r"[+-]\d*[.,]?\d*(?:[eE][+-]?\d+)?", text)
    return f"'{text}" if re.match(r"\s*[=+\-@]", text) and not signed_number else text
