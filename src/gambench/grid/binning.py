"""Columns cut into bins, as the grid solver reads them."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from gambench.additive.binning import make_axis
from gambench.additive.lookup import Binner
from gambench.additive.term import Axis
from gambench.core.rows import Rows
from gambench.core.training_data import TrainingData
from gambench.grid.pairs import MOST_BINS
from gambench.grid.soft_steps import Feature
from gambench.nn.runtime import as_tensor

# A bin this many times as full as its neighbours holds one repeated value, which may be a code.
_CROWDED = 4


class BinnedColumn:
    """`slots` covers the training rows and then any validation rows; `counts` the former only."""

    def __init__(
        self, axis: Axis, slots: np.ndarray, counts: np.ndarray, means: np.ndarray
    ) -> None:
        self.axis, self.counts, self.means = axis, counts, means
        self.slots: np.ndarray = slots.astype(np.int16 if axis.n_slots < 2**15 else np.int32)

    @classmethod
    def of(cls, axis: Axis, parts: Sequence[Rows]) -> "BinnedColumn":
        binner, train = Binner(axis), parts[0]
        # For stopping, a category that training lacks counts as missing.
        slots = [binner.slots(part.X[:, axis.column]).clip(max=axis.n_bins) for part in parts]
        counts = np.bincount(slots[0], train.weight, axis.n_slots)
        values = train.X[:, axis.column]
        if axis.edges is not None and len(axis.edges):
            # One wild value must not flatten the line for all the others.
            low, high = axis.edges[[0, -1]] / (unit := np.abs(axis.edges).max() or 1.0)
            reach = (high - low) or 1.0
            values = (values / unit).clip(low - reach, high + reach)
        sums = np.bincount(slots[0], np.nan_to_num(values) * train.weight, axis.n_slots)
        return cls(axis, np.concatenate(slots), counts, sums / counts.clip(1e-300))

    def merged(self, coarse: Axis) -> "BinnedColumn":
        into = self.axis.slots_in(coarse)
        counts = np.bincount(into, self.counts, coarse.n_slots)
        return BinnedColumn(coarse, into[self.slots], counts, self.averaged(self.means, coarse))

    def averaged(self, values: np.ndarray, coarse: Axis) -> np.ndarray:
        """`(..., n_slots)` -> their weighted mean in each slot of `coarse`."""
        into = self.axis.slots_in(coarse)
        sums = np.zeros((coarse.n_slots, *values.shape[-2::-1]))
        np.add.at(sums, into, (values * self.counts).T)
        return sums.T / np.bincount(into, self.counts, coarse.n_slots).clip(1e-300)

    def feature(self, device: torch.device) -> Feature:
        if self.axis.edges is None or self.axis.n_bins < 2:
            zeros = torch.zeros(self.axis.n_slots, device=device)
            return Feature(False, zeros, zeros, zeros)
        shares = self.counts[:-1] / self.counts[:-1].sum()
        centred = self.means[:-1] - shares @ self.means[:-1]
        values = centred / (np.sqrt(shares @ centred**2) or 1.0)
        # Steps are spread partly by bin, by rows and by value, so that neither a repeated value
        # nor a long tail takes them all.
        spacings = np.array([np.arange(len(shares)), shares.cumsum() - shares / 2, values])
        spacings -= spacings[:, :1]
        ranks = np.array([0.5, 0.25, 0.25]) @ (spacings / spacings[:, -1:].clip(1e-12))
        around = np.median(sliding_window_view(np.pad(shares, 3, "reflect"), 7), axis=1)
        crowded = shares > _CROWDED * np.maximum(around, 0.002)
        return Feature(
            True, *(as_tensor(np.append(v, 0), device) for v in (ranks, values, crowded))
        )


def bin_columns(data: TrainingData, as_in_pairs: np.ndarray) -> list[BinnedColumn]:
    """Every column in use. Those marked `as_in_pairs` get no more bins than a pair has."""
    rows, binned = data.rows, []
    parts = [rows] if data.validation is None else [rows, data.validation]
    for position, column in enumerate(data.schema.columns):
        n_bins = MOST_BINS if as_in_pairs[position] else most_bins(len(rows))
        n_bins, values = len(column.categories) or n_bins, rows.X[:, position]
        axis = make_axis(
            position, column, values, n_bins, min_count=data.min_count, repeats=rows.repeats
        )
        binned.append(BinnedColumn.of(axis, parts))
    return binned


def most_bins(n_rows: int) -> int:
    """For the main effect of a number."""
    return min(max(n_rows // 100, 256), 1024)


def stacked_slots(columns: Sequence[BinnedColumn], device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.array([column.slots for column in columns])).to(device)
