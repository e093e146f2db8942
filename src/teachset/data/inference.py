"""Find out, by trying a pipeline's steps, which rows can be made for it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, dense, same_points
from teachset.data import frames
from teachset.data.columns import KINDS, Category, Columns, Linked, Numbers
from teachset.data.columns.warps import Warp
from teachset.data.encoding import Encoding
from teachset.data.frames import Rows
from teachset.data.space import LinearSpace, RowSpace, TableSpace, is_wide
from teachset.data.steps import Steps
from teachset.limits import MAX_COLUMNS, MAX_FEATURES

# What a user's step may raise on a row that it was not written for.
_REFUSALS = (AttributeError, LookupError, TypeError, ValueError)
_MOST_MIXED_COLUMNS = 1000
_MOST_DENSE_CELLS = 100_000_000


def infer_row_space(X: Rows, steps: Steps, *, real_only: bool = False) -> RowSpace:
    """Find the most capable space that holds. With ``real_only``, wide sparse rows stay sparse."""
    points = steps.transform(X, keep_sparse=True)
    wide = [table for table in (X, points) if is_wide(table)]
    too_wide = any(t.shape[1] > MAX_COLUMNS or np.prod(t.shape) > _MOST_DENSE_CELLS for t in wide)
    if len(X.shape) == 1 or too_wide or (wide and real_only):
        return RowSpace(X, steps, points if is_wide(points) else dense(points))
    points, values = dense(points), frames.numbers(X)
    if values is not None and np.isfinite(values).all():
        with suppress(*_REFUSALS):
            if space := _numeric(X, values, steps, points, None):
                return space
    if sparse.issparse(X) or X.shape[1] > _MOST_MIXED_COLUMNS:
        return RowSpace(X, steps, points)
    return _by_kinds_of_column(X, steps, points)


def infer_neutral_space(X: Rows) -> RowSpace:
    """Find a space for a learner that may take any table. Its points only say what is near."""
    if len(X.shape) == 2 and not sparse.issparse(X):
        with suppress(*_REFUSALS):
            return infer_row_space(X, Steps(tuple(Encoding.of(X).plain())))
    return RowSpace(X, Steps(), np.zeros((X.shape[0], 1)))


def unlinked(space: RowSpace, loose: Sequence[int]) -> RowSpace:
    """Return a table's space in which the ``loose`` columns move by themselves."""
    return _by_kinds_of_column(space.real, space.steps, space.real_points, loose)


def _by_kinds_of_column(
    X: Rows, steps: Steps, points: Floats, loose: Sequence[int] = ()
) -> RowSpace:
    """Give each column a kind, and probe whether the steps are linear in their coordinates."""
    parts: list[Columns] = []
    seen = partial(_varied, frames.take(X, slice(1)), steps)
    for kind in KINDS:
        taken = {position for part in parts for position in part.positions}
        taken.update(loose if kind is Linked else ())
        parts += kind.claim(X, [i for i in range(X.shape[1]) if i not in taken], seen)
    space = LinearSpace(X, steps, points, parts)
    with suppress(*_REFUSALS):
        if space.coordinate_spans()[-1].stop <= MAX_FEATURES:
            space = space.with_slopes()
            # Curves are interpolated, and single-precision columns rounded.
            if space.holds_at(_shuffled(parts), 1e-3):
                return space
    # The steps join columns, so any number may be mixed: it is the steps' job to read it.
    space_of_rows = TableSpace(X, steps, points, _unwarped(X, parts))
    with suppress(*_REFUSALS):
        space_of_rows.points(space_of_rows.valid(_shuffled(space_of_rows.parts)))
        return space_of_rows
    return RowSpace(X, steps, points)


def infer_row_space_without_rows(
    steps: Steps, n_features: int, template: Rows | None, names: Sequence[str] | None
) -> RowSpace:
    """Find a space from the steps alone, for a closed form, which needs only to invert them."""
    nothing = np.zeros((0, n_features))
    with suppress(*_REFUSALS):
        if n_features and (space := _numeric(template, nothing, steps, nothing, names)):
            return space
    return RowSpace(None, steps, nothing)


def _numeric(
    X: Rows | None, values: Floats, steps: Steps, points: Floats, names: Sequence[str] | None
) -> LinearSpace | None:
    """Try to read the steps as a map of each number by itself, followed by affine ones."""
    warp, n_columns = Warp.leading(steps), values.shape[1]
    booleans = np.array(list(frames.kinds(X).ljust(n_columns))) == "b"
    numbers = Numbers(values, np.arange(n_columns), warp, booleans)
    space = LinearSpace(X, steps, points, [numbers], names, plain=True)
    if len(warp.steps) == len(steps.named):
        return space
    if n_columns > MAX_FEATURES:
        return None
    space = space.with_slopes()
    trials = np.random.default_rng(0).uniform(numbers.span[0], numbers.span[1], (16, n_columns))
    # A quantile map is flat where values are tied, so the trials go through it and back.
    trials = np.vstack([warp.forward(numbers.to_user(trials)), numbers.cells[:16]])
    if not space.holds_at(trials, 1e-6):
        return None
    # Made rows are floats, and a step that looks up "1", or spells 1, does not know 1.0.
    if len(points) and not same_points(space.points(numbers.cells[:64]), points[:64], 1e-3):
        return None
    if same_points(space.points(trials), trials, 1e-12):
        # The later steps change nothing, as an imputer does not on rows with no gaps.
        return replace(space, slopes=None, offset=0.0)
    return space


def _varied(row: Rows, steps: Steps, position: int, values: Rows) -> Floats | None:
    rows = frames.take(row, np.zeros(len(values), dtype=int))
    parts = [values if i == position else frames.column(rows, i) for i in range(row.shape[1])]
    with suppress(*_REFUSALS), np.errstate(all="ignore"):
        return steps.transform(frames.assembled(row, parts))
    return None


def _shuffled(parts: Sequence[Columns]) -> Floats:
    """Make cells in which every column comes from another real row."""
    rng, cells = np.random.default_rng(0), np.hstack([part.cells for part in parts])
    return np.take_along_axis(cells, rng.integers(len(cells), size=(64, cells.shape[1])), axis=0)


def _unwarped(X: Rows, parts: Sequence[Columns]) -> list[Columns]:
    """Treat columns with fractions as numbers, whatever the steps do to them."""

    def straight(position: int, values: Floats) -> Floats | None:
        own = frames.numbers(frames.column(X, position))
        return values[:, None] if own is not None and np.any(own % 1 > 0) else None

    loose = [int(part.positions[0]) for part in parts if type(part) is Category]
    numbers = Numbers.claim(X, loose, straight)
    taken = {position for part in numbers for position in part.positions}
    return [*numbers, *(part for part in parts if part.positions[0] not in taken)]
