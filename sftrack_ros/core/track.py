"""What the tracker answers."""

from enum import IntEnum
from typing import Literal, NamedTuple

Mode = Literal["fast", "slow", "hybrid"]
DEFAULT_MODE: Mode = "hybrid"

Box = tuple[float, float, float, float]  # x, y of the top-left corner, width, height; sensor pixels


class State(IntEnum):
    """The values are those of `sftrack/Track`."""

    IDLE = 0
    TRACKING = 1
    STILL = 2
    LOST = 3
    STALE = 4

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def has_target(self) -> bool:
        """Whether the box says where the target is now."""
        return self in (State.TRACKING, State.STILL)


class Track(NamedTuple):
    t: int  # µs on the stream's clock: the newest event used
    id: int
    box: Box
    velocity: tuple[float, float]  # of the centre, px/s
    score: float
    state: State
