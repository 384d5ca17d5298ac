"""The target's box and velocity, filtered from the networks' estimates.

The filter's clock is news, the events on the target per pixel of its box: a target changes when it makes events.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.track import Box
from sftrack_ros.tracking.engine import Estimate

SMALLEST_SIDE = 4.0
MOST_ELONGATED = 8.0
# Variance that the centre (in boxes) and the log size gain: from news, and from each box of expected travel.
NEWS_DRIFT, TRAVEL_DRIFT = (0.005, 0.0004), (0.02, 0.002)
MOST_VARIANCE = 0.05
LONGEST_COAST = 2.0  # boxes
COASTING = 0.9  # of the speed, so that noise alone cannot keep a box moving
SPEED_MEMORY, SPEED_MEMORY_US, ERROR_MEMORY = 1.5, 50_000, 8.0
DOUBT, GROWTH_DOUBT = 2, 4  # powers of how unusual an error is
MARGIN = 0.6  # expected errors of size by which the shown box is wider: a target's faintest parts make few events


class Motion:
    def __init__(self, box: NDArray, now_us: int, width: int, height: int) -> None:
        self.box = box.copy()  # centre x, centre y, width, height
        self.time_us = now_us
        self._sensor = np.array([width, height], np.float64)
        self._variance = np.full(4, 1e-4)
        self._errors = np.zeros(5)  # fading sums of the four expected errors times news, and of news
        self._recent = np.zeros(4)  # fading sums of the steps' x and y, their µs and their news

    @property
    def area(self) -> float:
        _, _, width, height = self.box.tolist()
        return width * height

    @property
    def shown_box(self) -> Box:
        (x, y, width, height), (_, _, across, down, news) = self.box.tolist(), self._errors.tolist()
        share = MARGIN / (news + 1)  # none at first, when the box is the user's
        width, height = width * (1 + min(share * across, 0.15)), height * (1 + min(share * down, 0.15))
        return x - width / 2, y - height / 2, width, height

    @property
    def velocity(self) -> tuple[float, float]:
        x, y, span_us, _ = self._recent.tolist()
        return x * 1e6 / max(span_us, 1), y * 1e6 / max(span_us, 1)

    @property
    def share_in_view(self) -> float:
        """Of the box, or of the view if that is smaller."""
        (x, y, width, height), (right, bottom) = self.box.tolist(), self._sensor.tolist()
        across = min(x + width / 2, right) - max(x - width / 2, 0)
        down = min(y + height / 2, bottom) - max(y - height / 2, 0)
        return max(across, 0) * max(down, 0) / (min(width, right) * min(height, bottom))

    def travel(self, span_us: int) -> float:
        """In boxes, at the present speed."""
        (vx, vy), (_, _, width, height) = self.velocity, self.box.tolist()
        return max(abs(vx) / width, abs(vy) / height) * span_us / 1e6

    def time_for(self, boxes: float) -> float:
        """In µs, at the present speed."""
        return boxes * 1e6 / (self.travel(10**6) + 1e-9)

    def covers(self, other: NDArray) -> bool:
        return bool((np.abs(other[:2] - self.box[:2]) < 0.3 * self.box[2:]).all())

    def expected(self, now_us: int, news: float) -> NDArray:
        """The box at `now_us`. A target that made little news has not kept its speed."""
        return _expected(self.box, self._recent, now_us - self.time_us, news)

    def coast(self, now_us: int) -> None:
        """Go on unseen."""
        span_us = min(max(now_us - self.time_us, 0), self.time_for(LONGEST_COAST))
        self.box[:2] = (self.box[:2] + np.multiply(self.velocity, span_us / 1e6)).clip(0, self._sensor)
        self._variance[:2], self.time_us = MOST_VARIANCE, max(self.time_us, now_us)

    def correct(self, around: NDArray, seen: Estimate, trust: float, now_us: int, news: float) -> None:
        """Take in what a network saw in the crop round `around`."""
        change = _filtered(self._variance, self._errors, self.box, around, seen.change, seen.error, trust, news)
        _move(self.box, self._recent, moved(around, change), self._sensor, now_us - self.time_us, news)
        self.time_us = now_us


def centred(box: Box) -> NDArray:
    x, y, width, height = box
    return np.array([x + width / 2, y + height / 2, width, height], np.float64)


@kernel
def moved(box: NDArray, change: NDArray) -> NDArray:
    x, y, width, height = box
    size = width * math.exp(change[2]), height * math.exp(change[3])
    return np.array([x + change[0] * width, y + change[1] * height, size[0], size[1]])


@kernel
def _expected(box: NDArray, recent: NDArray, span_us: int, news: float) -> NDArray:
    ahead = box.copy()
    if recent[2] > 0:
        steps = COASTING * min(span_us / recent[2], 1.5 * news / (recent[3] + 1e-9))
        for axis in range(2):
            ahead[axis] += min(max(steps * recent[axis], -box[2 + axis]), box[2 + axis])
    return ahead


@kernel
def _filtered(
    variance: NDArray,
    errors: NDArray,
    box: NDArray,
    around: NDArray,
    change: NDArray,
    error: NDArray,
    trust: float,
    news: float,
) -> NDArray:
    """The part of `change` to believe."""
    errors *= math.exp(-news / ERROR_MEMORY)
    errors[:4] += news * error
    errors[4] += news
    # A network that is less certain than usual is being misled, as by a passer-by, and will err alike for a while.
    unusual = min(max(error.sum() * errors[4] / errors[:4].sum(), 1), 2)
    travel = abs(around[0] - box[0]) / box[2] + abs(around[1] - box[1]) / box[3]
    believed = np.empty(4)
    for i in range(4):
        doubted = error[i] * unusual ** (GROWTH_DOUBT if i > 1 and change[i] > 0 else DOUBT)
        variance[i] = min(variance[i] + NEWS_DRIFT[i // 2] * news + TRAVEL_DRIFT[i // 2] * travel, MOST_VARIANCE)
        gain = trust * variance[i] / (variance[i] + doubted**2)
        variance[i] *= 1 - gain
        believed[i] = gain * change[i]
    return believed


@kernel
def _move(box: NDArray, recent: NDArray, new: NDArray, sensor: NDArray, span_us: int, news: float) -> None:
    for axis in range(2):
        longest = min(1.5 * sensor[axis], MOST_ELONGATED * new[3 - axis])
        new[2 + axis] = max(min(new[2 + axis], max(longest, box[2 + axis])), SMALLEST_SIDE)
        new[axis] = min(max(new[axis], -new[2 + axis] / 2), sensor[axis] + new[2 + axis] / 2)
    recent *= math.exp(-news / SPEED_MEMORY - span_us / SPEED_MEMORY_US)
    recent += np.array([new[0] - box[0], new[1] - box[1], min(span_us, 4 * SPEED_MEMORY_US), news])
    box[:] = new
