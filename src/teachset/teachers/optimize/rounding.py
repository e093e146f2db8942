"""Make relaxed rows valid a few cells at a time, while the other cells make up for it.

Rounding everything at once would undo much of the descent.
"""

from collections.abc import Callable

import numpy as np

from teachset._util.arrays import Bools, Floats
from teachset.teachers.optimize.box import Box
from teachset.teachers.optimize.budget import BUDGET

Mover = Callable[[Floats, Bools, float], Floats]
"""Descends from some coordinates, but for the fixed ones, under a pressure against mixed shares."""


def n_rounds(box: Box) -> int:
    return len(_category_rounds(box)) + len(number_rounds(box))


def _category_rounds(box: Box) -> tuple[float, ...]:
    return BUDGET.category_rounds if box.groups else ()


def number_rounds(box: Box) -> tuple[float, ...]:
    return BUDGET.number_rounds if _coarse(box).any() else ()


def made_valid(box: Box, coordinates: Floats, move: Mover) -> Floats:
    coordinates, fixed = coordinates.copy(), np.zeros(coordinates.shape, dtype=bool)
    rounds = _category_rounds(box)
    for left, pressure in zip(rounds, np.geomspace(*BUDGET.pressure, len(rounds)), strict=True):
        _fix_categories(box, coordinates, fixed, left)
        coordinates = move(coordinates, fixed, pressure)
    return with_round_numbers(box, coordinates, lambda own, fixed: move(own, fixed, 0.0))


def with_round_numbers(
    box: Box, coordinates: Floats, move: Callable[[Floats, Bools], Floats]
) -> Floats:
    """Round the numbers of rows whose categories are valid already."""
    coordinates, fixed = coordinates.copy(), np.tile(box.is_level, (len(coordinates), 1))
    for left in number_rounds(box):
        _end_slight_conflicts(box, coordinates, fixed)
        _fix_numbers(box, coordinates, fixed, left)
        coordinates = coordinates if fixed.all() else move(coordinates, fixed)
    _end_slight_conflicts(box, coordinates, fixed)
    return coordinates


def _end_slight_conflicts(box: Box, coordinates: Floats, fixed: Bools) -> None:
    if box.conflicts:
        rows, numbers = np.nonzero(box.conflicts.slight(coordinates))
        coordinates[rows, numbers], fixed[rows, numbers] = box.conflicts.floors[numbers], True


def _grain(box: Box) -> Floats:
    """Return the step between two rounded numbers, in coordinates."""
    spans, extent = np.ptp(box.at(box.numbers.extent), axis=0), np.ptp(box.numbers.extent, axis=0)
    return 10.0**-box.decimals * spans / np.where(extent > 0, extent, np.inf)


def _coarse(box: Box) -> Bools:
    if not np.isfinite(box.decimals).any():
        return np.zeros(box.n_numbers, dtype=bool)
    return _grain(box) > BUDGET.negligible * np.sqrt(box.space.real_points[:2000].var(axis=0).sum())


def _fix_categories(box: Box, coordinates: Floats, fixed: Bools, left: float) -> None:
    """Fix the most decided groups at their leading level, until the share ``left`` is free."""
    leads = np.column_stack([coordinates[:, group].max(axis=1) for group in box.groups])
    done = np.column_stack([fixed[:, group.start] for group in box.groups])
    for group, chosen in zip(box.groups, _first(-leads - done, left).T, strict=True):
        fixed[chosen, group] = True
    coordinates[fixed] = box.with_leading_levels(coordinates)[fixed]


def _fix_numbers(box: Box, coordinates: Floats, fixed: Bools, left: float) -> None:
    """Round and fix numbers: nearly round ones first, and coarse columns before fine ones."""
    columns = np.flatnonzero(_coarse(box))
    grain = _grain(box)[columns]
    nearest = box.at(box.rounded(box.values(coordinates)))[:, columns]
    cost = np.abs(nearest - coordinates[:, columns]) / grain - 0.2 * np.log(grain)
    chosen = _first(np.where(fixed[:, columns], -np.inf, cost), left)
    coordinates[:, columns] = np.where(chosen, nearest, coordinates[:, columns])
    fixed[:, columns] |= chosen


def _first(keys: Floats, left: float) -> Bools:
    """Mark all but the share ``left`` that has the largest keys."""
    ranks = np.argsort(np.argsort(keys, axis=None, kind="stable")).reshape(keys.shape)
    return ranks < round((1 - left) * keys.size)
