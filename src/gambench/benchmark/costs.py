"""The memory and time that a cell is expected to take, from its data's size and its settings.

Planning imports this, so the estimators' defaults are repeated here; a test keeps them equal. The
coefficients are rounded from one-thread runs, and err upwards. A formula takes the training rows
`n`, the features `f`, and settings by name.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

from gambench.benchmark.cell import Cell

_PLAIN_MB, _TORCH_MB = 300, 700
# The table, a copy of the training rows, and those as float64.
_BYTES_PER_VALUE = 24
_TRAINING_SHARE, _VALIDATION_SHARE = 0.8, 0.16


@dataclass(frozen=True)
class Cost:
    """`seconds` are those of one core. `known` is false for an estimator that has no formula."""

    mb: float
    seconds: float
    known: bool = True


def estimate(cell: Cell, rows: int, features: int, inputs: int = 0) -> Cost:
    """The sizes are the whole table's. `inputs` counts its features after one-hot encoding."""
    formula = formula_for(cell.estimator, cell.settings)
    parameters = signature(formula).parameters
    given = {
        name: value
        for name, value in cell.settings.items()
        if name in parameters and _is_size(value, parameters[name].default)
    }
    n = max(2.0, _TRAINING_SHARE * rows)
    cost = formula(n, features, **given)
    indicator_bytes = _BYTES_PER_INDICATOR.get(formula, 0) * n * max(inputs - features, 0)
    fits = 2 if cell.validation == "second_fit" else 1
    values = rows * features
    mb = cost.mb + (_BYTES_PER_VALUE * values + indicator_bytes) / 1e6
    return Cost(mb, fits * cost.seconds + 1e-6 * values, cost.known)


def _is_size(value: Any, default: Any) -> bool:
    """Other values keep their default here. The estimator itself refuses those that are wrong."""
    if isinstance(default, tuple):
        return isinstance(value, list) and all(_is_size(part, 1) for part in value)
    return isinstance(value, int | float) and (0 < value < 1e12 or (value == 0 and not default))


def library(cell: Cell) -> str:
    """The one that would compute on a GPU. That of a user's estimator is taken to be PyTorch."""
    boosts = formula_for(cell.estimator, cell.settings) in (_boosted_trees, _stumps)
    return "XGBoost" if boosts else "PyTorch"


def can_use_gpu(cell: Cell) -> bool:
    """Whether the cell would take a GPU that it was given, if its library works there."""
    if (device := cell.settings.get("device")) != "auto":
        return device == "cuda"
    is_grid = formula_for(cell.estimator, cell.settings) is _grid
    return not is_grid and cell.settings.get("tree_method") != "exact"


def _oblivious_trees(
    n: float,
    f: int,
    *,
    n_layers: int = 2,
    n_trees: int = 200,
    depth: int = 3,
    extra_outputs: int = 0,
    batch_size: int = 2048,
    max_steps: int = 20_000,
    patience_steps: int = 2000,
) -> Cost:
    trees, outputs = n_layers * n_trees, 1 + extra_outputs
    leaves = outputs * 2 ** min(depth, 64)
    earlier = n_trees * outputs * (n_layers - 1) / 2
    n_bytes = 24 * n * f + 48 * trees * (earlier + leaves + depth * f)
    rows = min(batch_size, n) + _VALIDATION_SHARE * n / 300
    step = 3e-3 + 1e-9 * rows * trees * (10 + 1.5 * leaves + 0.06 * depth * (f + earlier / 10))
    return Cost(_TORCH_MB + n_bytes / 1e6, 60 + min(max_steps, 5 * patience_steps) * step)


def _grid(n: float, f: int, *, interactions: float | None = None) -> Cost:
    pairs = min(min(5 * f, 200) if interactions is None else interactions, f * (f - 1) / 2)
    ranked = min(f, 2048) ** 2 if pairs else 0
    n_bytes = n * (14 * f + 8 * pairs + 256) + 384 * (256 * f + 4096 * pairs) + 250 * ranked
    return Cost(_TORCH_MB + n_bytes / 1e6, 5 + 1e-6 * n * (f + pairs) + 2e-5 * ranked)


def _nam(
    n: float,
    f: int,
    *,
    hidden_sizes: Sequence[int] = (64, 64, 32),
    n_members: int = 4,
    max_steps: int = 10_000,
) -> Cost:
    # A network is run on its feature's bins, so the rows hardly matter.
    weights = sum(a * b for a, b in zip((1, *hidden_sizes), (*hidden_sizes, 1), strict=True))
    n_bytes = 32 * n * f + n_members * f * (32 * 320 * sum(hidden_sizes) + 48 * weights)
    step = 2e-3 + n_members * f * (3e-8 * weights + 1e-10 * n)
    return Cost(_TORCH_MB + n_bytes / 1e6, 60 + max_steps * step)


