"""Measure the exported arithmetic against the real student, on and near the set's own rows."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from teachset.arrays import Floats
from teachset.data.frames import Rows, is_frame
from teachset.export.columns import Columns, key
from teachset.export.interpreter import run
from teachset.export.student import Program

_NEAR = 1000
_CELLS = 2_000_000
_SCORES_MATTER = 1e-3
_LABELS_MATTER = 5e-3


@dataclass(frozen=True)
class Rounding:
    n_rows: int
    error: float
    """The largest difference in a score."""
    relative: float
    """The largest over the scores of that difference, as a share of the score's spread."""
    probability: float | None
    changed: int | None
    """Labels that differ."""
    matters: bool

    def __str__(self) -> str:
        text = (
            f"On {self.n_rows:,} rows at and near the set's own, scores differ from the Python "
            f"student's by up to {self.error:.2g} ({self.relative:.2g} of their spread)"
        )
        if self.probability is not None:
            text += f", probabilities by up to {self.probability:.2g}"
        if self.changed is not None:
            text += f", and {self.changed:,} label{' differs' if self.changed == 1 else 's differ'}"
        return text + "."


def measure_rounding(program: Program, student: Any, X: Rows, dtype: str) -> Rounding:
    rows, x, n_own = _probes(
        X, program.columns, max(16, _CELLS // max(X.shape[1], program.raw.width))
    )
    found = run(program, x, dtype)
    scored = student.predict if program.classes is None else student.decision_function
    with np.errstate(all="ignore"):
        wanted = np.asarray(scored(rows), dtype=float).reshape(len(x), -1)
    # A target's inverse transform may be undefined at some rows, in Python too.
    defined = np.isfinite(wanted).all(axis=1)
    wanted, scores = wanted[defined], found["scores"][defined]
    errors = np.nan_to_num(np.abs(scores - wanted), nan=np.inf, posinf=np.inf).max(
        axis=0, initial=0
    )
    # A set of one row has no spread, and then the scores' size stands in.
    size = np.abs(wanted).max(axis=0, initial=np.finfo(np.float32).tiny)
    spread = wanted.std(axis=0) if len(wanted) else size
    relative = float((errors / np.where(spread > 1e-9 * size, spread, size)).max())
    matters, probability, changed = relative > _SCORES_MATTER, None, None
    if "proba" in found:
        probability = float(np.abs(found["proba"] - student.predict_proba(rows)).max())
        matters |= not probability <= _SCORES_MATTER
    if program.classes is not None:
        positions = found["label"][:, 0].astype(int)
        differ = (positions < 0) | (program.classes[positions] != student.predict(rows))
        changed = int(differ.sum())
        # An exact set has rows on the boundary itself, where either label is right.
        matters |= bool(differ[n_own:].mean() > _LABELS_MATTER)
    return Rounding(len(x), float(errors.max()), relative, probability, changed, matters)


def _probes(X: Rows, columns: Columns, most: int) -> tuple[Rows, Floats, int]:
    """The set's rows and then rows near them, as the student and as the program take them.

    A near row has each number moved up to half way to another row's, so it stays valid.
    """
    rng, n_rows = np.random.default_rng(0), X.shape[0]
    own = rng.permutation(n_rows)[: min(most, _NEAR)]
    first = np.concatenate([own, rng.integers(n_rows, size=min(most, _NEAR))])
    rows, others = _some(X, first), _some(X, rng.integers(n_rows, size=len(first)))
    x = as_input(rows, columns)
    steps = np.nan_to_num(as_input(others, columns) - x) * rng.uniform(0, 0.5, x.shape)
    moved = sorted(columns.used - set(columns.categories))
    x[len(own) :, moved] += steps[len(own) :, moved]
    if hasattr(rows, "iloc"):
        for j in moved:
            rows.isetitem(j, x[:, j])
    elif is_frame(rows):
        frame = nw.from_native(rows, eager_only=True)
        names, backend = frame.columns, frame.implementation
        series = [nw.new_series(names[j], x[:, j], backend=backend) for j in moved]
        rows = frame.with_columns(*series).to_native()
    else:
        rows = rows.astype(float if rows.dtype.kind in "biuf" else object)
        rows[:, moved] = x[:, moved]
    return sparse.csr_matrix(rows) if sparse.issparse(X) else rows, x, len(own)


def _some(X: Rows, positions: Any) -> Rows:
    if sparse.issparse(X):
        return X.tocsr()[positions].toarray()
    return X.take(positions) if hasattr(X, "iloc") else X[positions]


def as_input(rows: Rows, columns: Columns) -> Floats:
    """Dense rows as the program takes them: a category becomes its position in the list."""
    x = np.zeros(rows.shape)
    for j in columns.used:
        if hasattr(rows, "iloc"):
            cells = rows.iloc[:, j].to_numpy(object)
        else:
            cells = (
                rows[:, j]
                if isinstance(rows, np.ndarray)
                else np.array(rows[:, j].to_list(), object)
            )
        x[:, j] = np.where(pd.isna(cells), np.nan, -1 if j in columns.categories else cells)
        if j in columns.categories:
            listed = {key(category): n for n, category in enumerate(columns.categories[j])}
            x[:, j] = [listed.get(key(c), other) for c, other in zip(cells, x[:, j], strict=True)]
    return x
