"""Many trees in one graph, so that a sum over all of them is one pass over its splits."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Graph:
    """A node is a set of training rows at a depth; a split divides its `parent` in two.

    A node may have many splits and many parents. A tree starts at a node of depth 0 and at each
    node either stops or takes one split. `log_stop` and `log_split` are the prior of those choices.
    Splits are sorted by parent, and a parent comes before its children.
    """

    depth: np.ndarray
    sums: np.ndarray
    log_stop: np.ndarray
    parent: np.ndarray
    left: np.ndarray
    right: np.ndarray
    cut: np.ndarray
    log_split: np.ndarray

    @property
    def n_nodes(self) -> int:
        return len(self.depth)

    def levels(self) -> list[np.ndarray]:
        """The splits at each depth, from the top."""
        depths = self.depth[self.parent]
        return [np.flatnonzero(depths == depth) for depth in np.unique(depths)]

    def take(self, root: int, splits: np.ndarray) -> tuple["Graph", np.ndarray]:
        """The graph of `root` and these sorted splits, and which of the nodes it keeps."""
        ends = self.parent[splits], self.left[splits], self.right[splits]
        nodes = np.unique(np.concatenate([[root], *ends]))
        parent, left, right = (nodes.searchsorted(end) for end in ends)
        per_node = self.depth[nodes], self.sums[:, nodes], self.log_stop[nodes]
        per_split = parent, left, right, self.cut[splits], self.log_split[splits]
        return Graph(*per_node, *per_split), nodes


def join(graphs: Sequence[Graph]) -> Graph:
    """The graphs side by side, each keeping its own root."""
    parts = {field.name: [getattr(g, field.name) for g in graphs] for field in fields(Graph)}
    offsets = np.cumsum([0, *(graph.n_nodes for graph in graphs[:-1])])
    for name in ("parent", "left", "right"):
        parts[name] = [nodes + offset for nodes, offset in zip(parts[name], offsets, strict=True)]
    return Graph(**{name: np.concatenate(arrays, axis=-1) for name, arrays in parts.items()})


def max_by(group: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    largest = np.full(n_groups, -np.inf)
    np.maximum.at(largest, group, values)
    return largest


def log_sum_by(group: np.ndarray, logs: np.ndarray, n_groups: int) -> np.ndarray:
    """The log of each group's sum of `exp(logs)`: minus infinity for an empty one."""
    largest = max_by(group, logs, n_groups)
    scaled = np.bincount(group, np.exp(logs - largest[group]), minlength=n_groups)
    return largest + np.log(np.maximum(scaled, 1))
