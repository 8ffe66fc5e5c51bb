"""The most probable trees of a graph."""

import numpy as np

from gambench.averaging.graph import Graph
from gambench.averaging.leaves import Leaves

# The way from the root to a node: each cut, and whether the way goes left there.
TreePath = tuple[tuple[int, bool], ...]


def best_trees(graph: Graph, leaves: Leaves, count: int) -> list[tuple[float, Graph]]:
    """Up to `count` distinct trees, best first, each after its log of prior times likelihood."""
    # For the best subtrees of each node: the score, and the split and its children's ranks.
    score = np.full((graph.n_nodes, count), -np.inf)
    score[:, 0] = graph.log_stop + leaves.log_likelihood(graph.sums)
    choice = np.full((graph.n_nodes, count, 3), -1)
    # Any other pair of ranks is beaten by `count` pairs from the same split.
    on_left, on_right = np.array([(i, j) for i in range(count) for j in range(count // (i + 1))]).T
    for splits in reversed(graph.levels()):
        split = splits.repeat(len(on_left))
        i, j = np.tile(on_left, len(splits)), np.tile(on_right, len(splits))
        scores = graph.log_split[split] + score[graph.left[split], i] + score[graph.right[split], j]
        stopping = np.unique(graph.parent[splits])
        node = np.append(stopping, graph.parent[split])
        scores = np.append(score[stopping, 0], scores)
        choices = np.vstack([choice[stopping, 0], np.column_stack([split, i, j])])
        order = np.lexsort((-scores, node))
        rank = np.arange(len(order)) - node[order].searchsorted(node[order])
        order, rank = order[rank < count], rank[rank < count]
        score[node[order], rank], choice[node[order], rank] = scores[order], choices[order]

    def splits_below(node: int, rank: int) -> list[int]:
        split, i, j = choice[node, rank]
        if split < 0:
            return []
        return [split, *splits_below(graph.left[split], i), *splits_below(graph.right[split], j)]

    # Several roots may hold the same tree.
    found: dict[tuple[TreePath, ...], tuple[float, Graph]] = {}
    roots = np.flatnonzero(graph.depth == 0)
    for place in np.argsort(-score[roots].ravel(), kind="stable"):
        root, rank = roots[place // count], place % count
        if len(found) == count or score[root, rank] == -np.inf:
            break
        tree, _ = graph.take(root, np.array(sorted(splits_below(root, rank)), dtype=np.intp))
        found.setdefault(tuple(leaf_paths(tree).values()), (float(score[root, rank]), tree))
    return list(found.values())


def leaf_paths(tree: Graph) -> dict[int, TreePath]:
    """The path to each leaf of a graph that is one tree, from left to right."""
    paths: dict[int, TreePath] = {0: ()}
    for parent, left, right, cut in np.c_[tree.parent, tree.left, tree.right, tree.cut].tolist():
        above = paths.pop(parent)
        paths[left], paths[right] = (*above, (cut, True)), (*above, (cut, False))
    return dict(sorted(paths.items(), key=lambda item: [not left for _, left in item[1]]))
