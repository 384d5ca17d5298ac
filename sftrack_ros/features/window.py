"""The events round a target, thinned to its size."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.bits import int64, lowest_one, uint64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import LOOK_BACK, SAMPLE, SMALLEST_VIEW, Centred, Samples, thinning

RING = 2**15
OUTER, INNER = 3.4, 1.5  # the kept region, and that which counts as the target's, in boxes
TURN, GOLDEN_STEP = 2**32, 0x9E3779B9

UNEVEN_EVENTS, CELLS = 512, 10
KEPT_RADIUS = 0.45  # in boxes
NO_BOXES = np.zeros((0, 4))

# The places in a window's state.
COUNT, PHASE, THINNING, INSIDE, ON, AROUND = range(6)
OUTER_REGION, INNER_REGION = 6, 10  # each is left, top, width and height


class Activity(NamedTuple):
    """Events since the last pass, before thinning."""

    inside: int
    on: int  # those of them that are ON
    around: int
    everywhere: int


class Window:
    def __init__(self, sensor: tuple[int, int], box: Rect, samples: Samples) -> None:
        self._sensor, self._state = sensor, np.zeros(14, np.int64)
        self._ring = np.full(2 * RING, np.zeros((), SAMPLE))  # written twice, so that any run is one slice
        self.aim(box)
        self.feed(samples)
        self.aim(box)

    def aim(self, box: Rect, neighbours: Sequence[Rect] = ()) -> None:
        """Keep what comes round this box from now on, but for what only a neighbour covers. Count the activity anew."""
        self._boxes = np.array([box, *neighbours]) if neighbours else NO_BOXES
        self._depth = _aim(self._state, tuple(box.at_least(SMALLEST_VIEW)), *self._sensor)
        self.activity = Activity(0, 0, 0, 0)

    def feed(self, samples: Samples) -> None:
        self.count, inside, on, around = _feed(samples, self._ring, self._state, self._boxes)
        self.activity = Activity(inside, on, around, self.activity.everywhere + len(samples))

    def mark(self) -> Callable[[], None]:
        """Returns a function that forgets what is fed from now on."""
        marked = self._state.copy(), self.count, self.activity

        def rewind() -> None:
            self._state, self.count, self.activity = marked

        return rewind

    def is_uneven(self) -> bool:
        """Whether the newest events cluster more than noise could."""
        return _is_uneven(self.since()[-UNEVEN_EVENTS:], self._state[OUTER_REGION:])

    def since(self, first: int = 0, end: int | None = None) -> Samples:
        """The samples from that count up to the other, or to the newest, as far back as a crop reads."""
        end = self.count if end is None else end
        stop = end % RING + RING
        return self._ring[stop - max(min(end - first, self._depth, RING - (self.count - end)), 0) : stop]


@kernel
def _aim(state: NDArray, box: Centred, width: int, height: int) -> int:
    state[THINNING], state[INSIDE : AROUND + 1] = thinning(box[2], box[3]), 0
    for region, factor in ((OUTER_REGION, OUTER), (INNER_REGION, INNER)):
        for axis, limit in enumerate((width, height)):
            half = factor * box[2 + axis] / 2
            state[region + axis] = first = min(max(int(box[axis] - half), 0), limit - 1)
            state[region + 2 + axis] = max(min(int(box[axis] + half + 1), limit) - first, 1)
    return min(int(1.25 * LOOK_BACK * OUTER**2 * box[2] * box[3] / state[THINNING]), RING)


@kernel
def _is_uneven(samples: Samples, region: NDArray) -> bool:
    """Counts the pairs that share a cell. A warm pixel's own do not count."""
    cell_width, cell_height = -(-region[2] // CELLS), -(-region[3] // CELLS)
    columns, rows, count, pairs = region[2] // cell_width, region[3] // cell_height, 0, 0
    counts, last = np.zeros((rows, columns), np.int64), np.full((rows, columns), -1)
    for sample in samples:
        x, y = np.int64(sample["x"]), np.int64(sample["y"])
        column, row = (x - region[0]) // cell_width, (y - region[1]) // cell_height
        if 0 <= column < columns and 0 <= row < rows and last[row, column] != y << 16 | x:
            count, pairs, last[row, column] = count + 1, pairs + counts[row, column], y << 16 | x
            counts[row, column] += 1
    by_chance = count * (count - 1) / 2 / (rows * columns)
    return pairs > 1.15 * by_chance + 5 * np.sqrt(by_chance) + 3


@kernel(inline="always")
def _within(samples: Samples, region: NDArray) -> int:
    """A bit for each of up to 64 samples. This vectorises, where a branch on each could not be predicted."""
    left, top, width, height = np.uint16(region[0]), np.uint16(region[1]), np.uint16(region[2]), np.uint16(region[3])
    mask = 0
    for i in range(len(samples)):
        mask |= int64((np.uint16(samples[i]["x"] - left) < width) & (np.uint16(samples[i]["y"] - top) < height)) << i
    return mask


@kernel(inline="always")
def _is_a_neighbours(x: int, y: int, boxes: NDArray) -> bool:
    """The first box is the target's own. An event away from its middle goes to a nearer box that covers it."""
    own = 0.0
    for i in range(len(boxes)):
        across, down = abs(x + 0.5 - boxes[i, 0]) / (boxes[i, 2] + 2), abs(y + 0.5 - boxes[i, 1]) / (boxes[i, 3] + 2)
        distance = across**2 + down**2
        if not i:
            own = distance
        elif max(across, down) < 0.65 and own > max(distance, KEPT_RADIUS**2):
            return True
    return False


@kernel
def _feed(samples: Samples, ring: Samples, state: NDArray, boxes: NDArray) -> tuple[int, int, int, int]:
    count, phase, weight, inside, on, around = state[:OUTER_REGION]
    left, top, width, height = state[INNER_REGION:]
    for first in range(0, len(samples), 64):
        mask = _within(samples[first : first + 64], state[OUTER_REGION:])
        while mask:
            sample, mask = samples[uint64(first + lowest_one(mask))], mask & (mask - 1)
            # Not every n-th event, which could fall in step with the stream and keep only one edge.
            phase = (phase + GOLDEN_STEP) & (TURN - 1)
            x, y, at = np.int64(sample["x"]), np.int64(sample["y"]), count & (RING - 1)
            if phase * weight >= TURN:
                continue
            for place in (np.uint32(at), np.uint32(at + RING)):
                ring[place]["x"], ring[place]["y"], ring[place]["weight"] = x, y, sample["weight"] * weight
            near = weight * ((np.uint64(x - left) < np.uint64(width)) & (np.uint64(y - top) < np.uint64(height)))
            count, inside, around = count + (not _is_a_neighbours(x, y, boxes)), inside + near, around + weight - near
            on += near * (sample["weight"] > 0)
    state[COUNT], state[PHASE], state[INSIDE], state[ON], state[AROUND] = count, phase, inside, on, around
    return count, inside, on, around
