"""Kernels that run as written, or through `torch.compile` when asked to and a compiler works."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Generic, ParamSpec, TypeVar

import torch

P = ParamSpec("P")
R = TypeVar("R")

# A deep tree's gradient is hundreds of sums. Past torch's default of 64 they are split over several
# loops, which pass whole tensors through memory and take three times as long.
_OPTIONS: dict[str, Any] = {"max_fusion_size": 4096}

_wanted = ContextVar("compile", default=False)


@contextmanager
def compiling(wanted: bool = True) -> Iterator[None]:
    """Compile each `Kernel` that this thread calls inside the block."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


def is_compiling() -> bool:
    return _wanted.get()


class Kernel(Generic[P, R]):
    """A pure function of tensors. Compiling these, not whole networks, takes seconds only.

    It is compiled once for each shape or, with `any_shape`, once for all.
    """

    def __init__(self, function: Callable[P, R], any_shape: bool = False) -> None:
        self.function, self.any_shape = function, any_shape
        self.compiler_failed = False

    @cached_property
    def compiled(self) -> Callable[P, R]:
        # Past torch's default of eight shapes, later fits in a search would run uncompiled.
        patched = torch._dynamo.config.patch(recompile_limit=256)
        return patched(torch.compile(self.function, dynamic=self.any_shape, options=_OPTIONS))

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if is_compiling() and not self.compiler_failed:
            try:
                return self.compiled(*args, **kwargs)
            except (torch._dynamo.exc.TorchDynamoException, OSError) as error:
                self.compiler_failed = True
                logging.getLogger(__name__).warning(
                    "torch.compile does not work here, so training runs uncompiled: %s",
                    str(error).splitlines()[0],
                )
        return self.function(*args, **kwargs)
