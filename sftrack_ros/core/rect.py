"""A box by its centre, as the tracker computes with it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sftrack_ros.core.track import Box


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def of(cls, box: Box) -> "Rect":
        left, top, width, height = map(float, box)
        return cls(left + width / 2, top + height / 2, width, height)

    @property
    def box(self) -> Box:
        return self.x - self.width / 2, self.y - self.height / 2, self.width, self.height

    @property
    def area(self) -> float:
        return self.width * self.height

    def at_least(self, side: float) -> "Rect":
        return Rect(self.x, self.y, max(self.width, side), max(self.height, side))

    def shifted(self, across: float, down: float) -> "Rect":
        return Rect(self.x + across, self.y + down, self.width, self.height)

    def changed(self, change: Sequence[float]) -> "Rect":
        """A change is the centre's offset in units of this box, and the log of each side's growth."""
        x, y, width, height = self
        return Rect(
            x + change[0] * width, y + change[1] * height, width * math.exp(change[2]), height * math.exp(change[3])
        )

    def change_to(self, other: "Rect") -> tuple[float, float, float, float]:
        x, y, width, height = self
        across, down = (other.x - x) / width, (other.y - y) / height
        return across, down, math.log(other.width / width), math.log(other.height / height)

    def joined(self, other: "Rect") -> "Rect":
        """The least box that holds both."""
        (left, right), (top, bottom) = (
            (
                min(each[axis] - each[axis + 2] / 2 for each in (self, other)),
                max(each[axis] + each[axis + 2] / 2 for each in (self, other)),
            )
            for axis in (0, 1)
        )
        return Rect.of((left, top, right - left, bottom - top))

    def shared_area(self, other: "Rect") -> float:
        across = min((self.width + other.width) / 2 - abs(self.x - other.x), self.width, other.width)
        down = min((self.height + other.height) / 2 - abs(self.y - other.y), self.height, other.height)
        return max(across, 0) * max(down, 0)

    def share_with(self, other: "Rect") -> float:
        """The share of the smaller box that lies in the larger."""
        return self.shared_area(other) / min(self.area, other.area)

    def overlap(self, other: "Rect") -> float:
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared)

    def share_in_view(self, width: int, height: int) -> float:
        """Of this box, or of the sensor if that is smaller."""
        if self.width <= 2 * self.x <= 2 * width - self.width and self.height <= 2 * self.y <= 2 * height - self.height:
            return 1.0
        shared = self.shared_area(Rect(width / 2, height / 2, width, height))
        return shared / (min(self.width, width) * min(self.height, height))
