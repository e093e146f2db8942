"""Fitted models in files: skops, LIBSVM's and the boosters' own formats and, when asked, pickle."""

import warnings
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import sklearn
from sklearn.exceptions import InconsistentVersionWarning

from teachset.errors import TeachingError
from teachset.limits import MAX_FILE_BYTES
from teachset.models.foreign import adapted
from teachset.models.libsvm.reading import read_libsvm
from teachset.store.archives import ORDINARY_TYPES, how_to_trust
from teachset.store.settings import brought_up_to_date
from teachset.wording import Words

# Inert types, which cover every model that the command fits, and a plain grid search.
_TRUSTED = (
    *ORDINARY_TYPES,
    "sklearn._loss.link.Interval",
    "sklearn._loss.link.LogLink",
    "sklearn._loss.loss.HalfGammaLoss",
    "sklearn._loss.loss.HalfPoissonLoss",
    "sklearn.gaussian_process.kernels.RBF",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "teachset.perceptron.KernelPerceptron",
)
# A pickle's first byte, and those of joblib's compressors: zlib, gzip, bzip2, xz and lzma.
_PICKLES = (b"\x80", b"\x78", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x5d\x00")


def save_model(model: Any, path: Path) -> None:
    import skops.io  # Slow to import.

    skops.io.dump(model, path)


def model_format(path: Path) -> Literal["skops", "libsvm", "lightgbm", "xgboost", "pickle"]:
    """Return the kind of a model file, from its first bytes."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TeachingError(f"{path} is above the limit of {MAX_FILE_BYTES:,} bytes.")
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(b"PK"):
        return "skops"
    # LIBLINEAR's files go to the same reader, which refuses them by name.
    if any(word in start.replace(b"\0", b"") for word in (b"svm_type", b"solver_type")):
        return "libsvm"
    if start.split()[:1] == [b"tree"]:
        return "lightgbm"
    if start.startswith(b"{") and b"learner" in start:  # As JSON, or as UBJSON.
        return "xgboost"
    if start.startswith(_PICKLES) or path.suffix.lower() in (".pkl", ".pickle", ".joblib"):
        return "pickle"
    raise TeachingError(
        f"{path} is not a model file. Give one that skops.io.dump, svm-train, joblib.dump, "
        "pickle.dump, or LightGBM's or XGBoost's save_model wrote."
    )


def load_model(
    path: Path, *, trusted: Iterable[str] = (), allow_pickle: bool = False, **libsvm: Any
) -> Any:
    """Open a model file. Only a pickle, or a type in ``trusted``, can run the file's own code.

    ``libsvm`` holds the arguments of `read_libsvm`, which other kinds of file do not need.
    """
    kind = model_format(path)
    if kind == "libsvm":
        return read_libsvm(path, C=libsvm.pop("C", None), **libsvm)
    if kind in ("lightgbm", "xgboost") and find_spec(kind) is None:
        raise TeachingError(
            f"{path} is a model that only {kind} reads.", f"Run: pip install {kind}"
        )
    if kind == "pickle" and not allow_pickle:
        raise TeachingError(
            f"{path} is a pickle or joblib file, and loading one can run any code.",
            Words("If you trust where it came from, pass {allow_pickle}."),
            "Or save the model with skops.io.dump.",
        )
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InconsistentVersionWarning)
            model = _load_skops(path, trusted) if kind == "skops" else _LOADERS[kind](path)
    except TeachingError:
        raise
    except Exception as error:  # A damaged file can fail in any class that it names.
        raise TeachingError(
            f"Cannot load {path} as a {kind} file ({type(error).__name__}: {error}).",
            _other_version(path, caught)
            or "It may be damaged, or need a package or a version that is not installed.",
        ) from error
    for other in caught:
        if other.category is not InconsistentVersionWarning:
            warnings.warn(other.message, stacklevel=2)
    if caution := _other_version(path, caught):
        warnings.warn(caution, stacklevel=2)
        model = brought_up_to_date(model)
    if not hasattr(model, "predict"):
        raise TeachingError(
            f"{path} holds a {type(model).__name__}, not a model. Save the fitted estimator itself."
        )
    return adapted(model, None, None)[0]


def _other_version(path: Path, caught: Iterable[warnings.WarningMessage]) -> str | None:
    """Say once, in place of scikit-learn's warning for each estimator, that the versions differ."""
    for message in (warning.message for warning in caught):
        if isinstance(message, InconsistentVersionWarning):
            version = message.original_sklearn_version
            return (
                f"{path} was saved with scikit-learn {version}, and this is {sklearn.__version__}, "
                "in which the model may fail or answer differently. To be sure of it, install "
                f"scikit-learn=={version}, or fit and save it again."
            )
    return None


def _load_skops(path: Path, trusted: Iterable[str]) -> Any:
    import skops.io

    content = path.read_bytes()
    needed = skops.io.get_untrusted_types(data=content)
    if unknown := sorted(set(needed) - {*_TRUSTED, *trusted}):
        raise TeachingError(
            f"{path} uses types that are not trusted by default, since loading them could run "
            "code.",
            how_to_trust(unknown),
        )
    return skops.io.loads(content, trusted=needed)


def _load_pickle(path: Path) -> Any:
    import joblib

    return joblib.load(path)


def _load_lightgbm(path: Path) -> Any:
    # As text, so that line ends that Windows has changed come back.
    return import_module("lightgbm").Booster(model_str=path.read_text(encoding="utf-8"))


def _load_xgboost(path: Path) -> Any:
    # As bytes, or it would go by the file's ending.
    return import_module("xgboost").Booster(model_file=bytearray(path.read_bytes()))


_LOADERS = {"pickle": _load_pickle, "lightgbm": _load_lightgbm, "xgboost": _load_xgboost}
