"""An estimator that has no plain form, as a skops file."""

import copy
import io
import shlex
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from zipfile import ZipFile

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import InconsistentVersionWarning

from teachset._util.estimators import parts_of
from teachset._util.quiet import SharedContext
from teachset.errors import TeachingError, UnsupportedModel
from teachset.store import classes, pandas_objects, settings
from teachset.wording import Words

# Inert types in ordinary preprocessing that skops does not trust by itself.
ORDINARY_TYPES = (
    "builtins.object",
    "numpy.dtype",
    "numpy.number",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.feature_selection._mutual_info.mutual_info_regression",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
)


def dump(step: Any) -> bytes:
    import skops.io  # Slow to import, and most folders do without it.

    try:
        step = copy.deepcopy(step)
        for part in parts_of(step, fitted=True):
            vars(part).update(settings.output_state(part))
            if type(part) is ColumnTransformer:
                vars(part).update(_without_indexes(vars(part)))
        content = skops.io.dumps(pandas_objects.packed(step))
        own_types = skops.io.get_untrusted_types(data=content)
        if any(name.endswith("<lambda>") for name in own_types):
            raise ValueError("it holds a lambda, which has no name to be found by")
        # skops writes some objects that it cannot read, and that must not come to light later.
        pandas_objects.unpacked(skops.io.loads(content, trusted=own_types))
    except Exception as error:
        raise TeachingError(
            f"The learner's {type(step).__name__} cannot be saved: {str(error).rstrip('.')}.",
            "Build it from scikit-learn's classes and from functions defined at the top level of "
            "a module.",
        ) from error
    return content


def load(name: str, file: str, content: bytes | None, trusted: Iterable[str]) -> Any:
    import skops.io

    if content is None:
        raise UnsupportedModel(f"{file}, which holds its {name}, is missing or damaged.")
    try:
        needed = skops.io.get_untrusted_types(data=content)
        unknown = sorted(set(needed) - {*ORDINARY_TYPES, *trusted})
        if not unknown:
            with _known_to_cross_versions():
                step = pandas_objects.unpacked(skops.io.loads(content, trusted=needed))
            return settings.brought_up_to_date(step)
    except Exception as error:  # Whatever another version's classes raise on the old state.
        raise UnsupportedModel(f"skops could not read the {name} in {file}: {error}.") from error
    cause = "Its {name} uses types that could run code. {advice}."
    raise UnsupportedModel(Words(cause, name=name, advice=how_to_trust(unknown)))


def how_to_trust(types: Iterable[str]) -> Words:
    names = " ".join(map(shlex.quote, types))
    return Words("If you trust where it came from, pass {trust:{names}}", names=names)


@SharedContext
@contextmanager
def _known_to_cross_versions() -> Iterator[None]:
    """Format 1 kept in skops files many steps whose state is now carried between versions."""
    names = "|".join([*classes.STEPS, "Pipeline", "FeatureUnion"])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", f".* estimator ({names}) ", InconsistentVersionWarning)
        yield


def needs_teachset(content: bytes) -> bool:
    """Tell whether skops alone would not give the step back whole."""
    with ZipFile(io.BytesIO(content)) as archive:
        return f'"{pandas_objects.TAG}"'.encode() in archive.read("schema.json")


def _without_indexes(value: Any) -> Any:
    """Turn each pandas Index of chosen columns into a list, which skops alone can read back."""
    if isinstance(value, pd.Index | pd.Series):
        return value.tolist()
    if type(value) in (list, tuple):
        return type(value)(map(_without_indexes, value))
    if type(value) is dict:
        return {key: _without_indexes(item) for key, item in value.items()}
    return value
