"""The stock steps that turn any table into points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from teachset._util.arrays import Floats, Ints
from teachset.data import frames
from teachset.data.frames import Rows
from teachset.errors import NotTeachable, TeachingError

Named = list[tuple[str, Any]]

_MOST_LEVELS = 40
_MOST_CODES = 12


@dataclass(frozen=True)
class Geometry:
    """A point is ``(arcsinh((x - centre) / knee) - shift) * weight``, or ``fill`` for a gap.

    The warp is straight within a knee of the centre, and a logarithm beyond it. Only the first
    columns, the numbers, are warped. The kernel is ``exp(-|a - b|^2)``.
    """

    centre: Floats
    knee: Floats
    shift: Floats
    weight: Floats
    fill: Floats
    spread: Floats
    """The standard deviation of each of a point's coordinates."""


@dataclass(frozen=True)
class Encoding:
    """Columns by position. Any that are neither, such as dates and names, are left out.

    The steps always fill missing numbers, since new rows may have gaps where these have none.
    """

    X: Rows
    """The rows that the steps are fitted to."""
    numbers: list[int]
    categories: list[int]

    @classmethod
    def of(cls, X: Rows) -> "Encoding":
        numbers, categories = [], []
        for position in range(X.shape[1]):
            column = frames.column(X, position)
            own = frames.column_type(column)
            if own.values is not None and not own.listed:
                if np.isinf(own.values).any():
                    name = (frames.columns(X) or range(X.shape[1]))[position]
                    raise TeachingError(
                        f"The column {name!r:.40} of X holds infinite values.", "Drop those rows."
                    )
                numbers.append(position)
            elif own.kind != "other" and _recurs(column):
                categories.append(position)
        if not numbers + categories:
            raise NotTeachable(
                "No column of X holds numbers, or categories that recur.",
                "Pass documents as a list or a series, and dates as numbers.",
            )
        return cls(X, numbers, categories)

    def with_codes(self) -> "Encoding | None":
        """Treat columns of a few whole numbers as categories, if a few columns are like that."""
        table = self._numbers(self.X)
        levels = [np.unique(own[~np.isnan(own)]) for own in table.T]
        few = [2 < len(own) <= _MOST_CODES and not np.any(own % 1) for own in levels]
        codes = [position for position, code in zip(self.numbers, few, strict=True) if code]
        if not 0 < len(codes) <= _MOST_CODES:
            return None
        numbers = [position for position in self.numbers if position not in codes]
        return Encoding(self.X, numbers, sorted(self.categories + codes))

    def table(self, X: Rows) -> Floats:
        """Return the numbers as they are, and then one column for each level of each category."""
        if not self.categories:
            return self._numbers(X)
        levels = ColumnTransformer(self._encoders()).set_output(transform="default")
        return np.hstack([self._numbers(X), levels.fit(self.X).transform(X)])

    def plain(self) -> Named:
        """Return steps that standardise the numbers and one-hot encode the categories."""
        steps = self._beside([("scale", StandardScaler())])
        return _fitted([*steps, ("fill", SimpleImputer(keep_empty_features=True))], self.X)

    def shaped(self, geometry: Geometry) -> Named:
        # A sharp bend fails the transformer's own check of its inverse by rounding alone.
        bend = FunctionTransformer(
            np.arcsinh, np.sinh, check_inverse=False, feature_names_out="one-to-one"
        )
        centre, weigh, fill = StandardScaler(), StandardScaler(), SimpleImputer()
        steps = [*self._beside([("centre", centre), ("bend", bend)]), ("weigh", weigh)]
        steps = _fitted([*steps, ("fill", fill)], self.X)
        if self.numbers:
            first = steps[0][1]
            own = first.named_transformers_["numbers"][0] if first is not centre else centre
            _set_scale(own, geometry.centre, geometry.knee)
        _set_scale(weigh, geometry.shift, 1 / geometry.weight)
        fill.statistics_ = geometry.fill
        return steps

    def columns_of(self) -> Ints:
        """Return the user's column behind each of the `table`'s."""
        found = list(self.numbers)
        for _, encoder, positions in self._encoders():
            for position in positions:
                alone = ColumnTransformer([("own", encoder, [position])])
                found += [position] * alone.fit_transform(self.X).shape[1]
        return np.array(found)

    def _numbers(self, X: Rows) -> Floats:
        columns = [pd.Series(np.asarray(frames.column(X, i))) for i in self.numbers]
        found = [own.to_numpy(float, na_value=np.nan) for own in columns]
        return np.column_stack(found) if found else np.zeros((X.shape[0], 0))

    def _beside(self, for_numbers: Named) -> Named:
        if len(self.numbers) == self.X.shape[1]:
            return for_numbers
        numbers = [("numbers", Pipeline(for_numbers), self.numbers)] if self.numbers else []
        return [("encode", ColumnTransformer(numbers + self._encoders()))]

    def _encoders(self) -> list[tuple[str, Any, list[int]]]:
        """Make one encoder for each type of column, since together they would be cast to one."""
        by_type: dict[str, list[int]] = {}
        for position in self.categories:
            dtype = frames.column(self.X, position).dtype
            levels = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else ""
            by_type.setdefault(f"{dtype} {levels}", []).append(position)
        found = []
        for number, positions in enumerate(by_type.values()):
            encoder = OneHotEncoder(
                handle_unknown="ignore", max_categories=_MOST_LEVELS, sparse_output=False
            )
            dtype = frames.column(self.X, positions[0]).dtype
            if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
                # An encoder cannot sort pandas' NA among text.
                mark = SimpleImputer(missing_values=pd.NA, strategy="constant", fill_value="")
                encoder = make_pipeline(mark, encoder)
            found.append((f"categories{number or ''}", encoder, positions))
        return found


def _recurs(column: Rows) -> bool:
    cells = pd.Series(np.asarray(column)).dropna()
    return cells.nunique() <= max(len(cells) // 2, _MOST_CODES)


def _fitted(steps: Named, X: Rows) -> Named:
    return list(Pipeline(steps).fit(X).steps)


def _set_scale(scaler: Any, mean: Floats, scale: Floats) -> None:
    scaler.mean_, scaler.scale_, scaler.var_ = mean, scale, scale**2