def _mlp(
    n: float,
    f: int,
    *,
    hidden_sizes: Sequence[int] = (100, 100, 100),
    batch_size: int = 256,
    max_steps: int = 20_000,
) -> Cost:
    weights = sum(a * b for a, b in zip((f, *hidden_sizes), (*hidden_sizes, 1), strict=True))
    step = 2e-3 + 3e-10 * weights * (min(batch_size, n) + _VALIDATION_SHARE * n / 300)
    return Cost(_TORCH_MB + (32 * n * f + 48 * weights) / 1e6, max_steps * step)


def _ebm(
    n: float,
    f: int,
    *,
    interactions: float | None = None,
    outer_bags: int = 14,
    inner_bags: int = 0,
    learning_rate: float = 0.015,
) -> Cost:
    pairs = min(5 * f if interactions is None else interactions, f * (f - 1) / 2)
    per_bag = 3e-7 * n * (f + pairs) / min(learning_rate, 0.03) * max(1, inner_bags / 2)
    n_bytes = n * (24 * f + 2 * pairs + 2 * outer_bags + 8 * inner_bags + 200)
    return Cost(_PLAIN_MB + n_bytes / 1e6, outer_bags * per_bag)


def _spline(n: float, f: int, *, n_splines: int = 50, n_penalties: int = 15) -> Cost:
    width = min(f * n_splines, max(n / 2, 4 * f))
    n_bytes = 56 * (n + 2 * width) * width
    return Cost(_PLAIN_MB + n_bytes / 1e6, 1e-9 * n_penalties * (n + 10 * width) * width**2)


def _boosted_trees(n: float, f: int, *, max_depth: int = 3, n_estimators: int = 50_000) -> Cost:
    # Early stopping comes later with more rows.
    trees = min(n_estimators, 20 * math.sqrt(n))
    return Cost(_PLAIN_MB + 40 * n * f / 1e6, 1e-8 * trees * max_depth * n * f)


def _stumps(n: float, f: int, *, n_estimators: int = 50_000) -> Cost:
    return _boosted_trees(n, f, max_depth=3, n_estimators=n_estimators)


def _forest(
    n: float,
    f: int,
    *,
    n_estimators: int = 100,
    max_depth: int | None = None,
    min_samples_leaf: int = 1,
) -> Cost:
    leaves = min(0.63 * n / max(1, min_samples_leaf), 2 ** min(max_depth or 64, 64))
    n_bytes = 16 * n * f + 100 * n_estimators * leaves
    return Cost(_PLAIN_MB + n_bytes / 1e6, 3e-8 * n_estimators * n * f * math.log2(n))


def _cart(n: float, f: int) -> Cost:
    return Cost(_forest(n, f, n_estimators=1).mb, _forest(n, f).seconds)


def _bayesian_trees(n: float, f: int, *, n_trees: int = 8, n_runs: int = 16) -> Cost:
    n_bytes = n * (90 * f + 80 * min(n_trees, 1000))
    return Cost(2.5 * _PLAIN_MB + n_bytes / 1e6, 4e-7 * n_trees * n_runs * n * f)


def _linear(n: float, f: int) -> Cost:
    return Cost(_PLAIN_MB + 24 * n * f / 1e6, 2e-6 * n * f + 1e-9 * n * f**2)


def _average(n: float, f: int) -> Cost:
    return Cost(_PLAIN_MB + 200 * n / 1e6, 1e-4 * n)


def _other(n: float, f: int) -> Cost:
    return Cost(_PLAIN_MB + 24 * n * f / 1e6, 1200 + 1e-4 * n * f, known=False)


_FORMULAS: dict[str, Callable[..., Cost]] = {
    "gambench.estimators.node_gam.NodeGAM": _oblivious_trees,
    "gambench.estimators.grid_gam.GridGAM": _grid,
    "gambench.estimators.node.NODE": _oblivious_trees,
    "gambench.estimators.nam.NAM": _nam,
    "gambench.estimators.mlp.MLP": _mlp,
    "gambench.estimators.baselines.ebm.EBM": _ebm,
    "gambench.estimators.baselines.spline.Spline": _spline,
    "gambench.estimators.baselines.xgb.XGB": _boosted_trees,
    "gambench.estimators.baselines.xgb.XGBStumps": _stumps,
    "gambench.estimators.baselines.forest.Forest": _forest,
    "gambench.estimators.baselines.cart.CART": _cart,
    "gambench.estimators.baselines.linear.Linear": _linear,
    "gambench.averaging.trees.BayesianTrees": _bayesian_trees,
    "gambench.averaging.models.ModelAverage": _average,
}

# These hold a dense column for each category. The figures are those of the estimators' own checks.
_BYTES_PER_INDICATOR: dict[Callable[..., Cost], int] = {
    **dict.fromkeys((_boosted_trees, _stumps, _forest, _cart), 16),
    _linear: 24,
    _spline: 56,
    _other: 24,
}


def formula_for(estimator: str, settings: dict[str, Any]) -> Callable[..., Cost]:
    family = estimator.removesuffix("Classifier").removesuffix("Regressor")
    return _FORMULAS.get(family, _other)
