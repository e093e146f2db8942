"""Make rows fit to be shown to a model about which nothing is known but the data it takes."""

import numpy as np
from scipy import sparse

from teachset._util.arrays import Floats, dense
from teachset.data import frames
from teachset.data.frames import Rows


class ClipToData:
    """Gives rows the container, the types and the ranges of some real ones, which it leaves alone.

    Whole numbers that recur may be codes, so such a column takes only the values that it has shown.
    """

    def __init__(self, real: Rows) -> None:
        self.template = frames.take(real, slice(1))
        self.extents: dict[int, Floats] = {}
        self.levels: dict[int, Floats | None] = {}
        """For each whole-number column: its values, or None if any in its range will do."""
        self.originals: dict[int, Rows] = {}
        """Those values as the user's own cells, then a missing one, where a cast would not do."""
        if sparse.issparse(real):
            self.ends = dense(real.min(axis=0)).ravel(), dense(real.max(axis=0)).ravel()
            return
        for position in range(real.shape[1]) if len(real.shape) == 2 else ():
            column = frames.column(real, position)
            own = frames.column_type(column)
            if (values := own.values) is None or not own.nan_gaps:
                continue
            levels, first = np.unique(values, return_index=True)
            levels = levels[~np.isnan(levels)]
            self.extents[position] = levels[[0, -1]]
            whole = np.all(levels == levels.round())
            if own.listed or (whole and np.asarray(column).dtype == object):
                self.levels[position], self.originals[position] = levels, frames.take(column, first)
            elif whole:
                listed = len(levels) <= min(np.sum(~np.isnan(values)) / 2, float(np.ptp(levels)))
                self.levels[position] = levels if listed else None

    def __call__(self, rows: Rows) -> Rows:
        template = self.template
        if sparse.issparse(template):
            if not sparse.issparse(rows):
                rows = np.clip(rows, *self.ends)
                rows = rows if template.dtype.kind == "f" else rows.round()
            return type(template)(rows, dtype=template.dtype)
        if not self.extents:
            return rows
        parts = [frames.column(rows, position) for position in range(rows.shape[1])]
        for position in self.extents:
            # A categorical column can hold only its categories.
            if not frames.is_categorical(parts[position]):
                parts[position] = self._admitted(position, np.asarray(parts[position], dtype=float))
        if isinstance(template, np.ndarray) and template.dtype.kind in "biuf":
            return np.array(parts, dtype=template.dtype).T.copy()
        return frames.assembled(template, parts)

    def _admitted(self, position: int, values: Floats) -> Rows:
        values = values.clip(*self.extents[position])
        if position not in self.levels:
            return values
        if (levels := self.levels[position]) is None:
            return values.round()
        nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
        if (cells := self.originals.get(position)) is not None:
            return frames.take(cells, np.where(np.isnan(values), len(cells) - 1, nearest))
        return np.where(np.isnan(values), values, levels[nearest])
