"""The classifier that `complete --train` retrains. This is the only use of scikit-learn."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from distrep.io.meanings.numbers import parse_numbers

NAME = "logistic regression"
MAX_CATEGORIES = 50
"""Rarer ones share a column, so that a column of ids cannot blow up the matrix."""


def encode(features: pa.Table, training: NDArray[np.bool_]) -> Any:
    """A matrix of standardized numbers and one-hot text, with scales set by the training rows."""
    frame = pd.DataFrame({name: _values(features[name]) for name in features.column_names})
    numbers = list(frame.select_dtypes("number"))
    words = [name for name in frame if name not in numbers]
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES)
    encoder = make_column_transformer(
        (make_pipeline(imputer, StandardScaler()), numbers), (one_hot, words)
    )
    return encoder.fit(frame[training]).transform(frame)


def _values(column: pa.ChunkedArray) -> NDArray:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.int64())
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    if any(is_kind(column.type) for is_kind in kinds):
        numbers = column.cast(pa.float64(), safe=False).to_numpy()
        return np.where(np.isfinite(numbers), numbers, np.nan)
    text = column.cast(pa.large_string(), safe=False)
    # Numbers such as 9.50 are kept as text, so that the completed table spells them as they came.
    numbers = parse_numbers(text.combine_chunks(), ".")
    is_numeric = np.isfinite(numbers).any() and not np.isinf(numbers).any()
    return numbers if is_numeric else text.fill_null("").to_numpy()


def fit_and_score(matrix: Any, labels: NDArray, weights: NDArray) -> NDArray:
    """Each row's chance of label 1. A weight of k trains as k copies would, and one of 0 not."""
    taken = weights > 0
    with threadpool_limits(1):
        model = LogisticRegression(max_iter=1000)
        model.fit(matrix[taken], labels[taken], sample_weight=weights[taken])
        return model.predict_proba(matrix)[:, 1]
