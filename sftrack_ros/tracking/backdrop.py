"""Whether a moving box only moves as everything round it does."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import Samples, stride_of
from sftrack_ros.features.history import History
from sftrack_ros.tracking.filter import Filter
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.path import Path

CELLS, LEAST_CELL = 128, 1.5  # across the surroundings, and in px
MISS = 3  # cells, by which each rival motion differs from the box's
MOST_EVENTS = 20_000


class BackdropWatch:
    """In clutter a network can take a piece of the backdrop for its target. That piece does not move on its own."""

    def __init__(self, history: History, limits: Parameters, filter: Filter) -> None:
        self._history, self._limits, self._filter, self._box = history, limits, filter, filter.box
        self._alone = 0  # its checks without the backdrop, less twice those with it, while it was not in doubt
        self._doubts = 0  # checks that it has yet to pass
        self._passed = 0  # checks in a row at this place; -1 after one that failed

    @property
    def refutes(self) -> bool:
        return self._passed < 0 < self._doubts

    def moved(self) -> None:
        self._passed, self._box = 0, self._filter.box

    def doubt(self) -> None:
        self._doubts = self._limits.doubt_checks * (self._alone >= 2)

    def check(self, path: Path, at: int, movers: Sequence[Filter]) -> bool:
        """Returns whether it was due."""
        limits, filter = self._limits, self._filter
        travel = math.hypot(*filter.box.at_least(limits.check_side).change_to(self._box)[:2])
        if travel < limits.check_travel[not self._doubts] * (2 if self._doubts else 1) or filter.passes < 3:
            return False
        self._box, others = filter.box, [other.box for other in movers if other is not filter]
        with_backdrop = moves_with_backdrop(self._history, at, path.latest(limits.check_px[1]), others)
        if self._doubts:
            self._doubts, self._passed = (
                (limits.doubt_checks, -1) if with_backdrop else (self._doubts - 1, self._passed + 1)
            )
            filter.is_backdrop = with_backdrop or (filter.is_backdrop and self._passed < 2)
        else:
            self._alone = min(max(self._alone + 1 - 3 * with_backdrop, -4), 6)
        return True


def moves_with_backdrop(history: History, at: int, path: list[tuple[int, Rect]], movers: list[Rect]) -> bool:
    """`path` has the box's times and places. The events of other `movers` are left out."""
    samples, times = history.before(at, history.number_at(path[0][0]))
    stride, box = stride_of(len(samples), MOST_EVENTS), path[-1][1]
    when, xs, ys = np.array([(time_us - path[0][0], *place[:2]) for time_us, place in path]).T
    travels = (np.interp(times[::stride] - path[0][0], when, axis - axis[-1]) for axis in (xs, ys))
    cell = max(5 * max(box[2:]) / CELLS, LEAST_CELL)
    own, *rivals = _matches(np.ascontiguousarray(samples[::stride]), *travels, np.array([box, *movers]), cell)
    return bool(own > 1.15 * np.mean(rivals) + 4 * np.sqrt(np.mean(rivals)) + 3)


@kernel(fastmath=True)
def _matches(samples: Samples, across: NDArray, down: NDArray, boxes: NDArray, cell: float) -> list[float]:
    """Move the events along the first box's path. How well does their first third then lie on their last? And after
    each of eight small shifts?
    """
    pictures, third = np.zeros((2, CELLS, CELLS), np.float32), len(samples) // 3
    for half, first in enumerate((0, len(samples) - third)):
        for i in range(first, first + third):
            x, y, free = samples[i]["x"] - across[i], samples[i]["y"] - down[i], True
            for box in boxes:
                free &= abs(x - box[0]) > 0.7 * box[2] + 4 or abs(y - box[1]) > 0.7 * box[3] + 4
            column, row = (x - boxes[0, 0]) / cell + CELLS / 2, (y - boxes[0, 1]) / cell + CELLS / 2
            if free and min(column, row) >= 0 and max(column, row) < CELLS:
                pictures[half, int(row), int(column)] = 1
    inner, matches = CELLS - 2 * MISS, []
    for x, y in ((1, 1), (0, 0), (0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1), (2, 2)):
        total = np.float32(0)
        for row in range(inner):
            early, late = pictures[0, row + MISS, MISS:], pictures[1, row + y * MISS, x * MISS :]
            for column in range(inner):
                total += early[column] * late[column]
        matches.append(float(total))
    return matches
