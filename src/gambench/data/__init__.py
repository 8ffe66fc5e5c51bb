"""Data sets: fetching their files, preparing their tables, and cutting their folds."""

from gambench.data.dataset import Dataset, load_dataset

__all__ = ["Dataset", "load_dataset"]
