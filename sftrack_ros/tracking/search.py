"""Looking for a lost target over the whole sensor, one place at a time."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.compiled import kernel
from sftrack_ros.tracking.crop import Samples, thinning
from sftrack_ros.tracking.engine import Engine, estimate
from sftrack_ros.tracking.motion import moved

PROMISING = 0.0  # the logit from which a place gets a second, centred look
VISITS_KEPT = 48


class Search:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._looks = engine, 0
        self._visited = np.full((VISITS_KEPT, 2), -1e9)
        self._lead: NDArray | None = None
        self._lead_looks = 0

    def look(self, samples: Samples, size: NDArray) -> tuple[NDArray, float] | None:
        """One pass of the slow network. Once it has settled on an object, gives its box and logit."""
        if self._lead is None:
            box, self._lead_looks = np.concatenate([_busiest_place(samples, size, self._visited), size]), 0
            self._visited[self._looks % VISITS_KEPT] = box[:2]
            self._looks += 1
        else:
            box, self._lead_looks = self._lead, self._lead_looks + 1
        self._engine.inputs.fill(samples, box, thinning(box[2], box[3]))
        seen = estimate(self._engine.slow.cells(), 3.0)
        box = moved(box, seen.change)
        settled = self._lead_looks == 2
        self._lead = box if seen.logit > PROMISING and not settled else None
        return (box, seen.logit) if settled else None


@kernel
def _busiest_place(samples: Samples, size: NDArray, visited: NDArray) -> NDArray:
    """The centre of the newest events' densest cluster; each recent visit makes a place count for less."""
    recent = samples[-min(max(int(size[0] * size[1]), 512), 4096) :]
    recent = recent[:: len(recent) // 512 + 1]
    xs, ys = recent["x"].astype(np.float32), recent["y"].astype(np.float32)
    best, place = -1.0, np.zeros(2)
    for i in range(len(xs) - 1, -1, -8):
        count, x, y = 0, np.float32(0), np.float32(0)
        for j in range(len(xs)):
            near = (abs(xs[j] - xs[i]) < 0.8 * size[0]) & (abs(ys[j] - ys[i]) < 0.8 * size[1])
            count, x, y = count + near, x + near * xs[j], y + near * ys[j]
        x, y, worth = x / count, y / count, float(count)
        for visit in visited:
            if abs(visit[0] - x) < 0.8 * size[0] and abs(visit[1] - y) < 0.8 * size[1]:
                worth *= 0.3
        if worth > best:
            best, place[0], place[1] = worth, x + 0.5, y + 0.5
    return place
