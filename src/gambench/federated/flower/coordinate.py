"""The coordinator's side: a SuperLink behind the gateway, and one run of our app on it."""

import socket
import sys
from collections.abc import Sequence
from dataclasses import asdict

from gambench.additive import AdditiveModel
from gambench.federated.flower.address import Address
from gambench.federated.flower.gateway import Gateway, serving
from gambench.federated.flower.workspace import LOOPBACK, free_port, workspace
from gambench.federated.messages import Declared, FederatedSettings

# The app holds no code, only the names of what each machine has installed.
_APP = """
[project]
name = "gambench-federated-nam"
version = "1.0.0"

[tool.flwr.app]
publisher = "gambench"

[tool.flwr.app.components]
serverapp = "gambench.federated.flower.server_app:app"
clientapp = "gambench.federated.flower.client_app:app"
"""
_CONNECTION = """
[superlink]
default = "own"

[superlink.own]
address = "{address}"
insecure = true
"""


def coordinate(
    gateway: Gateway,
    names: Sequence[str],
    settings: FederatedSettings,
    declared: Declared,
    timeout: float,
) -> tuple[AdditiveModel, dict[str, AdditiveModel]]:
    """The global model and each site's. `timeout` is in seconds, to join and for each answer."""
    with gateway.bind() as listener, workspace() as space:
        inner = Address(LOOPBACK, free_port())
        app = space.folder / "app"
        app.mkdir()
        (app / "pyproject.toml").write_text(_APP)
        (space.folder / "config.toml").write_text(_CONNECTION.format(address=inner))
        space.assign(
            names=names, settings=asdict(settings), declared=asdict(declared), timeout=timeout
        )
        link = space.start(
            "flower-superlink", "--insecure", "--host", inner.host, "--port", inner.port
        )
        space.wait_for(lambda: _listens(inner), link)
        for key in gateway.site_keys:
            registration = space.start("flwr", "supernode", "register", key.absolute(), "own")
            if registration.wait():
                raise space.fault(registration)
        with serving(gateway, listener, inner):
            print(f"Waiting on {gateway.address} for {', '.join(names)}.", file=sys.stderr)
            space.follow(link, space.start("flwr", "run", app, "own", "--stream"))
        site_models = {name: AdditiveModel.load(space.site_model(name)) for name in names}
        return AdditiveModel.load(space.model), site_models


def _listens(address: Address) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((address.host, address.port)) == 0
