"""Whether a box moves on its own."""

import numpy as np
import pytest

from sftrack_ros.core.rect import Rect
from sftrack_ros.events.array import make_events
from sftrack_ros.features.history import History
from sftrack_ros.tracking.backdrop import own_motion

SIDE, SPAN_US, TRAVEL = 200, 40_000, 20


def edges(rng, area, way, density):
    """Rows of t, x, y and polarity, of a texture in that box as it moves so far."""
    count = int(density * area[2] * area[3] / 4)
    spots = np.c_[rng.uniform(0, area[2:], (count, 2)) + area[:2], rng.integers(2, size=count)]
    rows, t = spots[rng.integers(count, size=12 * count)], rng.uniform(0, 1, 12 * count)
    return np.c_[t * SPAN_US, rows[:, :2] + np.outer(t, way), rows[:, 2]]


def lead_of(*parts):
    """Of a box of 36 px that moves to the right."""
    rows, history = np.vstack(parts).clip(0).astype(int), History(SIDE, SIDE)
    history.add(make_events(*rows[rows[:, 0].argsort()].T))
    box = Rect.of((72, 82, 36, 36))
    return own_motion(history, history.count, [(0, box), (SPAN_US, box.shifted(TRAVEL, 0))], [])


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_an_object_that_fills_its_box_with_events_stands_out_from_a_moving_backdrop(rng):
    lead = lead_of(edges(rng, (72, 82, 36, 36), (TRAVEL, 0), 8), edges(rng, (0, 0, SIDE, SIDE), (6, 9), 0.1))
    assert lead.backdrop_shows and lead.is_distinct and lead.deviations > 4


def test_a_piece_of_the_backdrop_does_not(rng):
    lead = lead_of(edges(rng, (0, 0, SIDE, SIDE), (TRAVEL, 0), 0.3))
    assert lead.backdrop_shows and not lead.is_distinct and lead.deviations < 0.8


def test_the_part_of_an_object_that_its_box_misses_is_no_backdrop(rng):
    lead = lead_of(edges(rng, (72, 90, 85, 20), (TRAVEL, 0), 1))
    assert not lead.backdrop_shows and lead.deviations > 4
