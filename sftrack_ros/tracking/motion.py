"""The target's box and velocity, filtered from the networks' estimates.

The filter's clock is the events on the target, counted per pixel of its box: a target changes when it makes events.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.compiled import kernel
from sftrack_ros.tracking.track import Box

SMALLEST_SIDE = 4.0
MOST_ELONGATED = 8.0
DRIFT = np.array([0.005, 0.005, 0.0007, 0.0007])  # variance that the centre and the log size gain from news
SPEED_MEMORY, ERROR_MEMORY = 1.5, 8.0  # news
DOUBT = 1.0
SPEED_MEMORY_US = 50_000


class Motion:
    def __init__(self, box: NDArray, now_us: int, width: int, height: int) -> None:
        self.box = box.copy()  # centre x, centre y, width, height
        self.time_us = now_us
        self._sensor = np.array([width, height], np.float64)
        self._variance = np.full(4, 1e-4)
        self._usual_error = np.zeros(2)  # fading sums of the expected error times news, and of news
        self._recent = np.zeros(4)  # fading sums of the steps' x and y, their µs and their events per pixel

    @property
    def area(self) -> float:
        _, _, width, height = self.box.tolist()
        return width * height

    @property
    def corner_box(self) -> Box:
        x, y, width, height = self.box.tolist()
        return x - width / 2, y - height / 2, width, height

    @property
    def velocity(self) -> tuple[float, float]:
        x, y, span_us, _ = self._recent.tolist()
        return x * 1e6 / max(span_us, 1), y * 1e6 / max(span_us, 1)

    @property
    def share_in_view(self) -> float:
        """Of the box, or of the view if that is smaller."""
        x, y, width, height = self.corner_box
        right, bottom = self._sensor.tolist()
        inside = max(min(x + width, right) - max(x, 0), 0) * max(min(y + height, bottom) - max(y, 0), 0)
        return inside / (min(width, right) * min(height, bottom))

    def travel(self, span_us: int) -> float:
        """In boxes, at the present speed."""
        (vx, vy), (_, _, width, height) = self.velocity, self.box.tolist()
        return max(abs(vx) / width, abs(vy) / height) * span_us / 1e6

    def covers(self, other: NDArray) -> bool:
        return bool((np.abs(other[:2] - self.box[:2]) < 0.3 * self.box[2:]).all())

    def expected(self, now_us: int, news: float = math.inf) -> NDArray:
        """The box at `now_us`. A target that made few new events has not kept its speed."""
        return _expected(self.box, self._recent, now_us - self.time_us, news)

    def correct(self, around: NDArray, change: NDArray, error: NDArray, trust: float, now_us: int, news: float) -> None:
        span_us, self.time_us = now_us - self.time_us, now_us
        error = _doubted(error, self._usual_error, news, ERROR_MEMORY, DOUBT)
        _correct(
            self.box,
            self._variance,
            self._recent,
            around,
            change,
            error,
            trust,
            span_us,
            news,
            self._sensor,
            DRIFT,
            SPEED_MEMORY,
        )


def centred(box: Box) -> NDArray:
    x, y, width, height = box
    return np.array([x + width / 2, y + height / 2, width, height], np.float64)


@kernel
def moved(box: NDArray, change: NDArray) -> NDArray:
    x, y, width, height = box
    return np.array(
        [x + change[0] * width, y + change[1] * height, width * np.exp(change[2]), height * np.exp(change[3])]
    )


@kernel
def _expected(box: NDArray, recent: NDArray, span_us: int, news: float) -> NDArray:
    ahead = box.copy()
    if recent[2] > 0:
        steps = min(span_us / recent[2], 1.5 * news / (recent[3] + 1e-9))
        for axis in range(2):
            ahead[axis] += min(max(steps * recent[axis], -box[2 + axis]), box[2 + axis])
    return ahead


@kernel
def _doubted(error: NDArray, usual: NDArray, news: float, memory: float, power: float) -> NDArray:
    """A network that is less certain than usual is being misled, as by a passer-by, and will err alike for a while."""
    fade = np.exp(-news / memory)
    usual[0], usual[1] = fade * usual[0] + news * error.sum(), fade * usual[1] + news
    return error * min(max(error.sum() * usual[1] / usual[0], 1), 2) ** power


@kernel
def _correct(
    box: NDArray,
    variance: NDArray,
    recent: NDArray,
    around: NDArray,
    change: NDArray,
    error: NDArray,
    trust: float,
    span_us: int,
    news: float,
    sensor: NDArray,
    drift: NDArray,
    memory: float,
) -> None:
    variance[:] = np.minimum(variance + drift * news, 0.05)
    gain = trust * variance / (variance + error**2)
    variance *= 1 - gain
    new = moved(around, gain * change)
    for axis in range(2):
        longest = min(1.5 * sensor[axis], MOST_ELONGATED * new[3 - axis])
        new[2 + axis] = max(min(new[2 + axis], max(longest, min(box[2 + axis], 4 * sensor[axis]))), SMALLEST_SIDE)
        new[axis] = min(max(new[axis], -new[2 + axis] / 2), sensor[axis] + new[2 + axis] / 2)
    recent *= np.exp(-news / memory - span_us / SPEED_MEMORY_US)
    recent += np.array([new[0] - box[0], new[1] - box[1], min(span_us, 4 * SPEED_MEMORY_US), news])
    box[:] = new
