"""Whether XGBoost can use a GPU, and which device a booster ran on."""

import json
import re
import warnings

import numpy as np
import xgboost

from gambench.errors import InputError


def choose_device(device: str, tree_method: str) -> str:
    """The device that an estimator's `device` setting stands for."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f"device={device!r} is not known. Use 'auto', 'cpu', 'cuda' or 'cuda:N'.")
    if device == "cpu":
        return "cpu"
    if device == "auto":
        return "cuda" if tree_method != "exact" and not gpu_fault("cuda:0") else "cpu"
    if tree_method == "exact":
        raise InputError("tree_method='exact' runs only on the CPU. Use 'hist' on a GPU.")
    if fault := gpu_fault("cuda:0" if device == "cuda" else device):
        raise InputError(
            f"device={device!r} was asked for, but XGBoost cannot use it. {fault} "
            "Use device='auto' to take a GPU only where one works."
        )
    return device


def gpu_fault(device: str) -> str:
    """Why XGBoost cannot train on `device`, such as "cuda:0", or nothing if it can.

    It only warns when it falls back to the CPU, so train one tree and see where it ran.
    """
    if fault := build_fault():
        return fault
    with warnings.catch_warnings(action="ignore"):
        try:
            booster = xgboost.train({"device": device}, xgboost.DMatrix(np.eye(2), [0, 1]), 1)
        except xgboost.core.XGBoostError as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            return f"XGBoost {xgboost.__version__} cannot run a kernel on the GPU: {cause}."
    return "" if device_of(booster) == device else "XGBoost does not find the GPU."


def build_fault() -> str:
    """What can be told on a machine that has no GPU itself."""
    if xgboost.build_info()["USE_CUDA"]:
        return ""
    return (
        "XGBoost is built for the CPU only. For the other build, run "
        "'pip uninstall xgboost-cpu xgboost', then 'pip install --no-deps xgboost'."
    )


def device_of(booster: xgboost.Booster) -> str:
    return json.loads(booster.save_config())["learner"]["generic_param"]["device"]
