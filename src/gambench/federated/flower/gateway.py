"""The one port that hospitals reach.

A SuperLink serves hospitals on the same port on which, without a login, it accepts code to run at
all of them. So it listens on loopback alone, and this passes on nothing but the hospitals' calls.
"""

import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gambench.errors import InputError
from gambench.federated.flower.address import Address

_PER_CONNECTION = {"host", "connection", "content-length", "transfer-encoding", "content-encoding"}


@dataclass(frozen=True)
class Gateway:
    """`site_keys` are the public keys of the only hospitals that may join; without any, all may."""

    address: Address
    certificate: Path | None = None
    private_key: Path | None = None
    site_keys: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if not self.address.is_loopback and not (self.certificate and self.site_keys):
            raise InputError(
                f"{self.address} is not a loopback address, so it needs TLS and the hospitals' "
                "keys: give --certificate, --private-key and --site-keys."
            )
        if bool(self.certificate) != bool(self.private_key) or (
            self.site_keys and not self.certificate
        ):
            raise InputError("--certificate and --private-key go together; --site-keys needs both.")
        for path in (self.certificate, self.private_key, *self.site_keys):
            if path and not path.is_file():
                raise InputError(f"There is no file {path}.")
        if self.certificate:
            try:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(self.certificate, self.private_key, password="")
            except ssl.SSLError as error:
                raise InputError(
                    f"{self.certificate} and {self.private_key} must be a PEM certificate and its "
                    f"key, without a passphrase: {error}"
                ) from error

    def bind(self) -> socket.socket:
        """The port is taken from now on, but refuses callers until `serving`."""
        listener = socket.socket(socket.AF_INET6 if ":" in self.address.host else socket.AF_INET)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((self.address.host, self.address.port))
        except OSError as error:
            listener.close()
            raise InputError(f"Cannot listen on {self.address}: {error.strerror}.") from error
        return listener


@contextmanager
def serving(gateway: Gateway, listener: socket.socket, superlink: Address) -> Iterator[None]:
    # No kept-alive connection, which the SuperLink could close just as it is used.
    client = httpx.AsyncClient(
        base_url=f"http://{superlink}",
        trust_env=False,
        timeout=None,
        limits=httpx.Limits(max_keepalive_connections=0),
    )

    async def forward(request: Request) -> Response:
        call = request.path_params["call"]
        # The SuperLink checks each call's signature, but would register any key that asks.
        if not re.fullmatch("[a-z-]+", call) or (gateway.site_keys and call == "register-node"):
            return Response("Join with --key, whose public half the coordinator holds.", 403)
        headers = {k: v for k, v in request.headers.items() if k not in _PER_CONNECTION}
        try:
            reply = await client.post(
                f"/v1/fleet/{call}", content=await request.body(), headers=headers
            )
        except httpx.TransportError:
            return Response(status_code=502)
        headers = {k: v for k, v in reply.headers.items() if k not in _PER_CONNECTION}
        return Response(reply.content, reply.status_code, headers)

    routes = [
        Route("/", lambda _: Response(headers={"needs-key": str(bool(gateway.site_keys))})),
        Route("/v1/fleet/{call}", forward, methods=["POST"]),
    ]
    config = uvicorn.Config(
        Starlette(routes=routes),
        ssl_certfile=gateway.certificate,
        ssl_keyfile=gateway.private_key,
        ws="none",
        log_level="critical",
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
