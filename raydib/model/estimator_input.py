"""Arrays, sparse matrices and DataFrames as the features that methods train on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import validate_data

from raydib.data.dataset import Features, Layout
from raydib.data.limits import MAX_CATEGORIES
from raydib.errors import InputError

Categories = dict[int, dict[Any, int]]  # by column position, the code of each value


def _factorised(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's index into a list of values; -1 for a gap."""
    if isinstance(column.array, pd.Categorical):
        return column.array.codes, column.array.categories.tolist()
    codes, values = pd.factorize(column)
    return codes, values.tolist()


def find_categories(X: Any) -> Categories:
    """The values that occur in each of a DataFrame's categorical and text columns."""
    found = {}
    for position, (name, column) in enumerate(X.items() if isinstance(X, pd.DataFrame) else ()):
        if column.dtype.kind == "O":
            codes, values = _factorised(column)
            used = np.flatnonzero(np.bincount(codes[codes >= 0]))
            if len(used) > MAX_CATEGORIES:
                raise InputError(
                    f"X, column {name!r}: {len(used):,} categories, and the limit is "
                    f"{MAX_CATEGORIES:,}; drop the column, or encode it as numbers"
                )
            found[position] = {values[index]: code for code, index in enumerate(used)}
    return found


def _coded(frame: pd.DataFrame, categories: Categories) -> np.ndarray:
    matrix = np.empty(frame.shape, np.float32)
    for position, (_, column) in enumerate(frame.items()):
        if position in categories:
            codes, values = _factorised(column)
            known = [categories[position].get(value, np.nan) for value in values]
            matrix[:, position] = np.array([*known, np.nan])[codes]
        else:
            matrix[:, position] = column.to_numpy(np.float32, na_value=np.nan)
    return matrix


def read_features(estimator: BaseEstimator, X: Any, categories: Categories, fit: bool) -> Features:
    """Check X against what the estimator was fitted on. Three or four axes mean images."""
    accepts = get_tags(estimator).input_tags
    finite = "allow-nan" if accepts.allow_nan else True
    if categories:
        validate_data(estimator, X, reset=fit, skip_check_array=True)
        matrix = _coded(X if isinstance(X, pd.DataFrame) else pd.DataFrame(X), categories)
        return Features(columns=check_array(matrix, ensure_all_finite=finite, input_name="X"))
    if getattr(X, "ndim", 2) in (3, 4):
        images = check_array(X, dtype=[np.float32, np.uint8], allow_nd=True, order="C")
        validate_data(estimator, images.reshape(len(images), -1), reset=fit, skip_check_array=True)
        return Features(images=images if images.ndim == 4 else images[..., None])
    X = validate_data(
        estimator,
        X,
        reset=fit,
        dtype=np.float32,
        order="C",
        accept_sparse="csr" if accepts.sparse else False,
        ensure_all_finite=finite,
    )
    return Features(words=sparse.csr_array(X)) if sparse.issparse(X) else Features(columns=X)


def find_layout(features: Features, categories: Categories, classes: int) -> Layout:
    if features.images is not None:
        return Layout(classes, image=features.images.shape[1:])
    if features.words is not None:
        return Layout(classes, words=features.words.shape[1])
    assert features.columns is not None
    counts = {position: len(known) for position, known in categories.items()}
    return Layout(
        classes, categories=tuple(counts.get(j, 0) for j in range(features.columns.shape[1]))
    )


def in_layout(features: Features, layout: Layout) -> Features:
    """Rows to predict in the form of the training rows, whether they came dense or sparse."""
    shape = None if features.images is None else features.images.shape[1:]
    if shape != layout.image:
        forms = [f"images of shape {s}" if s else "a table" for s in (shape, layout.image)]
        raise InputError("X holds {}, but the model was fitted on {}".format(*forms))
    if layout.words and features.columns is not None:
        return Features(words=sparse.csr_array(features.columns))
    if layout.categories and features.words is not None:
        return Features(columns=features.words.toarray())
    return features
