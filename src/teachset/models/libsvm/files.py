"""LIBSVM's two text formats: the model that ``svm-train`` writes, and the rows that it reads."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np

from teachset import limits
from teachset._util.arrays import Floats, Ints
from teachset._util.atomic import write_output
from teachset.errors import TeachingError, UnsupportedModel

KERNELS = ("linear", "polynomial", "rbf", "sigmoid")
"""In the order of ``svm-train``'s ``-t``."""

_MAX_DEGREE = 300
_CLASSIFIERS = ("c_svc", "nu_svc")
_REGRESSORS = ("epsilon_svr", "nu_svr")
_FIELDS = {
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "nr_sv", "probA", "probB", "prob_density_marks"),
}

Value = TypeVar("Value")
Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class ModelFile:
    """A model in the file's own order and signs. A score is ``sum(coef * kernel) - rho``."""

    svm_type: str
    kernel: str
    degree: int
    gamma: float
    coef0: float
    labels: Ints | None
    """None for a regressor."""
    counts: Ints
    """The support vectors of each label."""
    vectors: Floats
    coef: Floats
    """Of shape (n_labels - 1, n_vectors), with one line for a regressor."""
    rho: Floats
    sigmoids: Floats | None
    """A classifier's probA and probB, of shape (2, n_pairs), if it was trained with ``-b 1``."""
    zero_based: bool


class _Damage(Exception):
    """What is wrong with a file, before its name is added."""


def read_model_file(path: Path, *, zero_based: bool = False) -> ModelFile:
    """Parse a model. Features count from 1, unless ``zero_based`` or the file has an index 0."""
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise TeachingError(
                f"{path} is above the limit of {limits.MAX_FILE_BYTES:,} bytes for a file.",
                "Train the model on fewer rows.",
            )
        with path.open(encoding="utf-8-sig") as file:
            return _parse(_lines(file), zero_based)
    except OSError as error:
        raise TeachingError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    except (_Damage, UnicodeDecodeError) as error:
        cause = error if isinstance(error, _Damage) else "it is not plain ASCII or UTF-8 text"
        raise TeachingError(
            f"{path} is not a complete LIBSVM model: {cause}.",
            "Pass the model file as svm-train wrote it.",
        ) from error


def write_rows(path: Path, X: Floats, y: Ints | Floats, *, zero_based: bool = False) -> None:
    """Write ``label index:value ...``, with the digits that give each double back exactly."""

    def line(label: float, row: list[float]) -> str:
        # svm-train takes a subnormal number for a format error.
        cells = enumerate(row, start=0 if zero_based else 1)
        kept = (f"{index}:{value!r}" for index, value in cells if abs(value) >= sys.float_info.min)
        return " ".join([repr(label), *kept]) + "\n"

    write_output(path, "".join(map(line, y.tolist(), X.tolist())).encode())


def _lines(file: Iterator[str]) -> Lines:
    return ((number, words) for number, words in enumerate(map(str.split, file), 1) if words)


