"""The target's box and velocity, filtered from the networks' estimates.

The filter's clock is the events on the target, counted per pixel of its box: a target changes when it makes events.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.compiled import kernel
from sftrack_ros.tracking.track import Box

SMALLEST_SIDE = 4.0
MOST_ELONGATED = 8.0


class Tuning(NamedTuple):
    """Drifts are variances of the centre (in boxes) and of the log size; memories are in news."""

    centre_drift: float = 0.005  # per news
    size_drift: float = 0.0007
    centre_travel_drift: float = 0.02  # per box that it is expected to have moved
    size_travel_drift: float = 0.0
    coasting: float = 0.9
    speed_memory: float = 1.5
    speed_memory_us: float = 50_000.0
    error_memory: float = 8.0
    doubt: float = 1.0
    growth_doubt: float = 1.0


TUNING = np.array(Tuning())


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
        return _expected(self.box, self._recent, now_us - self.time_us, news, TUNING)

    def correct(self, around: NDArray, change: NDArray, error: NDArray, trust: float, now_us: int, news: float) -> None:
        span_us, self.time_us = now_us - self.time_us, now_us
        _correct(
            self.box,
            self._variance,
            self._recent,
            self._usual_error,
            around,
            change,
            error,
            trust,
            span_us,
            news,
            self._sensor,
            TUNING,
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
def _expected(box: NDArray, recent: NDArray, span_us: int, news: float, T: NDArray) -> NDArray:
    ahead = box.copy()
    if recent[2] > 0:
        steps = T[4] * min(span_us / recent[2], 1.5 * news / (recent[3] + 1e-9))
        for axis in range(2):
            ahead[axis] += min(max(steps * recent[axis], -box[2 + axis]), box[2 + axis])
    return ahead


@kernel
def _correct(
    box: NDArray,
    variance: NDArray,
    recent: NDArray,
    usual: NDArray,
    around: NDArray,
    change: NDArray,
    error: NDArray,
    trust: float,
    span_us: int,
    news: float,
    sensor: NDArray,
    T: NDArray,
) -> None:
    fade = np.exp(-news / T[7])
    usual[0], usual[1] = fade * usual[0] + news * error.sum(), fade * usual[1] + news
    doubt = min(max(error.sum() * usual[1] / usual[0], 1), 2)
    error = error.copy()
    travel = np.abs((around[:2] - box[:2]) / box[2:]).sum()
    for i in range(4):
        error[i] *= doubt ** (T[9] if i > 1 and change[i] > 0 else T[8])
        variance[i] = min(variance[i] + T[i // 2] * news + T[2 + i // 2] * travel, 0.05)
    gain = trust * variance / (variance + error**2)
    variance *= 1 - gain
    new = moved(around, gain * change)
    for axis in range(2):
        longest = min(1.5 * sensor[axis], MOST_ELONGATED * new[3 - axis])
        new[2 + axis] = max(min(new[2 + axis], max(longest, min(box[2 + axis], 4 * sensor[axis]))), SMALLEST_SIDE)
        new[axis] = min(max(new[axis], -new[2 + axis] / 2), sensor[axis] + new[2 + axis] / 2)
    recent *= np.exp(-news / T[5] - span_us / T[6])
    recent += np.array([new[0] - box[0], new[1] - box[1], min(span_us, 4 * T[6]), news])
    box[:] = new
