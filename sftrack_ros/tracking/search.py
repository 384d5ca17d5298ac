"""Looking for a lost target over the whole sensor, one place at a time."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.features.crop import Samples, stride_of, thinning
from sftrack_ros.tracking.appearance import Appearance
from sftrack_ros.tracking.engine import Engine
from sftrack_ros.tracking.motion import moved

PROMISING = 0.0  # the logit from which a place gets centred looks
CENTRED_LOOKS = 2
VISITS_KEPT = 48
MOST_BYSTANDERS = 6
NEAR = 0.8  # boxes


class Search:
    """What moved elsewhere while the target was in view is a bystander, and is followed so as to be passed over."""

    def __init__(self, engine: Engine, appearance: Appearance, last_seen: Samples, box: NDArray) -> None:
        self._engine, self._appearance, self._size, self._looks = engine, appearance, box[2:], 0
        self._bystanders = _bystanders(last_seen, box)
        self._visited = np.full((VISITS_KEPT, 2), -1e9)
        self._lead: NDArray | None = None
        self._lead_looks = 0

    def look(self, samples: Samples) -> tuple[NDArray, float] | None:
        """At most one pass of the slow network. Once it has settled on an object, gives its box and logit."""
        _follow(samples, self._size, self._bystanders)
        if self._lead is None:
            place, count = _busiest_place(_newest(samples, self._size), self._size, self._visited, self._bystanders)
            if not count:
                return None
            box, self._lead_looks = np.concatenate([place, self._size]), 0
            self._visited[self._looks % VISITS_KEPT] = place
            self._looks += 1
        else:
            box, self._lead_looks = self._lead, self._lead_looks + 1
        self._engine.inputs.fill(samples, box, stride_of(thinning(box[2], box[3]), 1))
        seen = self._appearance.find(self._engine.slow, reach=3.0)
        box, self._lead = moved(box, seen.change), None
        if seen.logit < PROMISING or _visits(box[0], box[1], self._size, self._bystanders):
            return None
        if self._lead_looks == CENTRED_LOOKS:
            return box, seen.logit
        self._lead = box
        return None


@kernel
def _newest(samples: Samples, size: NDArray) -> NDArray:
    """x and y (2 x N) of a few hundred of the newest events."""
    recent = samples[-min(max(int(size[0] * size[1]), 512), 4096) :]
    recent = recent[:: stride_of(len(recent), 512)]
    return np.stack((recent["x"].astype(np.float32), recent["y"].astype(np.float32))) + np.float32(0.5)


@kernel(fastmath=True)
def _cluster(points: NDArray, x: float, y: float, size: NDArray, reach: float) -> tuple[float, float, int]:
    """The centre and the number of the points within `reach` boxes."""
    count, sum_x, sum_y, xs, ys = np.int32(0), np.float32(0), np.float32(0), points[0], points[1]
    at_x, at_y, half_x, half_y = np.float32(x), np.float32(y), np.float32(reach * size[0]), np.float32(reach * size[1])
    for i in range(len(xs)):
        near = (abs(xs[i] - at_x) < half_x) & (abs(ys[i] - at_y) < half_y)
        count, sum_x, sum_y = count + near, sum_x + np.float32(near) * xs[i], sum_y + np.float32(near) * ys[i]
    return (float(sum_x) / int(count), float(sum_y) / int(count), int(count)) if count else (x, y, 0)


@kernel
def _visits(x: float, y: float, size: NDArray, places: NDArray) -> int:
    count = 0
    for i in range(len(places)):
        count += abs(places[i, 0] - x) < NEAR * size[0] and abs(places[i, 1] - y) < NEAR * size[1]
    return count


@kernel
def _busiest_place(points: NDArray, size: NDArray, visited: NDArray, barred: NDArray) -> tuple[NDArray, int]:
    """The densest cluster's centre and size. Each recent visit makes a place count for less."""
    best, place, most = 0.0, np.zeros(2), 0
    for i in range(points.shape[1] - 1, -1, -8):
        x, y, count = _cluster(points, float(points[0, i]), float(points[1, i]), size, NEAR)
        worth = (count - 3) * 0.3 ** _visits(x, y, size, visited)
        if worth > best and not _visits(x, y, size, barred):
            best, place[0], place[1], most = worth, x, y, count
    return place, most


@kernel
def _bystanders(samples: Samples, box: NDArray) -> NDArray:
    """The centres of the clusters, other than the target, that stand clear of their surroundings."""
    points, size = _newest(samples, box[2:]), box[2:]
    taken, clear = np.full((MOST_BYSTANDERS + 1, 2), -1e9), np.zeros(MOST_BYSTANDERS + 1, np.bool_)
    taken[0] = box[:2]
    for i in range(1, len(taken)):
        taken[i] = _busiest_place(points, size, taken[:0], taken)[0]
        x, y, count = _cluster(points, taken[i, 0], taken[i, 1], size, NEAR)
        apart = not _visits(x, y, 1.5 * size, taken[:1])
        clear[i] = apart and count >= 12 and count > 0.7 * _cluster(points, x, y, size, 2 * NEAR)[2]
    return taken[clear]


@kernel
def _follow(samples: Samples, size: NDArray, places: NDArray) -> None:
    points = _newest(samples, size)
    for place in places:
        x, y, count = _cluster(points, place[0], place[1], size, NEAR)
        if count >= 8:
            place[0], place[1] = x, y
