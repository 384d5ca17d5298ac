"""Where a stream has lost its packets."""

from typing import NamedTuple

import numpy as np

from sftrack_ros.features.history import History

AROUND = 64  # events on each side of a silence that show whether the stream was busy
SUDDEN = 3  # a gap lasts so many times as long as those took


class Gap(NamedTuple):
    at: int  # the number of the first event after it
    from_us: int
    until_us: int

    def dwarfs(self, span_us: int) -> bool:
        return self.until_us - self.from_us > SUDDEN * span_us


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
        history, start, self._checked = self._history, max(self._checked - 1, 0), at
        if at and history.time_of(at - 1) - history.time_of(start) > longer_than_us:
            times = history.before(at, start)[1]
            silences = np.diff(times)
            last = int(silences.argmax())
            gap = Gap(at - len(silences) + last, times.item(last), times.item(last + 1))
            if silences[last] > longer_than_us and self._was_sudden(gap):
                self._suspect = gap
        if (suspect := self._suspect) is None:
            return None
        busy = suspect.dwarfs(history.time_of(min(at, suspect.at + AROUND) - 1) - suspect.until_us)
        if busy and at < suspect.at + AROUND:
            return None
        self._suspect = None
        return suspect if busy else None

    def _was_sudden(self, gap: Gap) -> bool:
        """Events made from video come in bursts that share a time, so look back to an earlier time at least."""
        times = self._history.before(gap.at)[1]
        first = min(len(times) - AROUND, int(times.searchsorted(gap.from_us)) - 1)
        return first >= 0 and gap.dwarfs(gap.from_us - times.item(first))
