"""The kind of table that each step hands on. Some steps act differently on each kind."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection

from teachset.data.frames import Rows

_ALWAYS_DENSE = (PCA, IncrementalPCA, TruncatedSVD, GaussianRandomProjection)


class Layout(Enum):
    DENSE = "an array, or a frame that is read as one"
    PANDAS = "a pandas frame"
    SPARSE = "a sparse matrix that stores no zeros"
    STORED_ZEROS = "a sparse matrix that may store some of its zeros"

    @property
    def is_sparse(self) -> bool:
        return self in (Layout.SPARSE, Layout.STORED_ZEROS)


def layout_of(X: Rows) -> Layout:
    if sparse.issparse(X):
        return Layout.SPARSE
    return Layout.PANDAS if hasattr(X, "iloc") else Layout.DENSE


def output_of(step: Any) -> str:
    """Return the kind of table that ``set_output`` has asked of a step."""
    asked = getattr(step, "_sklearn_output_config", {})
    return asked.get("transform", get_config()["transform_output"])


def after(step: Any, given: Layout) -> Layout:
    """Return the layout that a step gives, if it holds no other steps."""
    kind = type(step)
    if kind is preprocessing.OneHotEncoder:
        return Layout.SPARSE if step.sparse_output else _dense(step)
    if kind is preprocessing.KBinsDiscretizer:
        return Layout.SPARSE if step.encode == "onehot" else _dense(step)
    if kind is preprocessing.SplineTransformer:
        return Layout.STORED_ZEROS if step.sparse_output else _dense(step)
    if kind is MissingIndicator:
        stays = given.is_sparse if step.sparse == "auto" else step.sparse
        return Layout.SPARSE if stays else _dense(step)
    if kind is preprocessing.FunctionTransformer and given is Layout.PANDAS and not step.validate:
        return given
    if not given.is_sparse or kind in _ALWAYS_DENSE:
        return _dense(step)
    if kind is SparseRandomProjection:
        return _dense(step) if step.dense_output else Layout.SPARSE
    if kind is preprocessing.Binarizer:
        return Layout.SPARSE
    return Layout.STORED_ZEROS if _makes_zeros(step) else given


def stacked(step: Any, parts: Iterable[Layout]) -> Layout:
    """Return the layout of joined parts. Dense ones lose their zeros in a sparse whole."""
    kinds = set(parts)
    if isinstance(step, ColumnTransformer):
        is_sparse = step.sparse_output_
    else:
        is_sparse = any(kind.is_sparse for kind in kinds)
    if not is_sparse:
        return _dense(step)
    return Layout.STORED_ZEROS if Layout.STORED_ZEROS in kinds else Layout.SPARSE


def _dense(step: Any) -> Layout:
    return Layout.PANDAS if output_of(step) == "pandas" else Layout.DENSE


def _makes_zeros(step: Any) -> bool:
    """Tell whether a stored number can become 0."""
    if type(step) is SimpleImputer:
        return bool((step.statistics_ == 0).any())
    if type(step) is preprocessing.FunctionTransformer:
        return step.func is np.floor
    return type(step) is preprocessing.QuantileTransformer
