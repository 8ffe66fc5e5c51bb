"""How the verdict's sections word a share, a list of folds and a judgement."""

import math
from collections.abc import Iterable

from gambench.render import Entry

WITHIN, NO_NOISE, UNMATCHED = "within noise", "one fold", "no counterpart"


def noise_rule(beyond: str) -> str:
    return (
        "Fold noise is the standard deviation over our folds, and a difference no larger lies "
        f"within it. Beyond it, ours is called {beyond}. One fold gives no estimate of noise."
    )


def against_noise(difference: float, noise: float, above: str, below: str) -> str:
    """The verdict on ours less the published figure; a NaN difference has no counterpart."""
    if math.isnan(noise):
        return UNMATCHED if math.isnan(difference) else NO_NOISE
    return WITHIN if abs(difference) <= noise else above if difference > 0 else below


def verdict_entry(verdict: str) -> Entry:
    return Entry(verdict, emphasis="bad" if verdict in ("missed", "worse") else "")


def percent(share: float, sign: str = "") -> str:
    return "" if math.isnan(share) else f"{share:{sign}.1%}"


def listed(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers))
