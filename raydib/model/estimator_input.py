"""Arrays, sparse matrices and DataFrames as the features that methods train on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import validate_data

from raydib.data.dataset import Features, Layout
from raydib.errors import InputError

Categories = dict[int, pd.Index]  # by column position


def find_categories(X: Any) -> Categories:
    """The values that occur in each of a DataFrame's categorical and text columns."""
    if not isinstance(X, pd.DataFrame):
        return {}
    kinds = (pd.CategoricalDtype, pd.StringDtype)
    return {
        position: X.iloc[:, position]
        .astype("category")
        .cat.remove_unused_categories()
        .cat.categories
        for position, dtype in enumerate(X.dtypes)
        if isinstance(dtype, kinds) or pd.api.types.is_object_dtype(dtype)
    }


def _coded(X: Any, categories: Categories) -> pd.DataFrame:
    frame = X.copy(deep=False) if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    for position, known in categories.items():
        if position < frame.shape[1]:  # a wrong width is reported by `validate_data`
            codes = known.get_indexer(frame.iloc[:, position])
            frame.isetitem(position, np.where(codes < 0, np.nan, codes))
    return frame


def read_features(estimator: BaseEstimator, X: Any, categories: Categories, fit: bool) -> Features:
    """Check X against what the estimator was fitted on. Three or four axes mean images."""
    accepts = get_tags(estimator).input_tags
    if categories:
        X = _coded(X, categories)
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
        ensure_all_finite="allow-nan" if accepts.allow_nan else True,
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
