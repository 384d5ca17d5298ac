"""Looking for a lost target over the whole sensor, one place at a time."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import SMALLEST_VIEW, Samples, stride_of
from sftrack_ros.features.history import History
from sftrack_ros.tracking.filter import Estimate

VISITS_KEPT, PATH_BOXES = 48, 64
MOST_BYSTANDERS, MOST_OFFERED = 6, 3
NEAR, NEIGHBOURHOOD = 0.8, 4.0  # boxes

type Find = Callable[[Rect, int], Estimate | None]  # a pass round a box, on the events up to a number


class Search:
    """What was elsewhere while the target was in view is a bystander, and is passed over."""

    def __init__(self, history: History, box: Rect, at: int) -> None:
        self._history, self._path = history, deque[Rect](maxlen=PATH_BOXES)
        self.note(box, at)

    def note(self, box: Rect, at: int) -> None:
        """The target was surely there when event number `at` was next."""
        self.sure_box, self._sure_at, self._view, self._looks = box, at, box.at_least(SMALLEST_VIEW), 0
        self._lead: Rect | None = None
        self._offered: list[Rect] = []
        if not self._path or self._path[-1].overlap(self._view) < 0.4:
            self._path.append(self._view)

    def offer(self, proposals: Sequence[Rect]) -> None:
        alike = [box for box in proposals if 1 / 5 < box.at_least(SMALLEST_VIEW).area / self._view.area < 5]
        self._offered = [*alike, *self._offered][:MOST_OFFERED]

    def look(self, find: Find, first: int, at: int, least_logit: float, taken: list[Rect]) -> Estimate | None:
        """Try one more place in the events from number `first` up to `at`. A promising one gets a second look."""
        view, samples = np.array(self._view), self._history.before(at, max(first, self._sure_at))[0]
        if not self._looks:
            self._bystanders = _bystanders(self._history.before(self._sure_at)[0], view)
            self._visited = np.full((VISITS_KEPT, 2), -1e9)
        _follow(samples, view[2:], self._bystanders)
        lead, self._lead, self._looks = self._lead, None, self._looks + 1
        box = lead or self._next_place(samples, view)
        seen = box and find(box, at)
        if not seen or seen.logit < 0 or _visits(seen.box.x, seen.box.y, view[2:], self._bystanders):
            return None
        if not lead:
            self._lead = seen.box
        elif (
            seen.logit > least_logit and max(map(seen.box.overlap, taken)) < 0.4 and not self._was_there(find, seen.box)
        ):
            return seen
        return None

    def _next_place(self, samples: Samples, view: NDArray) -> Rect | None:
        """Every other one is near where it was lost, or busier things would hide a faint target."""
        if self._offered and not self._looks % 2:
            x, y, *_ = self._offered.pop(0)
            return self.sure_box._replace(x=x, y=y)
        points = _newest(_nearby(samples, view) if self._looks % 2 else samples, view[2:])
        (x, y), count = _busiest_place(points, view[2:], self._visited, self._bystanders)
        self._visited[self._looks % VISITS_KEPT] = (x, y) if count else -1e9
        return self.sure_box._replace(x=float(x), y=float(y)) if count else None

    def _was_there(self, find: Find, box: Rect) -> bool:
        """Whether something like the target was in that place before the loss."""
        view = box.at_least(SMALLEST_VIEW)
        if any(view.overlap(place) > 0.2 for place in self._path):  # the target's own old events would show there
            return False
        earlier = find(box, self._sure_at)
        return earlier is not None and earlier.logit > 0 and earlier.box.at_least(SMALLEST_VIEW).overlap(view) > 0.2


@kernel
def _nearby(samples: Samples, box: NDArray) -> Samples:
    recent = samples[-4096:]
    across, down = np.abs(recent["x"] - box[0]) / box[2], np.abs(recent["y"] - box[1]) / box[3]
    return recent[np.maximum(across, down) < NEIGHBOURHOOD][-int(box[2] * box[3] / 2) :]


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
