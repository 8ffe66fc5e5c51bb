"""Our messages as Flower's records: arrays as they are, and everything else as JSON."""

import json

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, RecordDict

from gambench.errors import InputError
from gambench.federated.messages import Message

FORMAT = 1


def pack(message: Message) -> RecordDict:
    arrays = {key: Array(value) for key, value in message.items() if isinstance(value, np.ndarray)}
    rest = json.dumps({key: value for key, value in message.items() if key not in arrays})
    return RecordDict(
        {"arrays": ArrayRecord(arrays), "rest": ConfigRecord({"format": FORMAT, "json": rest})}
    )


def unpack(content: RecordDict) -> Message:
    rest = content.config_records["rest"]
    if rest["format"] != FORMAT:
        raise InputError(
            f"A message has format {rest['format']!r}, and this gambench reads format {FORMAT}. "
            "Install the same version everywhere."
        )
    arrays = {key: array.numpy() for key, array in content.array_records["arrays"].items()}
    return json.loads(str(rest["json"])) | arrays
