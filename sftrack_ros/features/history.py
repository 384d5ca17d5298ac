"""The whole sensor's newest events, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.array import Events
from sftrack_ros.features.crop import SAMPLE, Samples

RING = 2**22  # events held, at 14 bytes each
DEPTH = 2**19  # the most to read at once
CHUNK = 2**15  # the most to add before they are read
NEVER_US = -(2**61)
LONGEST_STEP_BACK_US = 1_000_000


def _next_vote(vote: int, pixel: int) -> int:
    """Each 4x4 cell keeps its busiest pixel and that one's lead, in 4 bits each. Bit 8 marks a hot pixel's event.

    Only a hot pixel can keep a long lead over its neighbours.
    """
    lead, leader = divmod(vote, 16)
    if pixel == leader:
        return vote + (256 if lead == 15 else 16)
    return vote - 16 if lead else pixel


_NEXT_VOTE = np.array([[_next_vote(vote, pixel) for pixel in range(16)] for vote in range(256)], np.uint16)


class History:
    """Events are numbered as they come, less those off the sensor or from hot pixels. Their times never fall.

    Readers go by number, so what they see does not depend on how far ahead of them events were added.
    """

    def __init__(self, width: int, height: int) -> None:
        # The ring's last events are written before its start too, so that any run of them is one slice.
        self._samples, self._times = np.empty(DEPTH + RING, SAMPLE), np.empty(DEPTH + RING, np.int64)
        self._samples.view(np.uint8).fill(0)  # touch the pages now, not while answering
        self._times.fill(0)
        self.reset(width, height)

    def reset(self, width: int, height: int) -> None:
        self.width, self.height, self.count, self.newest_us = width, height, 0, NEVER_US
        self._votes = np.zeros((height // 4 + 1, width // 4 + 1), np.uint8)

    def add(self, events: Events) -> int:
        """Returns how many it took: all, unless time begins again."""
        taken, self.count, self.newest_us = _add(
            events, self.width, self.height, self._votes, self._samples, self._times, self.count, self.newest_us
        )
        return taken

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def oldest(self) -> int:
        """The number of the oldest event that is held."""
        return max(self.count - RING, 0)

    def time_of(self, number: int) -> int:
        return self._times.item(DEPTH + number % RING)

    def number_at(self, time_us: int, start: int = 0) -> int:
        """That of the first event from `start` on whose time is `time_us` or later; `count` if there is none."""
        return _bisect(self._times, time_us, max(start, self.oldest), self.count)

    def before(self, end: int, start: int = 0) -> tuple[Samples, NDArray]:
        """The samples and times from number `start` up to `end`: the last DEPTH of those that are held."""
        stop = DEPTH + end % RING
        run = slice(stop - min(max(end - max(start, self.oldest), 0), DEPTH), stop)
        return self._samples[run], self._times[run]


@kernel
def _bisect(times: NDArray, time_us: int, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if times[DEPTH + middle % RING] < time_us else (low, middle)
    return low


@kernel
def last_run(events: Events) -> Events:
    """Those since time last began again."""
    first, newest = 0, NEVER_US
    for i in range(len(events)):
        if _begins_again(events[i]["t"], newest):
            first, newest = i, NEVER_US
        newest = max(newest, events[i]["t"])
    return events[first:]


@kernel(inline="always")
def _begins_again(t: int, newest: int) -> bool:
    return t + LONGEST_STEP_BACK_US < newest


@kernel
def _add(
    events: Events, width: int, height: int, votes: NDArray, samples: Samples, times: NDArray, count: int, newest: int
) -> tuple[int, int, int]:
    for i in range(len(events)):
        x, y = events[i]["x"], events[i]["y"]
        if _begins_again(events[i]["t"], newest):
            return i, count, newest
        newest = max(newest, events[i]["t"])
        if x >= width or y >= height:
            continue
        cell = np.uint32(y >> 2), np.uint32(x >> 2)
        vote = _NEXT_VOTE[votes[cell], np.uint32((y & 3) << 2 | x & 3)]
        votes[cell] = vote & 255
        if vote > 255:
            continue
        at, weight = count & (RING - 1), 2 * (events[i]["p"] > 0) - 1
        _write(samples, times, np.uint32(DEPTH + at), x, y, weight, newest)
        if at >= RING - DEPTH:
            _write(samples, times, np.uint32(DEPTH + at - RING), x, y, weight, newest)
        count += 1
    return len(events), count, newest


@kernel(inline="always")
def _write(samples: Samples, times: NDArray, place: int, x: int, y: int, weight: int, time_us: int) -> None:
    samples[place]["x"], samples[place]["y"], samples[place]["weight"], times[place] = x, y, weight, time_us
