"""When a descent ends."""

from itertools import count, pairwise

import pytest

from teachset.teachers.optimize.budget import BUDGET
from teachset.teachers.optimize.schedule import Course, Fixed, Rounds, WhileImproving


def legs_for(errors, patience=2):
    return list(WhileImproving(60, 0.0, patience).legs(iter(errors).__next__))


@pytest.mark.parametrize(
    ("errors", "patience", "n_held"),
    [
        ([8] * 8, 2, 6),
        ([0] * 8, 2, 6),
        ([12, 10, 8, 6, 4, 3, 2.99, 2.98, 1], 2, 8),
        ([12, 10, 8, 6, 4, 5, 2, 2, 2, 1], 2, 9),
        ([12, 10, 8, 6, 4, 5, 5, 5, 2, 2, 2, 2, 2, 1], 4, 13),
    ],
)
def test_stages_end_once_the_held_back_points_stop_gaining(errors, patience, n_held):
    *held, last = legs_for(errors, patience)
    assert len(held) == n_held
    assert all(leg.holds_back for leg in held)
    assert (last.holds_back, last.may_add, last.lateness) == (False, False, 1)


def test_endless_gains_stop_at_the_limit():
    assert legs_for(0.5**k for k in count())[-1].steps.stop == BUDGET.most_steps


@pytest.mark.parametrize(
    ("schedule", "first"),
    [(Fixed(1, 60), 0), (Fixed(45, 60), 0), (Fixed(5000, 60), 0), (Rounds(120, 360, 15), 120)],
)
def test_a_given_number_of_steps_is_taken_whole(schedule, first):
    legs = list(schedule.legs(pytest.fail))
    assert [step for leg in legs for step in leg.steps] == list(range(first, schedule.most_steps))
    assert all(a.lateness < b.lateness for a, b in pairwise(legs))


def test_the_rounds_take_up_the_steps_where_the_descent_ends():
    course = Course(Fixed(100, 50), n_flip_rounds=4, n_number_rounds=2, steps_a_round=5)
    flips = [leg.steps for leg in course.flips.legs(pytest.fail)]
    steps = [step for span in [*flips, *course.number_rounds()] for step in span]
    assert steps == list(range(100, 130))
    assert course.most_steps == 130
