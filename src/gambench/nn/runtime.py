"""Where a fit runs: the device, the threads, the random numbers and the progress bar."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from gambench.errors import InputError

_QUIET_SECONDS = 2


class Runtime(NamedTuple):
    """What a solver works with. `label` and `verbose` are for its progress bar."""

    device: torch.device
    threads: int
    rng: np.random.Generator
    label: str = ""
    verbose: bool | str = False

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        return as_tensor(values, self.device)

    def generator(self, device: torch.device | str) -> torch.Generator:
        """A fit draws from its own generators, so that two at once do not disturb each other."""
        return torch.Generator(device).manual_seed(int(self.rng.integers(2**63)))

    def progress(self, total: int | None) -> tqdm:
        """With "auto", a bar only on a terminal, and only once the fit has proved long."""
        automatic = self.verbose == "auto"
        return tqdm(
            desc=self.label,
            total=total,
            unit="step",
            disable=None if automatic else not self.verbose,
            delay=_QUIET_SECONDS * automatic,
            leave=False,
        )


def as_tensor(values: np.ndarray, device: torch.device) -> torch.Tensor:
    """A contiguous float32 copy."""
    return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).to(device)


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
