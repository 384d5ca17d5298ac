"""The whole sensor's newest events, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.events.array import Events
from sftrack_ros.features.crop import SAMPLE, Samples

RING = 2**19
CHUNK = 2**15  # the most events to add at once
DEPTH = RING - CHUNK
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
        # Each event is written twice, a ring apart, so that any run of them is one slice.
        self._samples, self._times = np.empty(2 * RING, SAMPLE), np.empty(2 * RING, np.int64)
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

    def before(self, end: int, start: int = 0) -> tuple[Samples, NDArray]:
        """The samples and times from number `start` up to `end`, as far as they are still held."""
        stop = end % RING + RING
        run = slice(stop - min(end - start, DEPTH), stop)
        return self._samples[run], self._times[run]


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
        for place in (np.uint32(at), np.uint32(at + RING)):
            samples[place]["x"], samples[place]["y"], samples[place]["weight"] = x, y, weight
            times[place] = newest
        count += 1
    return len(events), count, newest
