"""Arrays as users pass them to the tracker."""

import numpy as np
import pytest

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import MAX_SENSOR_SIDE, as_events, make_events


def table(t=(5, 6), x=(1, 2), y=(3, 4), p=(0, 1)):
    return np.rec.fromarrays([np.asarray(column) for column in (x, y, t, p)], names="x,y,t,p")


def test_our_own_array_is_not_copied_unless_it_has_gaps():
    events = make_events(np.arange(4), 1, 2, 1)
    assert as_events(events) is events
    assert as_events(events[::2]).flags.c_contiguous


@pytest.mark.parametrize(
    "p",
    [(0, 1), (-1, 1), (1, 2), (False, True), (-1.0, 1.0), (-1, 0), np.uint8([0, 255]), np.uint8([255, 1])]
    + [np.uint64([2**64 - 1, 1])],
    ids=str,
)
def test_any_coding_of_polarity_holds_through_a_stream(p):
    array, seen = table(t=(5.0, 6.0), x=np.int8([1, 2]), p=p), set()
    assert as_events(array, seen).tolist() == [(5, 1, 3, 0), (6, 2, 4, 1)]
    assert [as_events(array[i : i + 1], seen)["p"].item() for i in (0, 1)] == [0, 1]
    assert len(as_events(array[:0])) == 0


@pytest.mark.parametrize("x", [-65_530, 65_540, -0.5, 1e30, np.int8(-1), np.uint64(2**63 + 5)], ids=str)
def test_a_wild_coordinate_stays_off_the_sensor(x):
    assert as_events(table(x=(x, x)))["x"].tolist() == [MAX_SENSOR_SIDE] * 2


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        ([(5, 1, 3, 0)], "NumPy array with the fields"),
        (np.zeros((3, 4)), "NumPy array with the fields"),
        (table(t=(5, np.nan)), "t must be a number"),
        (table(y=(np.inf, 1)), "y must be a number"),
        (table(p=("on", "off")), "p must be a number"),
        (table(t=(0.0, 0.001)), "if it is in seconds"),
        (table(t=(0, 1e19)), "too large"),
        (table(*[(0, 1, 2)] * 4), "two values, but has 0, 1, 2"),
    ],
)
def test_unclear_arrays_name_the_cause(array, cause):
    with pytest.raises(InputError, match=cause):
        as_events(array)
