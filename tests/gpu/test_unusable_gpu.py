"""A GPU that PyTorch counts and cannot use. Its failing kernel is a stand-in."""

import pytest
import torch

from gambench.errors import InputError
from gambench.nn.runtime import resolve_device


@pytest.fixture
def counted(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


def test_a_gpu_whose_kernel_fails_is_passed_over_aloud_or_refused(counted, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with more flags.")

    monkeypatch.setattr(torch, "ones", fail)
    with pytest.warns(UserWarning, match="on the CPU, since .* no kernel image"):
        assert resolve_device("auto").type == "cpu"
    with pytest.raises(InputError, match=r"was asked for, but .* no kernel image"):
        resolve_device("cuda:0")


def test_a_gpu_whose_kernel_runs_is_taken(counted, monkeypatch):
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))
    assert resolve_device("auto").type == "cuda"
