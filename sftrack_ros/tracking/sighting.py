"""Where a target was last held, and where it can have gone since."""

import math
from typing import NamedTuple

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import Spread
from sftrack_ros.features.crop import SMALLEST_VIEW

LONGEST_COURSE_US = 500_000  # that it is taken to keep
LONGEST_SPREAD_S = 60


class Sighting(NamedTuple):
    time_us: int
    box: Rect
    velocity: tuple[float, float] = 0.0, 0.0  # px/µs

    def distance_to(self, box: Rect, now_us: int) -> float:
        """In boxes, from the way that it has gone if it has kept its course. Another size counts as farther."""
        way = complex(*self.velocity) * min(now_us - self.time_us, LONGEST_COURSE_US)
        offset = complex(box.x - self.box.x, box.y - self.box.y)
        along = min(max((offset / way).real, 0), 1) if way else 0
        view, other = self.box.at_least(SMALLEST_VIEW), box.at_least(SMALLEST_VIEW)
        return abs(offset - along * way) / max(view[2:]) + abs(math.log(other.area / view.area))

    def spreads(self, now_us: int) -> tuple[Spread, Spread, Spread]:
        """It may have gone on in any direction, at the speed that it had, or set off at a box a second."""
        speed = 1e6 * math.hypot(*self.velocity) + max(self.box[2:])
        seconds = min(max(now_us - self.time_us, 0) / 1e6, LONGEST_SPREAD_S)
        across, down = (Spread((side / 2) ** 2, 0, speed**2).after(seconds) for side in self.box[2:])
        return across, down, Spread(0.1, 0, 1).after(seconds)
