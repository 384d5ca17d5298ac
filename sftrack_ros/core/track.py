"""What the tracker answers."""

from collections.abc import Container, Iterable
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, NamedTuple

from sftrack_ros.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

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


class Spread(NamedTuple):
    """The uncertainty of one quantity and of its rate for each second."""

    variance: float = 0.0
    covariance: float = 0.0  # of the two
    rate_variance: float = 0.0
    acceleration_variance: float = 0.0  # of the rate's own rate, which a prediction takes for zero

    def after(self, seconds: float) -> "Spread":
        variance, covariance, rate, acceleration = self
        gained = acceleration * seconds * seconds
        return Spread(
            variance + (2 * covariance + (rate + gained / 4) * seconds) * seconds,
            covariance + (rate + gained / 2) * seconds,
            rate + gained,
            acceleration,
        )


class Track(NamedTuple):
    t: int  # µs on the stream's clock: the newest event used
    id: int
    box: Box
    velocity: tuple[float, float]  # of the centre, px/s
    score: float
    state: State
    class_id: str = ""  # as a detector named it
    growth: float = 0.0  # of the log of the box's size, for each second
    spreads: tuple[Spread, Spread, Spread] = Spread(), Spread(), Spread()  # of centre x and y, and that log

    @property
    def covariance(self) -> "NDArray":
        """Of centre x, y, vx and vy, as 4x4."""
        import numpy as np  # the launch files import this module, under a Python without pip's libraries

        (xx, xu, uu, _), (yy, yv, vv, _), _ = self.spreads
        return np.array([[xx, 0, xu, 0], [0, yy, 0, yv], [xu, 0, uu, 0], [0, yv, 0, vv]])

    def at(self, t: int) -> "Track":
        """The track as predicted for a later time, at its present velocity."""
        if t < self.t:
            raise InputError(f"a track of {self.t} µs cannot be predicted for the earlier time {t}")
        seconds, (x, y, width, height), (vx, vy) = (t - self.t) / 1e6, self.box, self.velocity
        across, down, size = (spread.after(seconds) for spread in self.spreads)
        return self._replace(t=t, box=(x + vx * seconds, y + vy * seconds, width, height), spreads=(across, down, size))


def endings(before: Iterable[Track], ids: Container[int], t: int) -> list[Track]:
    """A last, lost track for each current one whose target is no longer among `ids`."""
    gone = (old for old in before if old.state.has_target and old.id not in ids)
    return [old._replace(t=t, velocity=(0.0, 0.0), score=0.0, state=State.LOST, growth=0.0) for old in gone]


class Detection(NamedTuple):
    """What another detector saw."""

    box: Box
    class_id: str = ""
