"""Measure the exported arithmetic against the real student, on and near the set's own rows."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, Ints
from teachset.data.frames import Rows, is_frame, take
from teachset.export.columns import Inputs
from teachset.export.composites import Bin, Interpolate
from teachset.export.convention import Column, as_input, holds_only_numbers
from teachset.export.functions import INEXACT
from teachset.export.interpreter import run
from teachset.export.program import Apply, Constant, Value
from teachset.export.student import Program
from teachset.models.structure import split_pipeline

_MOST_ROWS = 1000
_CELLS = 2_000_000
_STRAY = 1e-3
_MOST_STRAYS = 5e-3


@dataclass(frozen=True)
class Rounding:
    n_rows: int
    error: float
    """The largest difference in a score."""
    relative: float
    """The largest over the scores of that difference, as a share of the score's spread."""
    probability: float | None
    changed: int | None
    """Labels that differ, off the boundary."""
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
    widest = max(X.shape[1], *map(_widest, [program.raw, *program.outputs.values()]))
    most = min(_MOST_ROWS, max(16, _CELLS // widest))
    rows, x = _probes(X, program.columns, most)
    found = run(program, x, dtype)
    if np.isnan(found["scores"]).any():
        # A near row may be one that Python refuses. The set's own, which come first, are not.
        refused = np.isnan(run(program, x, "float64")["scores"]).all(axis=1)
        kept = np.flatnonzero(~refused | (np.arange(len(x)) < len(x) - most))
        rows, x = take(rows, kept), x[kept]
        found = {name: values[kept] for name, values in found.items()}
    with np.errstate(all="ignore"):
        wanted = np.asarray(_scores(program, student, rows), dtype=float).reshape(len(x), -1)
        # A target's inverse transform may be undefined at some rows, in Python too.
        defined = np.isfinite(wanted)
        wanted = np.where(defined, wanted, 0)
        errors = _distance(np.where(defined, found["scores"], 0), wanted)
        relative = (errors / _spread(wanted)).max(axis=1)
    strays, probability, changed = relative > _STRAY, None, None
    if "proba" in found:
        gaps = _distance(found["proba"], student.predict_proba(rows)).max(axis=1)
        strays, probability = strays | (gaps > _STRAY), float(gaps.max())
    if program.classes is not None:
        positions = found["label"][:, 0].astype(int)
        differ = (positions < 0) | (program.classes[positions] != student.predict(rows))
        # An exact set has rows on the boundary itself, where either label is right.
        differ &= (np.abs(wanted) > 1e-8 * _spread(wanted)).any(axis=1)
        strays, changed = strays | differ, int(differ.sum())
    # A few rows prove nothing: an SVC's score jumps by one wherever a vote is all but tied.
    matters = bool(strays.mean() > _MOST_STRAYS)
    return Rounding(len(x), errors.max(), relative.max(), probability, changed, matters)


def _widest(result: Value) -> int:
    """Return the width of the widest vector that is worked out on the way to this one."""

    @cache
    def widest(value: Value) -> int:
        return (
            1
            if isinstance(value, Constant)
            else max(value.width, 1, *map(widest, value.operands()))
        )

    return widest(result)


def _scores(program: Program, student: Any, rows: Rows) -> Floats:
    if program.nearest is not None:
        return program.nearest.expected(split_pipeline(student)[0].transform(rows))
    return student.predict(rows) if program.classes is None else student.decision_function(rows)


def ties_follow_a_function(program: Program) -> bool:
    """Tell whether numpy and C may round differently the value that looks up a tied quantile."""

    @cache
    def inexact(value: Value) -> bool:
        own = isinstance(value, Apply) and value.function in INEXACT
        return own or any(map(inexact, value.operands()))

    @cache
    def at_risk(value: Value) -> bool:
        match value:
            case Interpolate(last=False) | Bin(at_ties=True) if inexact(value.source):
                return True
        return any(map(at_risk, value.operands()))

    return at_risk(program.raw)


def _distance(found: Floats, wanted: Floats) -> Floats:
    return np.where(np.isfinite(found), np.abs(found - wanted), np.inf)


def _spread(scores: Floats) -> Floats:
    """Return the scores' spread or, for a set of one row, their size."""
    spread, size = scores.std(axis=0), np.abs(scores).max(axis=0)
    return np.where(spread > 1e-12 * size, spread, np.where(size > 0, size, 1))


def _probes(X: Rows, columns: Inputs, most: int) -> tuple[Rows, Floats]:
    """Return the set's rows and rows near them, as the student and as the program take them.

    A near row has each number moved up to half way to another row's.
    """
    rng, n_rows = np.random.default_rng(0), X.shape[0]
    own = rng.permutation(n_rows)[:most]
    first = np.concatenate([own, rng.integers(n_rows, size=most)])
    rows, others = _some(X, first), _some(X, rng.integers(n_rows, size=len(first)))
    x = as_input(rows, columns)
    with np.errstate(invalid="ignore"):
        steps = np.nan_to_num(as_input(others, columns) - x, posinf=0, neginf=0)
    steps *= rng.uniform(0, 0.5, x.shape)
    moved = [j for j, use in sorted(columns.uses.items()) if use.as_number and not use.met]
    if not holds_only_numbers(rows):
        moved = [j for j in moved if Column.of(rows, j).holds_only_numbers()]
    x[len(own) :, moved] += steps[len(own) :, moved]
    if hasattr(rows, "iloc"):
        for j in moved:
            rows.isetitem(j, x[:, j])
    elif is_frame(rows):
        frame = nw.from_native(rows, eager_only=True)
        names, backend = frame.columns, frame.implementation
        series = [nw.new_series(names[j], x[:, j], backend=backend) for j in moved]
        rows = frame.with_columns(*series).to_native()
    elif moved:
        rows = rows.astype(float if holds_only_numbers(rows) else object)
        rows[:, moved] = x[:, moved]
    return sparse.csr_matrix(rows) if sparse.issparse(X) else rows, x


def _some(X: Rows, positions: Ints) -> Rows:
    return take(X.tocsr(), positions).toarray() if sparse.issparse(X) else take(X, positions)
