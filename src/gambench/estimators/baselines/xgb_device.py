"""Whether XGBoost can use a GPU, and which device a booster ran on."""

import json
import warnings

import numpy as np
import xgboost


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
