"""The error for faults that the user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data or settings. Commands print its message alone, without a traceback."""


class IdentifierWarning(UserWarning):
    """A column was left out because it seems only to name the rows."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, led by a space, that offers the closest known name; empty if none is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[matches[0]]!r}?" if matches else ""
