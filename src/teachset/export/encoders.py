"""The steps that treat a cell as a category: imputers, indicators and encoders."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from teachset.export.categories import UNEQUAL, Gap, canonical
from teachset.export.columns import Cell, Cells, Fill, Inputs, Recode, cells_of
from teachset.export.composites import Indicators


def impute(step: Any, cells: Cells, columns: Inputs) -> Cells:
    mark = canonical(step.missing_values)
    on_objects = step.statistics_.dtype == object
    if mark in (Gap.NAN, Gap.NA):
        columns.validate(cells)
        # Among numbers, every kind of gap has become NaN.
        mark = mark if on_objects else Gap.NA
    else:
        columns.validate(cells, UNEQUAL if on_objects else set(Gap))
    result = [
        columns.fill(cell, Fill(mark, value))
        for cell, value in zip(cells, map(canonical, step.statistics_), strict=True)
        if step.keep_empty_features or value is not Gap.NAN
    ]
    if step.add_indicator:
        result += _flags(mark, [cells[j] for j in step.indicator_.features_], columns)
    return result


def indicate(step: Any, cells: Cells, columns: Inputs) -> Cells:
    mark = canonical(step.missing_values)
    columns.validate(cells, () if mark is Gap.NAN else UNEQUAL)
    others = np.setdiff1d(range(len(cells)), step.features_)
    if step.error_on_new and len(others):
        new = _flags(mark, [cells[j] for j in others], columns)
        columns.checks.refuse(columns.numbers(new) > 0)
    return _flags(mark, [cells[j] for j in step.features_], columns)


def _flags(mark: Hashable, cells: Cells, columns: Inputs) -> Cells:
    return [columns.fill(cell, Fill(mark, 1.0, indicator=True)) for cell in cells]


def _recoded(
    cell: Cell, known: Any, codes: Iterable[float], unknown: float | None, columns: Inputs
) -> Cell:
    """Recode a cell. ``known`` is the encoder's array of categories for it."""
    categories = list(map(canonical, known))
    coded = dict(zip(categories, codes, strict=True))
    if known.dtype.kind in "mM":
        # An encoder lists numpy's NaT, but never finds it, as it does not equal itself.
        coded.pop(Gap.NAT, None)
    if known.dtype.kind in "biuf":
        columns.refuse_infinity(cell)
    return columns.recode(cell, categories, Recode(coded, unknown))


def _groups(step: Any, j: int, ignored: Gap | None = None) -> tuple[list[int], int | None]:
    """Return each category's group, and the one that infrequent ones share, which is last."""
    infrequent = getattr(step, "infrequent_categories_", None)
    rare = set()
    if infrequent is not None and infrequent[j] is not None:
        rare = set(map(canonical, infrequent[j]))
    keys = list(map(canonical, step.categories_[j]))
    # By position, because a column of durations lists NaT once for each time that it came.
    frequent = [n for n, key in enumerate(keys) if key not in rare and key is not ignored]
    own = {n: group for group, n in enumerate(frequent)}
    return [own.get(n, len(own)) for n in range(len(keys))], len(own) if rare else None


def one_hot(step: Any, cells: Cells, columns: Inputs) -> Cells:
    encoded: list[Cell] = []
    for j, cell in enumerate(cells):
        groups, rare = _groups(step, j)
        dropped = None if step.drop_idx_ is None else step.drop_idx_[j]
        kept = sorted(set(groups) - {None if dropped is None else groups[dropped]})
        slots = dict.fromkeys(groups, -1) | {group: slot for slot, group in enumerate(kept)}
        unknown = None
        if step.handle_unknown != "error":
            unknown = -1 if rare is None or step.handle_unknown == "ignore" else slots[rare]
        cell = _recoded(cell, step.categories_[j], [slots[g] for g in groups], unknown, columns)
        if kept:
            slot = columns.numbers([cell]).named("slot", f"OneHotEncoder of x[{cell.position}]")
            encoded += cells_of(Indicators(slot, len(kept)))
    return encoded


def ordinal(step: Any, cells: Cells, columns: Inputs) -> Cells:
    unknown = None if step.handle_unknown == "error" else step.unknown_value
    encoded = []
    for j, cell in enumerate(cells):
        groups, _ = _groups(step, j, Gap.NAN)
        codes = [
            step.encoded_missing_value if canonical(category) is Gap.NAN else group
            for category, group in zip(step.categories_[j], groups, strict=True)
        ]
        encoded.append(_recoded(cell, step.categories_[j], codes, unknown, columns))
    return encoded


def target_means(step: Any, cells: Cells, columns: Inputs) -> Cells:
    means = np.atleast_1d(step.target_mean_)
    return [
        _recoded(cell, step.categories_[j], step.encodings_[j * len(means) + c], mean, columns)
        for j, cell in enumerate(cells)
        for c, mean in enumerate(means)
    ]
