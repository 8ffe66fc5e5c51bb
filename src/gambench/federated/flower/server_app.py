"""The ServerApp: `federate`, with Flower delivering its messages."""

import time
from collections.abc import Mapping, Sequence

from flwr.app import Context
from flwr.app import Message as Envelope
from flwr.serverapp import Grid, ServerApp

from gambench.errors import InputError
from gambench.federated.coordinator import federate
from gambench.federated.flower.wire import pack, unpack
from gambench.federated.flower.workspace import Workspace
from gambench.federated.messages import Declared, FederatedSettings, Message, Verb

_POLL_SECONDS = 0.5
_FAREWELL_SECONDS = 30

app = ServerApp()


class Hospitals:
    """An `Exchange` that gives every site's reply or fails, where Flower's strategies carry on."""

    def __init__(self, grid: Grid, names: Sequence[str], timeout: float) -> None:
        self.grid, self.names, self.timeout = grid, sorted(names), timeout
        self.nodes: dict[str, int] = {}

    def __call__(self, verb: Verb, requests: Mapping[str, Message]) -> dict[str, Message]:
        if self.nodes:
            by_node = {self.nodes[name]: request for name, request in requests.items()}
        else:
            # The first request is the same for all, and the replies say which node is which site.
            by_node = dict.fromkeys(self._arrivals(), requests[self.names[0]])
        replies = self._ask(verb, by_node)
        if not self.nodes:
            given = sorted(reply["site"] for reply in replies.values())
            if len(set(given)) < len(given) or not set(given) <= set(self.names):
                raise InputError(f"The sites {given} joined, but {self.names} were expected.")
            self.nodes = {reply["site"]: node for node, reply in replies.items()}
        for name in self.names:
            if self.nodes.get(name) not in replies:
                raise InputError(
                    f"Site {name!r} dropped out, or did not answer within {self.timeout:g} s. "
                    "No model was made without it."
                )
        for reply in replies.values():
            if reply.pop("failed", False):
                raise InputError(f"Site {reply['site']!r} failed. Its own terminal says why.")
            del reply["site"]
        return {name: replies[self.nodes[name]] for name in requests}

    def dismiss(self, outcome: Message) -> None:
        """Wait for the sites to leave. Reading a reply that one left half sent would block."""
        nodes = self.nodes.values() if "model" in outcome else self.grid.get_node_ids()
        told = set(self._send("finish", dict.fromkeys(nodes, outcome)).values())
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while told & set(self.grid.get_node_ids()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def _arrivals(self) -> list[int]:
        deadline = time.monotonic() + self.timeout
        while len(nodes := list(self.grid.get_node_ids())) < len(self.names):
            if time.monotonic() > deadline:
                raise InputError(
                    f"Only {len(nodes)} of {len(self.names)} sites joined in {self.timeout:g} s."
                )
            time.sleep(_POLL_SECONDS)
        return nodes

    def _send(self, verb: str, requests: Mapping[int, Message]) -> dict[str, int]:
        """The nodes that are online, by the id of the message sent to each."""
        online = set(self.grid.get_node_ids())
        envelopes = {
            node: Envelope(pack({"verb": verb, **request}), node, "query")
            for node, request in requests.items()
            if node in online
        }
        return dict(zip(self.grid.push_messages(list(envelopes.values())), envelopes, strict=True))

    def _ask(self, verb: str, requests: Mapping[int, Message]) -> dict[int, Message]:
        """The replies of the nodes that answer in time. One that has left is not waited for."""
        waiting = self._send(verb, requests)
        replies, deadline = {}, time.monotonic() + self.timeout
        while waiting and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            online = set(self.grid.get_node_ids())
            for envelope in self.grid.pull_messages(list(waiting)):
                node = waiting.pop(envelope.metadata.reply_to_message_id)
                if envelope.has_content():
                    replies[node] = unpack(envelope.content)
            waiting = {sent: node for sent, node in waiting.items() if node in online}
        return replies


@app.main()
def main(grid: Grid, context: Context) -> None:
    space = Workspace.inherited()
    task = space.task()
    hospitals = Hospitals(grid, task["names"], task["timeout"])
    failure = None
    try:
        result = federate(
            hospitals,
            task["names"],
            FederatedSettings(**task["settings"]),
            Declared(**task["declared"]),
            lambda done, loss: space.tell(f"Round {done}: validation loss {loss:.5f}"),
        )
        for name, reason in result.model.schema.ignored.items():
            space.tell(f"Column {name!r} has no effect: {reason}.")
        if result.losses:
            space.tell(f"Kept round {result.kept}.")
        for name, model in result.site_models.items():
            model.save(space.site_model(name))
        result.model.save(space.model)
    except InputError as error:
        failure = str(error)
    hospitals.dismiss(
        {"failure": failure} if failure else {"model": space.model.read_text(encoding="utf-8")}
    )
    space.finish(failure)
