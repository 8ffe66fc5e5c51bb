"""Checks of estimator parameters, made at the start of `fit`."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn.base import BaseEstimator

from gambench.errors import InputError

Rule = tuple[Callable[[Any], bool], str]


def whole(lowest: int, highest: float = inf) -> Rule:
    limit = f"of at least {lowest}" if highest == inf else f"from {lowest} to {highest}"
    return (
        lambda v: (
            isinstance(v, Integral) and not isinstance(v, bool) and lowest <= int(v) <= highest
        ),
        f"a whole number {limit}",
    )


def number(holds: Callable[[float], bool], wording: str) -> Rule:
    return lambda v: isinstance(v, Real) and holds(float(v)), f"a number {wording}"


def one_of(*options: object) -> Rule:
    wording = " or ".join(map(repr, options))
    return lambda v: isinstance(v, str | bool | None) and v in options, wording


_RATE = number(lambda v: 0 <= v < 1, "from 0 up to, but not including, 1")
_SIZE = number(lambda v: 0 <= v < inf, "of at least 0")

# A name means the same in every estimator, so it has one rule.
_RULES: dict[str, Rule] = {
    **dict.fromkeys(("n_layers", "n_trees", "n_members", "n_subnets"), whole(1)),
    **dict.fromkeys(("batch_size", "max_steps", "patience_steps"), whole(1)),
    **dict.fromkeys(("extra_outputs", "attention_dim"), whole(0)),
    **dict.fromkeys(("warmup_steps", "decay_steps", "anneal_steps", "frozen_steps"), whole(0)),
    **dict.fromkeys(("output_dropout", "head_dropout", "dropout", "feature_dropout"), _RATE),
    **dict.fromkeys(("l2_lambda", "weight_decay", "output_penalty", "quantile_noise"), _SIZE),
    "depth": whole(1, 10),
    "column_fraction": number(lambda v: 0 < v <= 1, "above 0 and at most 1"),
    **dict.fromkeys(
        ("learning_rate", "fine_tuning_rate"), number(lambda v: 0 < v < inf, "above 0")
    ),
    "head": one_of("linear", "mean"),
    "unit": one_of("relu", "exu"),
    "compile": one_of("auto", True, False),
    "verbose": (lambda v: v == "auto" or isinstance(v, int), "'auto', True or False"),
    "hidden_sizes": (
        lambda v: isinstance(v, list | tuple) and bool(v) and all(map(whole(1)[0], v)),
        "a list of layer sizes, such as (64, 64, 32)",
    ),
}
TABLE_RULES = {"min_count": whole(1), "weight_meaning": one_of("relative", "counts", None)}
# In these, None leaves the value to depend on other parameters.
_OPTIONAL = ("head_dropout", "anneal_steps", "frozen_steps", "fine_tuning_rate")


def check_settings(settings: Mapping[str, Any], rules: Mapping[str, Rule] = _RULES) -> None:
    """Refuse the first setting that breaks its rule. One without a rule passes."""
    for name, value in settings.items():
        if value is None and name in _OPTIONAL:
            continue
        if name in rules and not rules[name][0](value):
            raise InputError(f"{name} must be {rules[name][1]}, not {value!r}.")


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs` as a count: -1 is every core this process may use, -2 all but one."""
    if n_jobs == 0:
        raise InputError("n_jobs=0 leaves no thread. Use -1 for every core.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    # Clusters and joblib's workers set this, and threads beyond their cores spin for long.
    if n_jobs is None and (limit := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, min(int(limit), cpu_count()))
    return max(1, cpu_count() + 1 + (n_jobs or -1))


def _as_python(value: Any) -> Any:
    """NumPy's numbers, as a search over `np.arange` has, become those that torch and JSON take."""
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biuf":
        return value.tolist()
    return type(value)(map(_as_python, value)) if type(value) in (list, tuple) else value


@contextmanager
def python_settings(estimator: BaseEstimator) -> Iterator[None]:
    """Within this no parameter is a NumPy number. scikit-learn expects the given ones back."""
    given = estimator.get_params(deep=False)
    vars(estimator).update({name: _as_python(value) for name, value in given.items()})
    try:
        yield
    finally:
        vars(estimator).update(given)
