"""The base model's inputs: crops of the paper's event frames, and their points. Training and tracking both use this."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import Samples

ON, OFF = (220, 30, 30), (30, 30, 200)  # RGB, on white
MOST_POINTS_A_FRAME = 25_000  # over the whole sensor, before a crop takes its own
FEWEST_POINTS = 3


class Scale(NamedTuple):
    factor: float  # the crop's side, in √(w·h) of the box
    pixels: int


TEMPLATE, SEARCH, WIDE_SEARCH = Scale(2, 128), Scale(4, 256), Scale(6, 256)


class Square(NamedTuple):
    left: int
    top: int
    side: int

    @classmethod
    def around(cls, box: Rect, scale: Scale) -> "Square":
        x, y, width, height = box
        side = max(math.ceil(scale.factor * math.sqrt(width * height)), 1)
        return cls(round(x - side / 2), round(y - side / 2), side)

    def to_shares(self, box: Rect) -> NDArray:
        return np.subtract(box, [self.left, self.top, 0, 0]) / self.side

    def to_pixels(self, shares: NDArray) -> NDArray:
        return shares * self.side + np.array([self.left, self.top, 0, 0])


def frame_inputs(
    frame: Samples, sensor: tuple[int, int], square: Square, scale: Scale, count: int
) -> dict[str, NDArray]:
    """What a network reads of a frame, as a batch of one."""
    return {"image": picture(frame, sensor, square, scale)[None], **graph_inputs(frame, sensor, square, count)}


def graph_inputs(frame: Samples, sensor: tuple[int, int], square: Square, count: int) -> dict[str, NDArray]:
    return {"points": points(frame, square, count)[None], "sensor": np.array([sensor])}


def picture(frame: Samples, sensor: tuple[int, int], square: Square, scale: Scale) -> NDArray:
    """Black beyond the sensor and, as in the authors' crops, on its last row and column."""
    canvas = np.zeros((square.side, square.side, 3), np.uint8)
    left, top = max(square.left, 0), max(square.top, 0)
    seen = canvas[top - square.top :, left - square.left :][
        : max(sensor[1] - 1 - top, 0), : max(sensor[0] - 1 - left, 0)
    ]
    seen[:] = 255
    for sign, colour in (1, ON), (-1, OFF):
        chosen = frame[_within(frame, left, top, seen.shape[1], seen.shape[0], sign)]
        seen[chosen["y"].astype(np.intp) - top, chosen["x"].astype(np.intp) - left] = colour
    return cv2.resize(canvas, (scale.pixels, scale.pixels))


def points(frame: Samples, square: Square, count: int) -> NDArray:
    """`count` rows of x, y and polarity, spread evenly over the square's events; zeros where there are too few."""
    inside = _within(frame, square.left, square.top, square.side, square.side, 0)
    share = len(inside) * MOST_POINTS_A_FRAME // max(len(frame), 1)
    taken = min(max(share, FEWEST_POINTS), len(inside), count)
    chosen = frame[inside[np.linspace(0, len(inside) - 1, taken).astype(np.intp)]]
    rows = np.zeros((count, 3), np.int64)
    rows[:taken] = np.column_stack([chosen["x"], chosen["y"], np.sign(chosen["weight"])])
    return rows


@kernel
def _within(frame: Samples, left: int, top: int, width: int, height: int, sign: int) -> NDArray:
    """The numbers of the events in a rectangle that have this polarity or, for 0, either."""
    found, count = np.empty(len(frame), np.int64), 0
    for i in range(len(frame)):
        x, y = np.int64(frame[i]["x"]) - left, np.int64(frame[i]["y"]) - top
        found[count] = i
        count += (x >= 0) & (x < width) & (y >= 0) & (y < height) & (frame[i]["weight"] * sign >= 0)
    return found[:count]
