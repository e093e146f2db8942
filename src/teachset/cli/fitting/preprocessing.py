"""The steps that make a table's columns fit for a learner."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from teachset.cli.fitting.rows import is_text
from teachset.limits import check_shape

SAMPLE = 5_000
MOST_CATEGORIES = 50

Named = list[tuple[str, Any]]


def preprocessing(
    X: pd.DataFrame, scale: str, whole: pd.DataFrame, by_name: bool = True, gaps: bool = False
) -> tuple[Named, list[str]]:
    """Choose unfitted steps for rows like ``X``, a part of ``whole``, and say what they do.

    Without ``by_name`` they pick columns by position, and so take arrays too. With ``gaps``
    they fill missing numbers even if ``whole`` has none.
    """
    text = [name for name in X.columns if is_text(X[name])]
    numeric = X.drop(columns=text)
    steps: Named = []
    words = []
    if gaps or whole[numeric.columns].isna().any(axis=None):
        steps.append(("impute", SimpleImputer(strategy="median", keep_empty_features=True)))
        words.append("missing numbers set to the median")
    if scale == "auto":
        scale = "range" if _has_nearly_constant(numeric) else "standard"
    if scale != "none":
        steps.append(("scale", StandardScaler() if scale == "standard" else MinMaxScaler((-1, 1))))
    words.append(f"scale: {scale}")
    if not text:
        return steps, words
    width = sum(min(X[name].nunique() + 1, MOST_CATEGORIES) for name in text)
    check_shape(len(whole), numeric.shape[1] + width, "With its text encoded, the table")
    encoder = OneHotEncoder(
        handle_unknown="ignore", max_categories=MOST_CATEGORIES, sparse_output=False
    )
    if any(getattr(X[name].dtype, "na_value", None) is pd.NA for name in text):
        # An encoder cannot sort pandas' NA among text.
        mark = SimpleImputer(missing_values=pd.NA, strategy="constant", fill_value="")
        encoder = Pipeline([("mark", mark), ("encode", encoder)])
    numbers = list(numeric.columns)
    if not by_name:
        numbers, text = (X.columns.get_indexer(names).tolist() for names in (numbers, text))
    parts = [
        ("numbers", Pipeline(steps) if steps else "passthrough", numbers),
        ("text", encoder, text),
    ]
    return [("encode", ColumnTransformer(parts))], [*words, "text one-hot encoded"]


def _has_nearly_constant(X: pd.DataFrame) -> bool:
    """Tell whether standardising would blow a column's few odd values up past all the others."""
    odd = (X.notna() & X.ne(X.median())).mean()
    return bool(((odd > 0) & (odd < 0.01)).any())


def seen(steps: Named, X: pd.DataFrame) -> NDArray[Any]:
    sample = X.iloc[:SAMPLE]
    return np.asarray(clone(Pipeline(steps)).fit_transform(sample) if steps else sample, float)


def reach_of(points: Any) -> float:
    """Return the inverse of scikit-learn's ``gamma="scale"``."""
    if sparse.issparse(points):
        variance = points.multiply(points).mean() - points.mean() ** 2
    else:
        variance = points.var()
    return float(points.shape[1] * variance) or 1.0
