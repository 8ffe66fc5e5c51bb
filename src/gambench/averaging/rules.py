"""Single trees in words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gambench.averaging.best_trees import TreePath, leaf_paths
from gambench.averaging.cuts import Cuts
from gambench.averaging.graph import Graph
from gambench.averaging.leaves import Leaves
from gambench.core.schema import Column, Schema


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """One decision tree, which prints as a rule for each leaf.

    Attributes
    ----------
    rules : DataFrame
        A row for each leaf: its `rule`, its training `rows`, and its prediction.
    log_joint : float
        The log of prior times likelihood. Two trees differ by their log posterior odds.
    probability : float or None
        Its posterior probability, or None unless the sum over all trees was exact.
    """

    rules: pd.DataFrame
    log_joint: float
    probability: float | None

    def __repr__(self) -> str:
        lines = [f"Tree of {len(self.rules)} rule(s), log joint {self.log_joint:.1f}"]
        if self.probability is not None:
            lines[0] += f", probability {self.probability:.3g}"
        for rule, rows, *values in self.rules.itertuples(index=False):
            named = zip(self.rules.columns[2:], values, strict=True)
            prediction = ", ".join(f"{name} = {value:.4g}" for name, value in named)
            lines.append(f"  {rule}: {prediction} ({rows:,.0f} rows)")
        return "\n".join(lines)


@dataclass(frozen=True)
class GreedyMatch:
    """A greedy tree beside the most probable one.

    Attributes
    ----------
    greedy, best : Tree
        The two trees.
    log_odds : float
        The log of how many times more probable `best` is.
    shared_rules : float
        The share of its leaves that `greedy` has too.
    mean_gap : float
        The mean distance between their predictions.
    """

    greedy: Tree
    best: Tree
    log_odds: float
    shared_rules: float
    mean_gap: float


def list_rules(
    tree: Graph, schema: Schema, cuts: Cuts, leaves: Leaves, classes: np.ndarray | None
) -> pd.DataFrame:
    paths = leaf_paths(tree)
    sums = tree.sums[:, list(paths)]
    names = ["mean"] if classes is None else [f"P({label})" for label in classes]
    rules = [_rule(path, schema, cuts) for path in paths.values()]
    predictions = dict(zip(names, leaves.mean(sums).T, strict=True))
    return pd.DataFrame({"rule": rules, "rows": leaves.size(sums), **predictions})


def _rule(path: TreePath, schema: Schema, cuts: Cuts) -> str:
    """One condition for each column, however often the path cuts it."""
    allowed: dict[int, np.ndarray] = {}
    for cut, left in path:
        column = cuts.column[cut]
        slots = np.arange(*cuts.first_slot[column : column + 2])
        allowed[column] = allowed.get(column, True) & (cuts.goes_left(np.array(cut), slots) == left)
    conditions = []
    for position, slots in allowed.items():
        column, axis = schema.columns[position], cuts.axes[position]
        if not slots[:-1].any():
            conditions.append(f"{column.name} is missing")
        elif slots[:-1].all():
            conditions.append(f"{column.name} is not missing")
        else:
            if axis.edges is None:
                condition = _among(column, slots[axis.groups])
            else:
                condition = _between(column, axis.edges, np.flatnonzero(slots[:-1]))
            or_missing = slots[-1] and cuts.has_missing[position]
            conditions.append(f"({condition} or missing)" if or_missing else condition)
    return " and ".join(conditions) or "always"


def _among(column: Column, allowed: np.ndarray) -> str:
    negated = allowed.sum() > (~allowed).sum()
    names = [repr(column.categories[code]) for code in np.flatnonzero(allowed != negated)]
    if len(names) == 1:
        return f"{column.name} {'is not' if negated else 'is'} {names[0]}"
    return f"{column.name} {'not in' if negated else 'in'} [{', '.join(names)}]"


def _between(column: Column, edges: np.ndarray, bins: np.ndarray) -> str:
    def edge(position: int) -> str:
        if column.kind == "date":
            return str(np.datetime64(int(np.ceil(edges[position])), "s")).replace("T", " ")
        return f"{edges[position]:.12g}"

    if bins[-1] == len(edges):
        return f"{column.name} >= {edge(bins[0] - 1)}"
    below = f"{column.name} < {edge(bins[-1])}"
    return below if bins[0] == 0 else f"{edge(bins[0] - 1)} <= {below}"
