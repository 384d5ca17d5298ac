"""Fits the tracker's corrections into the gaps between packets."""

import time
from collections.abc import Callable

from sftrack_ros.tracking.tracker import Tracker

HURRY_NS = 12_000_000  # without corrections, after one that kept a packet waiting
PAUSE_S = 1e-5  # which Linux stretches to about 60 µs


class Pacer:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._corrected_ns, self._hurried = tracker, 0, False

    def refine(self, received_ns: int, is_behind: bool, packet_waits: Callable[[], bool]) -> None:
        """Call after answering, with the wall time at which the oldest of those packets came."""
        held_up = self._hurried or received_ns < self._corrected_ns
        is_alone = self._tracker.max_targets == 1  # the passes of several, if put off, would all fall due together
        self._hurried = is_alone and held_up and 0 <= time.time_ns() - self._corrected_ns < HURRY_NS
        corrects = self._tracker.has_work and not self._hurried
        if corrects and not is_behind:
            time.sleep(PAUSE_S)  # the answer may have woken its subscriber on this very core
        self._tracker.refine(self._hurried, packet_waits)
        if corrects:
            self._corrected_ns = time.time_ns()
