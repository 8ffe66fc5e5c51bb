"""The federated NAM on Flower: `gambench coordinate` and `gambench join`."""

import os
from importlib.util import find_spec

from gambench.errors import InputError

# Otherwise Flower reports usage, looks for updates and installs packages. It reads these on import,
# and every process started from here inherits them.
os.environ.update(
    FLWR_TELEMETRY_ENABLED="0",
    FLWR_DISABLE_UPDATE_CHECK="1",
    FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION="1",
)

if find_spec("flwr") is None:
    raise InputError("This needs Flower. Install gambench with its extra: gambench[federated].")
