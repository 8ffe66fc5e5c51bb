"""Cutting one table into simulated sites of equal size."""

import numpy as np


def by_order(values: np.ndarray, n_sites: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's site: the lowest values go to site 0, and ties fall at random."""
    ranks = np.lexsort([rng.random(len(values)), values]).argsort()
    return ranks * n_sites // len(values)


def evenly(n_rows: int, n_sites: int, rng: np.random.Generator) -> np.ndarray:
    return by_order(np.zeros(n_rows), n_sites, rng)


def by_label(y: np.ndarray, n_sites: int, rng: np.random.Generator) -> np.ndarray:
    """The sites' shares of the rarer of two classes stand as 1 : 3 : 5 : ..."""
    labels, counts = np.unique(y, return_counts=True)
    rare = y == labels[counts.argmin()]
    ends = np.arange(n_sites + 1) / n_sites
    sizes = np.diff(np.round(ends * len(y)))
    taken = np.diff(np.round(ends**2 * rare.sum()))
    room = np.append(0, np.maximum(sizes - taken, 0).cumsum())
    rest = np.diff(np.round(room / room[-1] * (~rare).sum()))
    sites = np.empty(len(y), dtype=np.intp)
    for rows, numbers in ((rare, taken), (~rare, rest)):
        sites[rows] = rng.permutation(np.arange(n_sites).repeat(numbers.astype(np.intp)))
    return sites
