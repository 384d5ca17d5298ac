"""Where a target has been."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence

from sftrack_ros.core.rect import Rect

LENGTH = 2048  # passes


class Path:
    def __init__(self, now_us: int, box: Rect) -> None:
        self._places = deque([(now_us, box)], LENGTH)

    def add(self, now_us: int, box: Rect) -> None:
        self._places.append((now_us, box))

    def reframe(self, change: Sequence[float]) -> None:
        """Or a late detection would find the old error here, and correct it again."""
        self._places = deque(((time_us, box.changed(change)) for time_us, box in self._places), LENGTH)

    def at(self, time_us: int) -> Rect:
        """Between two passes it is interpolated. Outside them it is that of the nearest."""
        after = bisect_left(self._places, time_us, key=lambda place: place[0])
        if not 0 < after < len(self._places):
            return self._places[-bool(after)][1]
        (from_us, old), (until_us, new) = self._places[after - 1], self._places[after]
        return old.changed([change * (time_us - from_us) / (until_us - from_us) for change in old.change_to(new)])

    def latest(self, length: float) -> list[tuple[int, Rect]]:
        """The times and boxes since it was last this many px away."""
        places: list[tuple[int, Rect]] = []
        for place in reversed(self._places):
            places.append(place)
            if math.dist(place[1][:2], places[0][1][:2]) > length:
                break
        return places[::-1]
