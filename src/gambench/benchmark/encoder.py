"""Numbers for estimators that cannot read a raw table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from gambench.core.schema import MIN_COUNT, Schema, as_frame

MOST_CATEGORIES = 100


class Encoder:
    """One-hot categories; standardised numbers, with the median and a flag for a missing one."""

    def __init__(self, X: pd.DataFrame, options: Mapping[str, Any]) -> None:
        keep, min_count = options.get("keep_columns", ()), options.get("min_count", MIN_COUNT)
        self._schema = Schema.infer(as_frame(X), keep=keep, min_count=min_count)
        is_category = np.array([column.kind == "category" for column in self._schema.columns])
        numbers = SimpleImputer(strategy="median", add_indicator=True)
        categories = OneHotEncoder(
            handle_unknown="ignore", max_categories=MOST_CATEGORIES, sparse_output=False
        )
        self._columns = make_column_transformer(
            (make_pipeline(numbers, StandardScaler()), ~is_category), (categories, is_category)
        ).fit(self._finite(X))

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        return self._columns.transform(self._finite(X))

    def _finite(self, X: pd.DataFrame) -> np.ndarray:
        encoded = self._schema.encode(X)
        return np.where(np.isinf(encoded), np.nan, encoded)
