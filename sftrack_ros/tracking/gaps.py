"""Where a stream has lost its packets."""

from typing import NamedTuple

import numpy as np

from sftrack_ros.tracking.history import History

AROUND = 64  # events on each side of a silence that show whether the stream was busy
SUDDEN = 3  # a gap lasts so many times as long as those took


class Gap(NamedTuple):
    at: int  # the number of the first event after it
    from_us: int
    until_us: int


class Gaps:
    """A scene comes to rest by degrees. A busy stream that stops dead, and is at once busy again, was cut."""

    def __init__(self, history: History, at: int) -> None:
        self._history, self._checked = history, at
        self._suspect: Gap | None = None

    @property
    def in_doubt(self) -> bool:
        """Whether the stream has stopped dead, and too few events have come since to tell why."""
        return self._suspect is not None

    def find(self, at: int, longer_than_us: float) -> Gap | None:
        """A gap that the events up to number `at` have newly shown."""
        times, self._checked = self._history.before(at, max(self._checked - 1, 0))[1], at
        if len(times) and times.item(-1) - times.item(0) > longer_than_us:
            silences = np.diff(times)
            last = int(silences.argmax())
            gap = Gap(at - len(silences) + last, times.item(last), times.item(last + 1))
            if silences[last] > longer_than_us and self._is_busy_until(gap.at, gap):
                self._suspect = gap
        if self._suspect is None or at < self._suspect.at + AROUND:
            return None
        gap, self._suspect = self._suspect, None
        return gap if self._is_busy_until(gap.at + AROUND, gap) else None

    def _is_busy_until(self, at: int, gap: Gap) -> bool:
        times = self._history.before(at, max(at - AROUND, 0))[1]
        return bool(SUDDEN * (times[-1] - times[0]) < gap.until_us - gap.from_us)
