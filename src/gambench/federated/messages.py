"""What passes between the coordinator and the sites."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from gambench.estimators.settings import check_settings, one_of, whole

Method = Literal["fedavg", "scaffold", "shapes"]
Verb = Literal["describe", "count", "update", "train_alone"]

#: Each value is a NumPy array, or something that JSON can hold.
Message = dict[str, Any]
#: Delivers a request to each site, by name, and returns every reply or raises.
Exchange = Callable[[Verb, Mapping[str, Message]], dict[str, Message]]

_RULES = {
    "method": one_of(*get_args(Method)),
    **dict.fromkeys(("n_rounds", "local_steps", "patience_rounds"), whole(1)),
    "seed": whole(0),
}


@dataclass(frozen=True, kw_only=True)
class FederatedSettings:
    """The estimators' parameters. `network="mlp"` is the experiment's black box."""

    method: Method = "fedavg"
    network: Literal["nam", "mlp"] = "nam"
    n_rounds: int = 50
    local_steps: int = 10
    patience_rounds: int = 10
    hidden_sizes: tuple[int, ...] = (32, 32)
    output_penalty: float = 1e-3
    learning_rate: float = 0.01
    batch_size: int = 512
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(vars(self))
        check_settings(vars(self), _RULES)

    @classmethod
    def among(cls, parameters: Mapping[str, Any]) -> "FederatedSettings":
        """From those of `parameters` that are settings and are not None."""
        given = {own.name: parameters.get(own.name) for own in fields(cls)}
        chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return cls(**chosen)


@dataclass(frozen=True)
class Declared:
    """What the sites agreed beforehand, and so need not tell from their rows."""

    ranges: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    categories: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    categorical: Collection[str] = ()
    keep: Collection[str] = ()
