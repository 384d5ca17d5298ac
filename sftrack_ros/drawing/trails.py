"""Where each target has been."""

from collections.abc import Mapping

TRAIL_POINTS = 40


class Trails[Point]:
    def __init__(self) -> None:
        self._points: dict[int, list[Point]] = {}

    def add(self, points: Mapping[int, Point]) -> None:
        """The newest point of each id. The trail of an id that is left out ends."""
        self._points = {id: [*self.of(id), point][-TRAIL_POINTS:] for id, point in points.items()}

    def of(self, id: int) -> list[Point]:
        return self._points.get(id, [])
