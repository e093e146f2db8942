import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from teachset.data.inference import infer_row_space
from teachset.data.steps import Steps
from teachset.teachers.judge import Verdict
from teachset.teachers.mixtures import made_points
from teachset.teachers.search import smallest
from teachset.teachers.seeding import share_out


def search(error_at, tolerance, least, most):
    built = []

    def build(size, start):
        assert least <= size <= most
        assert start is None or len(start) < size
        built.append(size)
        return range(size), Verdict(error_at(size), error_at(size) / tolerance)

    return len(smallest(build, least, most)[0]), built


@given(st.integers(1, 900), st.integers(1, 12))
def test_the_search_ends_near_a_planted_size(needed, least):
    found, built = search(lambda size: 1 / size, 1 / needed, least, 4000)
    assert max(needed, least) <= found <= 1.14 * max(needed, least)
    assert len(built) <= 14


def test_the_search_gives_up_when_growing_stops_paying():
    found, built = search(lambda size: 0.02 + 0.1 / size, 0.01, 2, 4000)
    assert found == max(built) < 300


@given(st.lists(st.floats(0.01, 10), min_size=2, max_size=6), st.integers(0, 50))
def test_rows_are_shared_out_in_full_and_by_need(need, extra):
    counts = share_out(len(need) + extra, np.array(need), np.ones(len(need), dtype=int))
    assert counts.sum() == len(need) + extra
    assert counts[np.argmax(need)] == counts.max()


def test_weights_undo_the_bias_of_made_points():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 2))
    mixtures, weights = made_points(
        infer_row_space(rows, Steps()),
        np.arange(1000),
        np.zeros(1000),
        50_000,
        rng,
        0.05 + (rows[:, 0] > 1),
    )
    points = mixtures.points()
    assert points[:, 0].mean() > 0.7
    assert abs(np.average(points[:, 0], weights=weights) - rows[:, 0].mean()) < 0.02
