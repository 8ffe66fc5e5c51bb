"""The ClientApp: a `Site`, answering one message in each process that Flower starts."""

from flwr.app import Context
from flwr.app import Message as Envelope
from flwr.clientapp import ClientApp

from gambench.core.files import write_text
from gambench.federated.flower.wire import pack, unpack
from gambench.federated.flower.workspace import Workspace
from gambench.federated.messages import Message

app = ClientApp()


@app.query()
def answer(envelope: Envelope, context: Context) -> Envelope:
    space = Workspace.inherited()
    try:
        reply = _reply(space, unpack(envelope.content))
    except Exception as error:
        # Flower would send the error's text to the coordinator, and it may quote a row.
        space.finish(f"{type(error).__name__}: {error}")
        reply = {"failed": True}
    return Envelope(pack({"site": space.task()["name"], **reply}), reply_to=envelope)


def _reply(space: Workspace, request: Message) -> Message:
    if (verb := request.pop("verb")) == "finish":
        if "model" in request:
            write_text(space.model, request["model"])
        space.finish(None if "model" in request else f"The run failed: {request['failure']}")
        return {}

    from gambench.data import Dataset
    from gambench.federated.site import Site

    site = Site.holding(Dataset.load(space.table), space.task()["min_count"])
    reply = site.answer(verb, request)
    space.tell(f"Answered: {verb}.")
    return reply
