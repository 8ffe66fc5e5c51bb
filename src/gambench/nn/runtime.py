"""Where tensors live, and how the CPU is used while they are worked on."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from gambench.errors import InputError


def resolve_device(name: str) -> torch.device:
    """`"auto"` is CUDA where a kernel runs on it. A GPU that is named must work."""
    if name == "auto":
        fault = gpu_fault("cuda")
        if fault and torch.cuda.device_count():
            warnings.warn(f"Training on the CPU, since {fault}", stacklevel=2)
        return torch.device("cpu" if fault else "cuda")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"device={name!r} is not known. Use 'auto', 'cpu', 'cuda' or 'cuda:N'.")
    if name != "cpu" and (fault := gpu_fault(name)):
        raise InputError(
            f"device={name!r} was asked for, but {fault} Use device='auto' to take a GPU only "
            "where one works."
        )
    return torch.device(name)


def gpu_fault(device: str) -> str:
    """Why PyTorch cannot compute on `device`, or nothing if it can.

    It also counts cards that are too old for it, or whose driver is. Only a kernel shows that.
    """
    if int(device.partition(":")[2] or 0) >= (count := torch.cuda.device_count()):
        return build_fault() or f"PyTorch sees {count} CUDA GPUs."
    try:
        # Fetching the result waits for the kernel, whose errors would otherwise come later.
        torch.ones(2, device=device).sum().item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        return f"PyTorch {torch.__version__} cannot run a kernel on the GPU: {cause}."
    return ""


def build_fault() -> str:
    """What can be told on a machine that has no GPU itself."""
    built = torch.backends.cuda.is_built()
    return "" if built else f"PyTorch {torch.__version__} is built for the CPU only."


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
