"""A made-up stream that takes a tracker along every path."""

import numpy as np

from sftrack_ros.core.track import Box
from sftrack_ros.events.array import Events, make_events

SIZE = 128, 64


def warm_up_stream() -> tuple[Events, tuple[Box, Events], Events]:
    """A ring that moves: before its box is given, after that, and elsewhere so that it is searched for."""
    t = np.arange(0, 18_000, 2)
    ring = make_events(t, 14 + t / 900 + 8 * np.cos(t), 28 + 8 * np.sin(t), np.cos(t) > 0)
    before, following, elsewhere = np.split(ring, [2500, 7000])
    elsewhere["x"] += 64
    elsewhere.flags.writeable = False  # numba compiles anew for read-only arrays
    return before, ((12, 20, 16, 16), following), elsewhere
