"""Printing, as JSON, why a library cannot use the first visible GPU, or "" if it can.

It runs as a process of its own, since a failed kernel spoils CUDA and a good one holds memory.
"""

import argparse
import json
from importlib import import_module

_MODULES = {"PyTorch": "gambench.nn.runtime", "XGBoost": "gambench.estimators.baselines.xgb_device"}


def fault(library: str, build_only: bool) -> str:
    try:
        module = import_module(_MODULES[library])
    except ImportError as error:
        return f"{library} cannot be imported: {error}."
    return module.build_fault() if build_only else module.gpu_fault("cuda:0")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=_MODULES)
    parser.add_argument("--build-only", action="store_true", help="for a machine without the GPU")
    args = parser.parse_args()
    print(json.dumps(fault(args.library, args.build_only)))
