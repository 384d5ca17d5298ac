"""Whether a moving box only moves as everything round it does."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import Samples, stride_of
from sftrack_ros.features.history import History

CELLS, LEAST_CELL = 128, 1.5  # across the surroundings, and in px
MISS = 3  # cells, by which each rival motion differs from the box's
MOST_EVENTS = 20_000


def moves_with_backdrop(history: History, at: int, path: list[tuple[int, Rect]], movers: list[Rect]) -> bool:
    """`path` has the box's times and places. The events of other `movers` are left out."""
    samples, times = history.before(at, history.number_at(path[0][0]))
    stride, box = stride_of(len(samples), MOST_EVENTS), path[-1][1]
    when, xs, ys = np.array([(time_us - path[0][0], *place[:2]) for time_us, place in path]).T
    travels = (np.interp(times[::stride] - path[0][0], when, axis - axis[-1]) for axis in (xs, ys))
    cell = max(5 * max(box[2:]) / CELLS, LEAST_CELL)
    own, *rivals = _matches(samples[::stride], *travels, np.array([box, *movers]), cell)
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
