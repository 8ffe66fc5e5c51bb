"""Refusing work that would not fit in memory, before it starts."""

import psutil

from gambench.errors import InputError


def require_memory(n_bytes: float, purpose: str, advice: str) -> None:
    """Raise with the estimate if `purpose` needs more memory than is free."""
    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise InputError(
            f"{purpose} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            f"is free. {advice}"
        )
