"""Looking rows up in a model's tables, quickly.

Each column is binned once, on the union of its axes. Rows go through in chunks that stay in the
processor's cache, and NumPy releases the interpreter lock, so chunks run well on threads.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from gambench.additive.term import Axis, Term

_BLOCK_ROWS = 131_072
_MOST_THREADS = 8
_CHUNK_ROWS = 32_768
_FEWEST_ROWS_FOR_INDEX = 4_096
_CROWDED = -1


class Binner:
    """`Axis.slots`, several times faster on many numbers.

    A value's cell is the top 16 bits of its float32 distance from the middle edge: a grid that
    is fine near the centre and wide in the tails. A table gives the count of edges in lower
    cells, and one exact comparison settles an edge in the same cell. Only values in a cell with
    several edges need a binary search.
    """

    def __init__(self, axis: Axis) -> None:
        self.axis = axis

    def slots(self, values: np.ndarray) -> np.ndarray:
        edges = self.axis.edges
        if edges is None or not len(edges) or len(values) < _FEWEST_ROWS_FOR_INDEX:
            return self.axis.slots(values)
        slots = self._edges_below.take(self._cells(values)).astype(np.intp)
        slots += values >= np.append(edges, [np.nan, np.nan]).take(slots)
        crowded = np.flatnonzero(slots == _CROWDED)
        slots[crowded] = self.axis.slots(values[crowded])
        return slots

    def _cells(self, values: np.ndarray) -> np.ndarray:
        assert self.axis.edges is not None
        # Adding `0.0 - middle` never gives -0.0, which would not share a cell with 0.0.
        shift = 0.0 - self.axis.edges[len(self.axis.edges) // 2]
        with np.errstate(over="ignore", invalid="ignore"):
            return (values + shift).astype(np.float32).view(np.uint32) >> 16

    @cached_property
    def _edges_below(self) -> np.ndarray:
        assert self.axis.edges is not None
        inside = np.bincount(self._cells(self.axis.edges), minlength=1 << 16)
        # Floats are sign and magnitude, so the negative cells ascend from the last one.
        ascending = np.concatenate([np.arange((1 << 16) - 1, (1 << 15) - 1, -1), range(1 << 15)])
        below = np.empty(1 << 16, dtype=np.min_scalar_type(-self.axis.n_slots))
        below[ascending] = inside[ascending].cumsum() - inside[ascending]
        below[inside > 1] = _CROWDED
        below[np.isnan((np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32))] = (
            self.axis.n_bins
        )
        return below


class Lookup:
    """A model's terms laid out for lookup. Every axis gains a slot of zeros for unseen values."""

    def __init__(self, intercept: float | np.ndarray, terms: Sequence[Term]) -> None:
        self._intercept = np.atleast_1d(intercept)
        by_column: dict[int, list[Axis]] = {}
        for term in terms:
            for axis in term.axes:
                by_column.setdefault(axis.column, []).append(axis)
        self._binners = {column: Binner(_union(axes)) for column, axes in by_column.items()}
        # A column's slot -> its offset in a flat pair table. Pairs that agree share one entry.
        self._offsets: dict[tuple[int, bytes], np.ndarray] = {}
        self._tables = [self._lay_out(term) for term in terms]

    def _lay_out(self, term: Term) -> tuple[np.ndarray, list]:
        padded = np.zeros((*(axis.n_slots + 1 for axis in term.axes), term.scores.shape[-1]))
        padded[tuple(slice(-1) for _ in term.axes)] = term.scores
        own_slots = [
            np.append(self._binners[axis.column].axis.slots_in(axis), axis.n_slots)
            for axis in term.axes
        ]
        if len(term.axes) == 1:
            return padded[own_slots[0]], list(term.columns)
        keys = []
        for column, slots, stride in zip(
            term.columns, own_slots, (padded.shape[1], 1), strict=True
        ):
            offsets = slots * stride
            keys.append((column, offsets.tobytes()))
            self._offsets[keys[-1]] = offsets
        return padded.reshape(-1, padded.shape[-1]), keys

    def _each_term(self, columns: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """Each term's scores in turn, `(n_rows, n_outputs)`, for one chunk of encoded columns."""
        slots = {column: binner.slots(columns[column]) for column, binner in self._binners.items()}
        offsets = {key: table.take(slots[key[0]]) for key, table in self._offsets.items()}
        for table, keys in self._tables:
            cells = slots[keys[0]] if len(keys) == 1 else offsets[keys[0]] + offsets[keys[1]]
            yield table.take(cells, axis=0)

    @property
    def _chunk_rows(self) -> int:
        """Fewer rows at a time for a wide model, whose chunk would otherwise take gigabytes."""
        arrays = len(self._binners) + len(self._offsets)
        return max(_FEWEST_ROWS_FOR_INDEX, min(_CHUNK_ROWS, _CHUNK_ROWS * 256 // (arrays + 1)))

    def total(
        self, columns_of: Callable[[slice], list[np.ndarray]], n_rows: int, threads: int | None
    ) -> np.ndarray:
        """The scores, `(n_rows, n_outputs)`. Each thread encodes its own rows, by `columns_of`."""
        total = np.full((n_rows, len(self._intercept)), self._intercept)

        def add(block: slice) -> None:
            columns, sums = columns_of(block), total[block]
            for chunk in _slices(len(sums), self._chunk_rows):
                for scores in self._each_term([values[chunk] for values in columns]):
                    sums[chunk] += scores

        blocks = _slices(n_rows, _BLOCK_ROWS)
        # The pool starts no thread unless it is used.
        with ThreadPoolExecutor(threads or min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            list(map(add, blocks) if threads == 1 or len(blocks) == 1 else pool.map(add, blocks))
        return total

    def by_term(self, encoded: np.ndarray, outputs: slice | list[int]) -> np.ndarray:
        """Encoded rows -> `(n_terms, n_rows, n_chosen_outputs)`."""
        parts = np.empty((len(self._tables), len(encoded), len(self._intercept[outputs])))
        for rows in _slices(len(encoded), self._chunk_rows):
            for part, scores in zip(parts, self._each_term(list(encoded[rows].T)), strict=True):
                part[rows] = scores[:, outputs]
        return parts


def _slices(n_rows: int, size: int) -> list[slice]:
    """They cover the rows. If there are none, one slice is empty."""
    return [slice(start, start + size) for start in range(0, max(n_rows, 1), size)]


def _union(axes: Sequence[Axis]) -> Axis:
    first = axes[0]
    if first.groups is not None:
        return Axis(first.column, groups=np.arange(len(first.groups)))
    return Axis(first.column, edges=np.unique(np.concatenate([axis.edges for axis in axes])))
