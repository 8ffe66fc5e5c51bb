"""A hospital's side: a SuperNode that answers from the hospital's own table."""

import ssl
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx

from gambench.additive import AdditiveModel
from gambench.data import Dataset
from gambench.errors import InputError
from gambench.federated.flower.address import Address
from gambench.federated.flower.workspace import LOOPBACK, free_port, workspace
from gambench.federated.site import Site

_FEW_CLASSES = 10


@dataclass(frozen=True)
class Connection:
    """`authority` signed the coordinator's certificate; `key` proves which hospital this is."""

    address: Address
    authority: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        for path in (self.authority, self.key):
            if path and not path.is_file():
                raise InputError(f"There is no file {path}.")

    @property
    def uses_tls(self) -> bool:
        return not self.address.is_loopback or bool(self.authority or self.key)

    def flags(self) -> list[str]:
        files = {"--root-certificates": self.authority, "--auth-supernode-private-key": self.key}
        flags = [f"{flag}={path.absolute()}" for flag, path in files.items() if path]
        return [f"--superlink={self.address}", *(flags if self.uses_tls else ["--insecure"])]


def join(
    connection: Connection, name: str, rows: Dataset, min_count: int, timeout: float
) -> AdditiveModel:
    """Take part in one run, and return the global model."""
    site = Site.holding(rows, min_count)
    site.require_enough_rows(name)
    told = site.answer("describe", {"categorical": [], "declared": [], "keep": []})
    n_classes = len(told["target"].get("classes", ()))
    if n_classes > max(_FEW_CLASSES, told["target"]["rows"] // min_count):
        raise InputError(
            f"The target has {n_classes:,} classes in {told['target']['rows']:,} rows, and each "
            "would be named to the coordinator. Check --target and --task."
        )
    for column, summary in told["columns"].items():
        if "categories" in summary:
            print(f"Will name, in {column!r}: {summary['categories']}.", file=sys.stderr)
    _reach(connection, timeout)
    with workspace() as space:
        rows.save(space.table)
        space.assign(name=name, min_count=min_count)
        own = [f"--host={LOOPBACK}", f"--port={free_port()}", f"--max-wait-time={timeout}"]
        space.follow(space.start("flower-supernode", *connection.flags(), *own))
        return AdditiveModel.load(space.model)


def _reach(connection: Connection, timeout: float) -> None:
    """Wait for the coordinator. A SuperNode would retry a bad certificate without a word."""
    url = f"{'https' if connection.uses_tls else 'http'}://{connection.address}/"
    authority = connection.authority
    try:
        verify = ssl.create_default_context(cafile=authority) if authority else True
    except ssl.SSLError as error:
        raise InputError(f"{authority} is not a PEM certificate: {error}") from error
    print(f"Calling the coordinator at {url}", file=sys.stderr)
    deadline = time.monotonic() + timeout
    while True:
        try:
            reply = httpx.get(url, verify=verify, trust_env=not connection.address.is_loopback)
            break
        except httpx.TransportError as error:
            absent = isinstance(error, httpx.ConnectError | httpx.TimeoutException)
            if "SSL" in str(error) or not absent:
                raise InputError(
                    f"Cannot talk to {url}: {error} If the coordinator uses TLS, --ca must hold "
                    "the certificate that signed its own, which must name this host."
                ) from error
            if time.monotonic() > deadline:
                raise InputError(f"No coordinator answered at {url} in {timeout:g} s.") from error
            time.sleep(1)
    if "needs-key" not in reply.headers:
        raise InputError(f"What answers at {url} is not a gambench coordinator.")
    if reply.headers["needs-key"] != str(bool(connection.key)):
        raise InputError("Give --key if, and only if, the coordinator was given --site-keys.")
