"""A textured object that moves, turns and bends, and how it is painted."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.simulation.camera import Image

GLOW, OPACITY = 8, 9  # columns of the poses


class Sprite:
    """A shade and a coverage over the square from -1 to 1, at every resolution so that small ones do not alias."""

    def __init__(self, shade: Image, coverage: Image) -> None:
        self.levels: list[Image] = [np.dstack([shade, coverage]).astype(np.float32)]
        while len(self.levels[-1]) > 12:
            side = int(len(self.levels[-1]) / 1.5)
            self.levels.append(cv2.resize(self.levels[0], (side, side), interpolation=cv2.INTER_AREA))
        self.fill = float(coverage.mean())
        contours, _ = cv2.findContours((coverage > 0.4).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        points = np.concatenate(contours)[:, 0]
        self.outline = points[:: len(points) // 100 + 1] / (len(coverage) - 1) * 2 - 1

    def level(self, size: float) -> Image:
        return next((level for level in reversed(self.levels) if len(level) >= size), self.levels[0])


def poses(
    centre: NDArray,
    size: ArrayLike,
    angle: ArrayLike = 0,
    flap: ArrayLike = 0,
    bend: ArrayLike = 0,
    roll: ArrayLike = 0,
    glow: ArrayLike = 0,
    opacity: ArrayLike = 1,
) -> NDArray:
    """A row per frame. `flap` lifts both sides, `bend` both ends, `roll` slides the surface and `glow` brightens it.

    With no `opacity` it marks a patch of whatever lies behind.
    """
    columns = *centre.T, *np.broadcast_to(size, centre.shape).T, angle, flap, bend, roll, glow, opacity
    return np.column_stack(np.broadcast_arrays(*columns)).astype(np.float64)


@dataclass
class Actor:
    sprite: Sprite
    poses: NDArray
    boxes: NDArray = field(init=False)

    def __post_init__(self) -> None:
        x, y, width, height, angle, flap, bend = self.poses.T[:7, :, None]
        u, v = self.sprite.outline.T
        v = v + flap * np.abs(u)
        u, v = (u + bend * v * v) * width / 2, v * height / 2
        points = np.stack([x + u * np.cos(angle) - v * np.sin(angle), y + u * np.sin(angle) + v * np.cos(angle)], -1)
        self.boxes = np.hstack([points.min(axis=1), np.ptp(points, axis=1)])

    def paint(self, frame: int, image: Image, target: Image, is_target: bool) -> None:
        """Draw onto `image`, and keep in `target` how much of each pixel shows the target."""
        pose = self.poses[frame]
        level = self.sprite.level(max(pose[2], pose[3]) * 0.8)
        _paint(level, pose, self.boxes[frame], image, target, is_target)


@kernel(fastmath=True)
def _paint(sprite: Image, pose: NDArray, box: NDArray, image: Image, target: Image, mark: bool) -> None:
    x, y, width, height, angle, flap, bend, roll, glow, opacity = pose
    cos, sin, side = np.cos(angle), np.sin(angle), len(sprite)
    for row in range(max(int(box[1]) - 2, 0), min(int(box[1] + box[3]) + 3, image.shape[0])):
        for column in range(max(int(box[0]) - 2, 0), min(int(box[0] + box[2]) + 3, image.shape[1])):
            dx, dy = column + 0.5 - x, row + 0.5 - y
            v = (dy * cos - dx * sin) * 2 / height
            u = (dx * cos + dy * sin) * 2 / width - bend * v * v
            v -= flap * abs(u)
            rim = min((1 - abs(u)) * width / 2 + 0.5, (1 - abs(v)) * height / 2 + 0.5, 1.0)
            if rim <= 0:
                continue
            cover = rim * _sample(sprite, 1, u, v, side)
            if cover > 0:
                rolled = abs((u + roll + 3) % 4 - 2) - 1 if roll else u
                shade = _sample(sprite, 0, rolled, v, side) + glow
                image[row, column] += opacity * cover * (shade - image[row, column])
                target[row, column] = cover if mark else target[row, column] * (1 - cover)


@kernel(fastmath=True, inline="always")
def _sample(sprite: Image, plane: int, u: float, v: float, side: int) -> float:
    x = min(max((u + 1) * side / 2 - 0.5, 0.0), side - 1.001)
    y = min(max((v + 1) * side / 2 - 0.5, 0.0), side - 1.001)
    i, j = int(y), int(x)
    top = sprite[i, j, plane] + (x - j) * (sprite[i, j + 1, plane] - sprite[i, j, plane])
    bottom = sprite[i + 1, j, plane] + (x - j) * (sprite[i + 1, j + 1, plane] - sprite[i + 1, j, plane])
    return top + (y - i) * (bottom - top)