def _parse(lines: Lines, zero_based: bool) -> ModelFile:
    header = _header(lines)

    def field(name: str, kind: Callable[[str], Value], count: int = 1) -> list[Value]:
        if name not in header:
            raise _Damage(f"it has no {name} line")
        if len(header[name]) != count:
            raise _Damage(f"its {name} line has {len(header[name])} values in place of {count}")
        try:
            return [kind(word) for word in header[name]]
        except ValueError:
            raise _Damage(f"its {name} line holds a value that is not valid there") from None

    [svm_type], [kernel] = field("svm_type", str), field("kernel_type", str)
    if svm_type == "one_class" or kernel == "precomputed":
        raise UnsupportedModel(
            f"The LIBSVM model is {svm_type} with the {kernel} kernel. teachset reads classifiers "
            "and regressors (-s 0, 1, 3 or 4) with a built-in kernel (-t 0 to 3): train one."
        )
    if svm_type not in _CLASSIFIERS + _REGRESSORS or kernel not in KERNELS:
        raise _Damage(f"LIBSVM has no {svm_type[:20]!r} model with a {kernel[:20]!r} kernel")
    [n_classes], [total] = field("nr_class", _count), field("total_sv", _count)
    if n_classes < 2 or total == 0:
        raise UnsupportedModel(
            "The LIBSVM model has one class or no support vectors, so it gives one answer "
            "everywhere and there is nothing to teach. Check its training data."
        )
    if n_classes > limits.MAX_CLASSES:
        raise TeachingError(
            f"The LIBSVM model has {n_classes:,} classes, above the limit of {limits.MAX_CLASSES}. "
            "Merge some of them."
        )
    labels, counts = None, [total]
    if svm_type in _CLASSIFIERS:
        labels, counts = field("label", _integer, n_classes), field("nr_sv", _count, n_classes)
        if len(set(labels)) < n_classes or sum(counts) != total:
            raise _Damage("it repeats a label, or nr_sv does not add up to total_sv")
    elif n_classes != 2:
        raise _Damage("a regressor's nr_class must be 2")
    [degree] = field("degree", _count) if kernel == "polynomial" else [3]
    [gamma] = field("gamma", _finite) if kernel != "linear" else [1.0]
    [coef0] = field("coef0", _finite) if kernel in ("polynomial", "sigmoid") else [0.0]
    if gamma < 0 or not 1 <= degree <= _MAX_DEGREE:
        raise _Damage(f"its gamma is negative, or its degree is not from 1 to {_MAX_DEGREE}")
    rho = np.array(field("rho", _finite, n_classes * (n_classes - 1) // 2))
    sigmoids = None
    if labels is not None and header.keys() & {"probA", "probB"}:
        sigmoids = np.array([field(name, _finite, len(rho)) for name in ("probA", "probB")])
    coef, vectors, zero_based = _vectors(lines, total, n_classes - 1, zero_based)
    return ModelFile(
        svm_type=svm_type,
        kernel=kernel,
        degree=degree,
        gamma=gamma,
        coef0=coef0,
        labels=None if labels is None else np.array(labels),
        counts=np.array(counts),
        vectors=vectors,
        coef=coef,
        rho=rho,
        sigmoids=sigmoids,
        zero_based=zero_based,
    )


def _header(lines: Lines) -> dict[str, list[str]]:
    header: dict[str, list[str]] = {}
    for number, (name, *values) in lines:
        if name == "SV" and not values:
            return header
        if name == "solver_type":
            raise TeachingError(
                "The file is a model of LIBLINEAR, and only LIBSVM's can be read.",
                "Train it with svm-train -t 0, or with scikit-learn's LinearSVC or "
                "LogisticRegression.",
            )
        if name not in _FIELDS or name in header:
            raise _Damage(f"line {number} starts with an unexpected {name[:20]!r}")
        header[name] = values
    raise _Damage("it ends before its support vectors")


def _vectors(
    lines: Lines, total: int, n_coef: int, zero_based: bool
) -> tuple[Floats, Floats, bool]:
    what = "The LIBSVM model's table of support vectors"
    limits.check_shape(total, n_coef, what)
    rows: list[tuple[Ints, Floats]] = []
    coef, highest = [], 0
    for number, words in lines:
        if len(rows) == total:
            raise _Damage(f"line {number} comes after the {total:,} support vectors that it lists")
        try:
            cells = [word.split(":") for word in words[n_coef:]]
            indices = [int(index) for index, _ in cells]
            values = [_finite(value) for _, value in cells]
            coef.append([_finite(word) for word in words[:n_coef]])
        except ValueError:
            raise _Damage(f"line {number} is not coefficients, then index:value pairs") from None
        if len(words) < n_coef or any(a >= b for a, b in pairwise([-1, *indices])):
            raise _Damage(f"line {number} lacks a coefficient, or its indices do not ascend from 0")
        if indices:
            zero_based, highest = zero_based or indices[0] == 0, max(highest, indices[-1])
            limits.check_shape(total, highest + zero_based, what)
        rows.append((np.array(indices, dtype=np.int32), np.array(values)))
    if len(rows) < total:
        raise _Damage(f"it ends after {len(rows):,} of its {total:,} support vectors")
    vectors = np.zeros((total, max(1, highest + zero_based)))
    for vector, (columns, numbers) in zip(vectors, rows, strict=True):
        vector[columns - 1 + zero_based] = numbers
    return np.array(coef).T, vectors, zero_based


def _finite(word: str) -> float:
    if not math.isfinite(value := float(word)):
        raise ValueError(word)
    return value


def _integer(word: str) -> int:
    if not -(2**31) <= (value := int(word)) < 2**31:
        raise ValueError(word)
    return value


def _count(word: str) -> int:
    if (value := _integer(word)) < 0:
        raise ValueError(word)
    return value
