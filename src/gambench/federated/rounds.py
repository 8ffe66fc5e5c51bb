"""FedAvg (McMahan et al., 2017) and SCAFFOLD (Karimireddy et al., 2020): the coordinator's part."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gambench.errors import InputError
from gambench.federated.messages import Exchange, FederatedSettings, Message

#: Gets each round's number and validation loss.
Progress = Callable[[int, float], object]

_STATE = ("parameters", "momentum", "mean_square")
_STALE_ROUNDS_PER_DECAY, _DECAY = 3, 0.5


@dataclass(frozen=True)
class KeptRound:
    """The shared parameters after round `kept`, and the sites' own, whose mean they are.

    `losses[r]` is the loss on all sites' validation rows after `r` rounds; NaN if there are none.
    """

    parameters: np.ndarray
    by_site: dict[str, np.ndarray]
    kept: int
    losses: list[float]


def average(replies: Mapping[str, Message], key: str, weight: str = "weight") -> np.ndarray:
    """`sum_i (n_i / n) * value_i`, where `n_i` is the weight of site i's rows."""
    total = sum(reply[weight] for reply in replies.values())
    return np.sum([reply[key] * (reply[weight] / total) for reply in replies.values()], axis=0)


def run_rounds(
    exchange: Exchange,
    names: Sequence[str],
    start: np.ndarray,
    settings: FederatedSettings,
    report: Progress | None = None,
) -> KeptRound:
    """Train from `start`, and keep the round of lowest validation loss.

    One exchange scores the last round's model and trains the next, so `r` rounds take `r + 1`.
    """
    zeros = np.zeros_like(start)
    state = dict(zip(_STATE, (start, zeros, zeros), strict=True))
    by_site = dict.fromkeys(names, start)
    corrections = dict.fromkeys(names, zeros) if settings.method == "scaffold" else {}
    losses: list[float] = []
    best, rate = KeptRound(start, by_site, 0, losses), settings.learning_rate
    for done in range(settings.n_rounds + 1):
        plan = {
            "n_steps": settings.local_steps if done < settings.n_rounds else 0,
            "steps_done": done * settings.local_steps,
            "learning_rate": rate,
        }
        seeds = np.random.SeedSequence([settings.seed, done]).generate_state(len(names)).tolist()
        requests = {n: {**state, **plan, "seed": s} for n, s in zip(names, seeds, strict=True)}
        for name, correction in corrections.items():
            requests[name]["correction"] = correction
        replies = exchange("update", requests)
        _require_finite(replies)

        validated = any(reply["validation_weight"] for reply in replies.values())
        losses.append(float(average(replies, "loss", "validation_weight")) if validated else np.nan)
        if report:
            report(done, losses[-1])
        if not validated or losses[-1] < losses[best.kept]:
            best = KeptRound(state["parameters"], by_site, done, losses)
        stale = done - best.kept
        if done == settings.n_rounds or stale >= settings.patience_rounds:
            break
        if stale and not stale % _STALE_ROUNDS_PER_DECAY:
            rate *= _DECAY

        state = {key: average(replies, key) for key in _STATE}
        by_site = {name: reply["parameters"] for name, reply in replies.items()}
        if corrections:
            # A site's control variate is its mean gradient, which under plain SGD is option II.
            control = average(replies, "control")
            corrections = {name: control - reply["control"] for name, reply in replies.items()}
    return best


def _require_finite(replies: Mapping[str, Message]) -> None:
    for name, reply in replies.items():
        if not all(np.isfinite(value).all() for value in reply.values()):
            raise InputError(f"Training diverged at site {name!r}. Lower the learning rate.")
