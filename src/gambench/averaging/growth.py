"""Growing a graph of trees one depth at a time: every split, sampled splits, or the greedy one."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np
from scipy import sparse, special

from gambench.averaging.cuts import Cuts
from gambench.averaging.graph import Graph, log_sum_by, max_by
from gambench.averaging.leaves import Leaves

_BLOCK = 2**17  # Histogram entries at a time, so that they stay in the cache.
_WORK_PER_SPLIT = 50
_SHARPEST = 8.0
_LEAST_GROWTH = 0.2
_MOST_BLIND = 0.25


class TooLargeError(Exception):
    """The graph would take more work than was allowed."""


@dataclass(frozen=True)
class StructurePrior:
    """A node at depth d splits with probability `first / (1 + d) ** decay`, if it can."""

    first: float
    decay: float
    max_depth: int

    def split(self, depth: int) -> float:
        return self.first * (1.0 + depth) ** -self.decay


@dataclass(frozen=True)
class Candidates:
    """The cuts that leave rows on both sides, for a block of nodes at one depth.

    `draws`, `share` (of all rows) and `sums` are by node. The rest are by option, sorted by node.
    `log_prior` is that of the cut, given that its node splits.
    """

    split_prior: float
    draws: np.ndarray
    share: np.ndarray
    sums: np.ndarray
    node: np.ndarray
    cut: np.ndarray
    left: np.ndarray
    log_prior: np.ndarray

    @property
    def right(self) -> np.ndarray:
        return self.sums.take(self.node, axis=1) - self.left


# The options taken, the draws that go down each, and the log of each one's importance weight.
Choice = tuple[np.ndarray, np.ndarray, np.ndarray]


def every_split(options: Candidates) -> Choice:
    return _unweighted(np.arange(len(options.node)))


def greedy_split(leaves: Leaves, options: Candidates) -> Choice:
    """The cut that removes most entropy or variance, if any does."""
    gain = leaves.impurity(options.sums)[options.node]
    gain -= leaves.impurity(options.left) + leaves.impurity(options.right)
    best = max_by(options.node, gain, len(options.draws))[options.node]
    tied = np.flatnonzero((gain > best - 1e-8) & (best > 1e-8))
    return _unweighted(tied[np.unique(options.node[tied], return_index=True)[1]])


def sampled_splits(leaves: Leaves, rng: np.random.Generator, options: Candidates) -> Choice:
    """Each draw at a node stops or picks a cut, guided by the posterior one split ahead.

    The importance weights undo the guidance, so the sum over the graph is an unbiased estimate of
    the sum over all trees whatever the constants here are. They only steer the effort.
    """
    node, n_nodes = options.node, len(options.draws)
    gain = leaves.log_likelihood(options.left) + leaves.log_likelihood(options.right)
    gain -= leaves.log_likelihood(options.sums)[node]
    # With many rows one cut would take every draw, though another may lead to a better tree.
    flattening = np.maximum(1, max_by(node, gain, n_nodes) / _SHARPEST)
    log_pick = options.log_prior + gain / flattening[node]
    log_total = log_sum_by(node, log_pick, n_nodes)
    # Where a node has draws to spare, some follow the prior alone, which bounds the weights.
    blind = (_MOST_BLIND * (1 - 1 / options.draws))[node]
    pick = (1 - blind) * np.exp(log_pick - log_total[node]) + blind * np.exp(options.log_prior)
    # Large nodes always go on, since a gain may show only after two splits.
    worthwhile = special.expit(log_total + special.logit(options.split_prior))
    go_on = np.minimum(1, worthwhile + _LEAST_GROWTH + 8 * options.share) * (log_total > -inf)

    drawn = np.repeat(np.arange(n_nodes), rng.binomial(options.draws, go_on))
    first, last = node.searchsorted(drawn), node.searchsorted(drawn, side="right") - 1
    running = np.append(0, pick.cumsum())
    picks = running.searchsorted(running[first] + rng.random(len(drawn))) - 1
    taken, draws = np.unique(picks.clip(first, last), return_counts=True)
    expected = (options.draws * go_on)[node[taken]]
    return taken, draws, np.log(draws / (expected * pick[taken]))


def _unweighted(taken: np.ndarray) -> Choice:
    return taken, np.ones(len(taken), dtype=np.intp), np.zeros(len(taken))


class Grower:
    """The training rows, with those that no cut can tell apart merged into cells."""

    def __init__(
        self, cuts: Cuts, X: np.ndarray, row_sums: np.ndarray, prior: StructurePrior, leaves: Leaves
    ) -> None:
        self._cuts, self._prior, self._size = cuts, prior, leaves.size
        self._cells, cell_of_row = cuts.cells(X)
        self._sums = np.column_stack([np.bincount(cell_of_row, sums) for sums in row_sums])
        self._total = self._size(self._sums.T).sum()
        n_cells, n_sums = self._sums.shape
        cell, kind = np.nonzero(self._sums)
        places = self._cells[cell] + (kind * cuts.n_slots).astype(np.int32)[:, None]
        starts = cell.searchsorted(np.arange(n_cells + 1)) * X.shape[1]
        # A node's row of members times this matrix is its histogram of every column.
        self._by_slot = sparse.csr_array(
            (self._sums[cell, kind].repeat(X.shape[1]), places.ravel(), starts),
            shape=(n_cells, n_sums * cuts.n_slots),
        )
        # A set of cells is known by the sum of their tags; two sets agree once in 2**64 times.
        self._tags = np.frombuffer(np.random.default_rng(0).bytes(8 * n_cells), np.uint64)

    def grow(
        self, choose: Callable[[Candidates], Choice], draws: int = 1, most_work: float = inf
    ) -> tuple[Graph, np.ndarray]:
        """The graph of the chosen splits, and the log of each split's importance weight."""
        members = sparse.csr_array(np.ones((1, len(self._cells))))
        draws_at = np.array([draws])
        levels, first, work = [], 0, 0.0
        for depth in range(self._prior.max_depth + 1):
            sums = np.ascontiguousarray((members @ self._sums).T)
            n_nodes, split_prior = len(draws_at), self._prior.split(depth)
            log_stop, blocks = np.zeros(n_nodes), []
            step = max(1, _BLOCK // self._by_slot.shape[1])
            for start in range(0, n_nodes if depth < self._prior.max_depth else 0, step):
                part = slice(start, start + step)
                block = members[part]
                options = self._options(block, sums[:, part], draws_at[part], split_prior)
                log_stop[start + options.node] = np.log1p(-split_prior)
                taken, draws_down, log_weight = choose(options)
                node, log_split = options.node[taken], options.log_prior[taken]
                blocks.append((start + node, options.cut[taken], log_split, draws_down, log_weight))
                work += block.shape[0] * self._cuts.n_slots
                work += (np.diff(block.indptr)[node] + _WORK_PER_SPLIT).sum()
                if work > most_work:
                    raise TooLargeError
            parent, cut, log_split, draws_down, log_weight = (
                map(np.concatenate, zip(*blocks, strict=True)) if blocks else np.empty((5, 0), int)
            )
            members, child = self._divide(members[parent], cut)
            draws_at = np.bincount(child, np.tile(draws_down, 2)).astype(np.intp)
            left, right = (first + n_nodes + child).reshape(2, -1)
            nodes = np.full(n_nodes, depth), sums, log_stop
            splits = first + parent, left, right, cut, log_split + np.log(split_prior)
            levels.append((*nodes, *splits, log_weight))
            first += n_nodes
            if not len(parent):
                break
        *graph, log_weight = (np.concatenate(part, axis=-1) for part in zip(*levels, strict=True))
        return Graph(*graph), log_weight

    def _options(
        self, members: sparse.csr_array, sums: np.ndarray, draws: np.ndarray, split_prior: float
    ) -> Candidates:
        cuts, n_nodes, n_columns = self._cuts, len(draws), self._cells.shape[1]
        by_slot = (members @ self._by_slot).toarray().reshape(n_nodes, len(sums), -1).swapaxes(0, 1)
        # Counting occupied slots is exact, where a difference of weights could round either way.
        occupied = (self._size(by_slot) > 0).astype(np.intp)
        in_column = np.add.reduceat(occupied, cuts.first_slot[:-1], axis=1)
        on_left = cuts.sum_left(occupied)
        valid = np.flatnonzero((on_left > 0) & (on_left < in_column.take(cuts.column, axis=1)))
        node, cut = np.divmod(valid, len(cuts))
        left = cuts.sum_left(by_slot).reshape(len(sums), -1).take(valid, axis=1)

        # The prior picks evenly among the columns that can split, then among that column's cuts.
        place = node * n_columns + cuts.column[cut]
        n_cuts = np.bincount(place, minlength=n_nodes * n_columns).reshape(n_nodes, n_columns)
        n_ways = n_cuts * np.count_nonzero(n_cuts, axis=1, keepdims=True)
        log_prior = -np.log(np.maximum(n_ways, 1)).take(place)
        share = self._size(sums) / self._total
        return Candidates(split_prior, draws, share, sums, node, cut, left, log_prior)

    def _divide(
        self, members: sparse.csr_array, cut: np.ndarray
    ) -> tuple[sparse.csr_array, np.ndarray]:
        """The distinct halves of these nodes, and which is each left half, then each right."""
        cell, cut = members.indices, cut.repeat(np.diff(members.indptr))
        left = self._cuts.goes_left(cut, self._cells[cell, self._cuts.column[cut]])
        on_left = np.append(0, left.cumsum())[members.indptr]
        cell = np.concatenate([cell.compress(left), cell.compress(~left)])
        starts = np.concatenate([on_left[:-1], on_left[-1] + members.indptr - on_left])
        tags = np.add.reduceat(self._tags[cell], starts[:-1])
        _, distinct, child = np.unique(tags, return_index=True, return_inverse=True)
        halves = sparse.csr_array((np.ones(len(cell)), cell, starts), (len(tags), len(self._cells)))
        return halves[distinct], child
