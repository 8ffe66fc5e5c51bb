"""Where tensors live, and how the CPU is used while they are worked on."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from gambench.errors import InputError


def resolve_device(name: str) -> torch.device:
    """`"auto"` is CUDA where there is one. A GPU that is named must exist."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (name == kind or number.isdigit())):
        raise InputError(f"device={name!r} is not known. Use 'auto', 'cpu', 'cuda' or 'cuda:N'.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device={name!r} was asked for, but PyTorch sees {torch.cuda.device_count()} CUDA "
            "GPUs. Use device='auto' to take a GPU only where there is one."
        )
    return torch.device(name)


@contextmanager
def cpu_threads(count: int) -> Iterator[None]:
    """Give torch `count` threads for the block."""
    # Freeing one large block makes glibc keep freed memory up to twice that size. Otherwise it
    # returns each temporary to the system, and page faults take most of a step. Untouched, the
    # block itself costs nothing.
    torch.empty(31 * 2**20, dtype=torch.uint8)
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
