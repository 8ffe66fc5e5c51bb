"""The sparse 0/1 matrix that says which cell of each term's table a row falls in."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

# Rows go in blocks whose residuals stay in cache, which keeps the cost linear in the rows.
_BLOCK_ROWS = 2**15


class DesignMatrix:
    """`cells(rows)` gives `(n_terms, n_rows)` positions among `n_cells`, for a slice of rows."""

    def __init__(self, cells: Callable[[slice], Tensor], n_rows: int, n_cells: int) -> None:
        self.by_row, self.by_cell = [], []
        for start in range(0, n_rows, _BLOCK_ROWS):
            block = cells(slice(start, start + _BLOCK_ROWS)).int()
            ordered, order = block.flatten().sort(stable=True)
            every_cell = torch.arange(n_cells, dtype=torch.int32, device=block.device)
            starts = torch.searchsorted(ordered, every_cell, out_int32=True)
            self.by_row.append(block.T.contiguous())
            self.by_cell.append((order.int() % block.shape[1], starts))

    def look_up(self, tables: Tensor) -> Tensor:
        """`(..., n_cells) -> (..., n_rows)`: the sum of each row's cells."""
        flat = _columns(tables)
        sums = [embedding_bag(cells, flat, mode="sum").T for cells in self.by_row]
        return torch.cat(sums, dim=1).contiguous().unflatten(0, tables.shape[:-1])

    def tally(self, values: Tensor) -> Tensor:
        """`(..., n_rows) -> (..., n_cells)`: the sum of each cell's rows."""
        sums = (
            embedding_bag(rows, _columns(block), starts, mode="sum")
            for (rows, starts), block in zip(
                self.by_cell, values.split(_BLOCK_ROWS, -1), strict=True
            )
        )
        total = next(sums)
        for part in sums:
            total += part
        return total.T.contiguous().unflatten(0, values.shape[:-1])


def _columns(values: Tensor) -> Tensor:
    return values.flatten(0, -2).T.clone(memory_format=torch.contiguous_format)
