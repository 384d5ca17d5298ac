"""A made-up stream that takes a tracker along every path, so that nothing is compiled while a real packet waits."""

from typing import TYPE_CHECKING

import numpy as np

from sftrack_ros.events.array import make_events
from sftrack_ros.features.history import last_run

if TYPE_CHECKING:
    from sftrack_ros.tracking.tracker import Tracker

SIZE = 128, 64


def rehearse(tracker: "Tracker") -> None:
    t = np.arange(0, 12_000, 2)
    moving_ring = make_events(t, 14 + t / 700 + 8 * np.cos(t), 28 + 8 * np.sin(t), np.cos(t) > 0)
    first, second, third = np.array_split(moving_ring, 3)
    tracker.restart(*SIZE, keep_target=False)
    tracker.update(last_run(first))
    tracker.set_target((12, 20, 16, 16))
    tracker.update(second)
    tracker.restart(*SIZE, keep_target=True)
    third["x"] += 64  # elsewhere, so that it is searched for
    third.flags.writeable = False  # numba compiles anew for read-only arrays
    tracker.answer(last_run(third))
    tracker.refine()
