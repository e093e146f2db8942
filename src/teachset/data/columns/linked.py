"""Columns that one of them determines, such as a grade and its number. They move as one."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from teachset._util.arrays import Bools, Floats, Ints
from teachset.data import frames
from teachset.data.columns.base import Reader
from teachset.data.columns.categories import Category, codes_of
from teachset.data.columns.numbers import Numbers

# A column with more levels, such as a postcode, would tie the others down too far.
_MOST_LEVELS = 100
# A number with more values needs its gradient, and so leads no group.
_MOST_VALUES = 12
# Rows that could have shown two columns to be unrelated, and did not.
_LEAST_EVIDENCE = 10
_GLANCE = 1000


class Linked(Category):
    """The levels are those of the first column, and each column's cell is the level's position."""

    def __init__(self, X: frames.Rows, positions: Sequence[int], seen: Reader) -> None:
        super().__init__(X, positions[0], seen)
        self.positions, self.width = np.array(positions), len(self.firsts)
        self.cells = self.cells.repeat(len(positions), axis=1)
        self.levels = [frames.take(frames.column(X, at), self.firsts) for at in positions]
        self.numbers = {at: own[:, self.firsts] for at, own in _numbers(X, positions, seen).items()}

    @classmethod
    def claim(cls, X: frames.Rows, positions: Sequence[int], seen: Reader) -> list[Self]:
        numbers = _numbers(X, positions, seen)
        # A made row has no missing numbers.
        whole = [at for at in positions if at not in numbers or not np.isnan(numbers[at]).any()]
        groups = _groups(X, whole, np.isin(whole, [*numbers])) if whole else []
        return [cls(X, group, seen) for group in groups]

    def movable(self) -> Ints:
        return np.arange(self.width)


def _numbers(X: frames.Rows, positions: Sequence[int], seen: Reader) -> dict[int, Floats]:
    """Return the columns of numbers as they show and as stored: a float32 0.3 is a little more."""
    return {
        int(at): np.stack([values.round(int(decimals)) if decimals < np.inf else values, values])
        for part in Numbers.claim(X, positions, seen)
        for at, values, decimals in zip(part.positions, part.values.T, part.decimals(), strict=True)
    }


def _groups(X: frames.Rows, positions: Sequence[int], is_number: Bools) -> Iterator[list[int]]:
    """Yield columns that the first of them determines. A glance rules most of them out."""
    glance = frames.take(X, slice(None, None, X.shape[0] // _GLANCE + 1))
    codes = np.column_stack([codes_of(frames.column(glance, at))[1] for at in positions])
    # Copies of a row agree in every column, and are no evidence.
    codes, levels = np.unique(codes, axis=0), codes.max(axis=0) + 1
    free = (levels > 1) & (levels <= _MOST_LEVELS)
    most_to_lead = np.where(is_number, _MOST_VALUES, _MOST_LEVELS)
    for own in np.argsort(-levels, kind="stable"):
        if not free[own] or levels[own] > most_to_lead[own]:
            continue
        others = np.flatnonzero(free & (np.arange(len(free)) != own))
        others = others[_follow(codes[:, own], codes[:, others], _LEAST_EVIDENCE)]
        if len(others):
            whole = [codes_of(frames.column(X, positions[at]))[1] for at in (own, *others)]
            fits = whole[0].max() < most_to_lead[own]
            others = others[_follow(whole[0], np.column_stack(whole[1:]), 0) & fits]
        if len(others):
            free[[own, *others]] = False
            yield [positions[at] for at in (own, *others)]


def _follow(leader: Ints, others: Ints, evidence: int) -> Bools:
    """Mark the columns that have one level for each of the leader's, and not by chance."""
    _, first, level = np.unique(leader, return_index=True, return_inverse=True)
    repeats = np.delete(others, first, axis=0)
    # Level 0 is a column's commonest, on which rows often agree anyway.
    return (others == others[first[level]]).all(axis=0) & ((repeats > 0).sum(axis=0) >= evidence)
