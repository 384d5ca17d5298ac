"""The event graph: which sampled events are neighbours, and which cell of a coarse grid pools each."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel

NEIGHBOURS = 8
GRID = 4
AGE_SCALE = 0.1  # a whole window of age counts as much as this distance


@kernel(fastmath=True)
def connect(points: NDArray, adjacency: NDArray, cells: NDArray) -> None:
    """Fill `adjacency` (N x N) with each point's nearest neighbours, and `cells` (GRID² x N) with its cell."""
    count = int(np.count_nonzero(points[:, 3]))
    adjacency[:] = 0
    cells[:] = 0
    x, y, age = points[:count, 0].copy(), points[:count, 1].copy(), points[:count, 2] * np.float32(AGE_SCALE)
    # A distance and its index share one integer, so that a plain minimum, which vectorises, finds both.
    keys = np.empty((count, count), np.int32)
    for j in range(count):
        for i in range(count):
            distance = (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (age[i] - age[j]) ** 2
            keys[j, i] = np.int32(distance * np.float32(2**17)) << 10 | j
        keys[j, j] = -1
        cells[min(int((y[j] + 1) * GRID / 2), GRID - 1) * GRID + min(int((x[j] + 1) * GRID / 2), GRID - 1), j] = 1
    taken, nearest = np.full(count, -1, np.int32), np.empty(count, np.int32)
    for _ in range(min(NEIGHBOURS, count - 1)):
        nearest[:] = 2**31 - 1
        for j in range(count):
            row = keys[j]
            for i in range(count):
                nearest[i] = min(nearest[i], row[i] if row[i] > taken[i] else nearest[i])
        for i in range(count):
            taken[i] = nearest[i]
            adjacency[i, nearest[i] & 1023] = 1
