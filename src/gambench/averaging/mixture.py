"""A probability for each tree of a graph, and the sums over trees that follow from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gambench.averaging.cuts import UNKNOWN, Cuts
from gambench.averaging.graph import Graph, join, log_sum_by
from gambench.averaging.leaves import Leaves

_MOST_ENTRIES = 2**24


@dataclass(frozen=True)
class Mixture:
    """The roots are equally likely. From there, a node is a leaf with probability `stop`, and
    takes each of its splits with probability `chance`.
    """

    graph: Graph
    stop: np.ndarray
    chance: np.ndarray

    @classmethod
    def of_tree(cls, tree: Graph) -> "Mixture":
        stop = 1.0 - np.bincount(tree.parent, minlength=tree.n_nodes)
        return cls(tree, stop, np.ones(len(tree.parent)))

    def without_rare_splits(self, least: float) -> "Mixture":
        """For one root: stop in place of each split that is taken with less than this chance."""
        graph = self.graph
        reach = (graph.depth == 0).astype(np.float64)
        for splits in graph.levels():
            taken = reach[graph.parent[splits]] * self.chance[splits]
            np.add.at(reach, graph.left[splits], taken)
            np.add.at(reach, graph.right[splits], taken)
        kept = reach[graph.parent] * self.chance >= least
        stop = self.stop + np.bincount(graph.parent, self.chance * ~kept, minlength=graph.n_nodes)
        smaller, nodes = graph.take(0, np.flatnonzero(kept))
        return Mixture(smaller, stop[nodes], self.chance[kept])

    def column_use(self, cuts: Cuts) -> np.ndarray:
        """For each column, the probability that the tree splits on it somewhere."""
        graph, use = self.graph, np.zeros(len(cuts.axes))
        levels, columns = graph.levels(), cuts.column[graph.cut]
        for column in np.unique(columns):
            without = self.stop.copy()
            chance = self.chance * (columns != column)
            for splits in reversed(levels):
                below = without[graph.left[splits]] * without[graph.right[splits]]
                np.add.at(without, graph.parent[splits], chance[splits] * below)
            use[column] = 1 - without[graph.depth == 0].mean()
        return use.clip(0, 1)

    def leaf_chances(
        self, cuts: Cuts, cells: np.ndarray, leaves: Leaves
    ) -> Iterator[sparse.csr_array]:
        """In blocks, `(n_cells, n_nodes)`: the probability that a node is the cell's leaf.

        A value that training never met goes down both sides, in the shares of the training rows.
        """
        graph = self.graph
        size = leaves.size(graph.sums)
        left_share = size[graph.left] / size[graph.parent]
        n_splits = np.bincount(graph.parent, minlength=graph.n_nodes)
        first_split = n_splits.cumsum() - n_splits
        roots = np.flatnonzero(graph.depth == 0)
        step = max(1, _MOST_ENTRIES // (len(graph.parent) + graph.n_nodes))
        for start in range(0, max(1, len(cells)), step):
            block = cells[start : start + step]
            shape = len(block), graph.n_nodes
            cell, node = np.arange(len(block)).repeat(len(roots)), np.tile(roots, len(block))
            mass = np.full(len(cell), 1 / len(roots))
            ends = [(mass * self.stop[node], cell, node)]
            while (count := n_splits[node]).any():
                source = np.arange(len(node)).repeat(count)
                split = (
                    np.arange(len(source)) + (first_split[node] - count.cumsum() + count)[source]
                )
                cell, mass, cut = cell[source], mass[source] * self.chance[split], graph.cut[split]
                slot = block[cell, cuts.column[cut]]
                share = np.where(slot == UNKNOWN, left_share[split], cuts.goes_left(cut, slot))
                left, right = np.flatnonzero(share > 0), np.flatnonzero(share < 1)
                mass = np.append(mass[left] * share[left], mass[right] * (1 - share[right]))
                node = np.append(graph.left[split[left]], graph.right[split[right]])
                # Compressing adds up the paths that meet again, or they would multiply.
                met = sparse.csr_array((mass, (np.append(cell[left], cell[right]), node)), shape)
                mass, (cell, node) = met.data, met.tocoo(copy=False).coords
                ends.append((mass * self.stop[node], cell, node))
            mass, cell, node = map(np.concatenate, zip(*ends, strict=True))
            yield sparse.csr_array((mass, (cell, node)), shape)

    def mean(self, cuts: Cuts, X: np.ndarray, leaves: Leaves) -> np.ndarray:
        """`(n_rows, n_classes)` probabilities or `(n_rows, 1)` values."""
        cells, cell_of_row = cuts.cells(X)
        means = leaves.mean(self.graph.sums)
        blocks = [chances @ means for chances in self.leaf_chances(cuts, cells, leaves)]
        return np.concatenate(blocks)[cell_of_row]


def weigh(graph: Graph, log_weight: np.ndarray, leaves: Leaves) -> tuple[Mixture, float]:
    """Each tree of a graph with one root, in proportion to prior x likelihood x importance weight.

    Also returns the log of the sum of those products, which is the evidence.
    """
    as_leaf = graph.log_stop + leaves.log_likelihood(graph.sums)
    total, as_split = as_leaf.copy(), graph.log_split + log_weight
    for splits in reversed(graph.levels()):
        as_split[splits] += total[graph.left[splits]] + total[graph.right[splits]]
        parents, group = np.unique(graph.parent[splits], return_inverse=True)
        below = log_sum_by(group, as_split[splits], len(parents))
        total[parents] = np.logaddexp(total[parents], below)
    mixture = Mixture(graph, np.exp(as_leaf - total), np.exp(as_split - total[graph.parent]))
    return mixture, float(total[0])


def pool(mixtures: Sequence[Mixture]) -> Mixture:
    """Their plain mean."""
    return Mixture(
        join([mixture.graph for mixture in mixtures]),
        np.concatenate([mixture.stop for mixture in mixtures]),
        np.concatenate([mixture.chance for mixture in mixtures]),
    )
