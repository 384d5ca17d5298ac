"""A target's box, velocity and state, from what the passes saw."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.features.window import Activity
from sftrack_ros.tracking.parameters import Parameters

LONGEST_COAST = 2.0  # boxes
DOUBTED = 0.25  # the highest score of a box that a rule holds for lost


class Estimate(NamedTuple):
    """What a network saw in a crop."""

    box: Rect
    logit: float  # of that being the target
    errors: Sequence[float] = ()  # expected, of the box's change
    cues: Sequence[float] = ()  # whatever else tells how far to believe it


class Filter(ABC):
    def __init__(self, box: Rect, now_us: int, sensor: tuple[int, int], parameters: Parameters) -> None:
        self.sensor, self._parameters = sensor, parameters
        self.velocity = 0.0, 0.0  # px/µs
        self.put(box)
        self.time_us = now_us  # of the last pass
        self.span_us = parameters.pass_us  # between the last two passes
        self.passes = 0  # since the box was placed
        self._lost_at = 0  # the last of them after which it was lost
        self.errors: Sequence[float] = (0.05,) * 4  # expected, of the box's change at the last pass
        self.neighbours: Sequence[Rect] = ()  # the other targets that a crop may show
        self.is_alone = True  # whether there is no other target even near the crop
        self.is_backdrop = False  # whether the box has been found to follow the backdrop instead
        self.seen = False  # whether it has ever been seen to move
        self.state, self.score, self.sure, self._confirmed = State.STILL, 1.0, True, True
        self._judge(1.0, moving=False)

    def put(self, box: Rect, velocity: tuple[float, float] | None = None) -> None:
        """The one way to change either, as every packet reads what follows from them."""
        self.box, self.view, self.velocity = box, box.at_least(SMALLEST_VIEW), velocity or self.velocity
        # In boxes for each µs, and never quite zero.
        self.speed = max(abs(self.velocity[0]) / self.view.width, abs(self.velocity[1]) / self.view.height, 1e-15)

    @property
    def is_crowded(self) -> bool:
        return any(map(self.box.shared_area, self.neighbours))

    @property
    def is_held(self) -> bool:
        """For long enough to know its speed."""
        return self.passes - self._lost_at >= self._parameters.steady_passes

    @property
    def longest_gap_us(self) -> float:
        """In the stream, after which the box can still be believed. Even a resting target may set off."""
        limits = self._parameters
        longest_us = limits.gap_us[self.is_held]
        return min(limits.gap_travel / self.speed, longest_us) if self.state == State.TRACKING else longest_us

    def _judge(self, present: float, moving: bool) -> None:
        """The state machine."""
        limits = self._parameters
        if moving and present > limits.found_above:
            self.seen = self._confirmed = True
        if not self._confirmed or self.is_backdrop or self.box.share_in_view(*self.sensor) < limits.least_in_view:
            present = min(present, DOUBTED)
        if moving:
            least = limits.found_above if self.state == State.LOST else limits.lost_below
        else:  # a resting target cannot soon prove a doubt wrong, and one that seems to stop may have been hidden
            least = limits.found_above if self.state == State.STILL else limits.sure_above
        if present < least:
            self.state, self._lost_at = State.LOST, self.passes
        else:
            self.state = State.TRACKING if moving else State.STILL
        self.score, self.sure = present, present > limits.sure_above

    def lose(self, now_us: int) -> None:
        """The target may have moved unseen until now. It is lost until it is seen to move again."""
        span_us = min(max(now_us - self.time_us, 0), LONGEST_COAST / self.speed)
        self.put(self.box.shifted(self.velocity[0] * span_us, self.velocity[1] * span_us))
        self.time_us, self._confirmed = now_us, False
        self._judge(0.0, moving=False)

    def move(self, box: Rect, now_us: int) -> None:
        """Try another place for a lost target."""
        self.put(box, (0.0, 0.0))
        self.time_us, self.passes, self._lost_at = now_us, 0, 0

    def steer(self, velocity: complex, acceleration: complex, growth: float) -> None:  # noqa: B027
        """Predict by these, in px and µs, until the next pass."""

    @abstractmethod
    def predicted(self, now_us: int, activity: Activity) -> Rect: ...

    @abstractmethod
    def correct(self, seen: Estimate | None, around: Rect, now_us: int, activity: Activity) -> None:
        """Take in a pass on the crop round `around`."""


class ThresholdFilter(Filter):
    """The paper's rule, for base: each pass gives the box, and several weak ones make it lost."""

    WEAK, STRONG = 0.3, 0.5  # peak scores
    LOST_AFTER = 5
    _misses = 0

    @classmethod
    def logit_of(cls, peak: float) -> float:
        return 2 * (peak - cls.WEAK) / (cls.STRONG - cls.WEAK)

    def predicted(self, now_us: int, activity: Activity) -> Rect:
        span_us = min(now_us - self.time_us, 1 / self.speed)
        return self.box.shifted(self.velocity[0] * span_us, self.velocity[1] * span_us)

    def correct(self, seen: Estimate | None, around: Rect, now_us: int, activity: Activity) -> None:
        span_us, box = max(now_us - self.time_us, 1), seen.box if seen else self.box
        self.put(box, ((box.x - self.box.x) / span_us, (box.y - self.box.y) / span_us))
        self.time_us, self.passes = now_us, self.passes + 1
        if seen and seen.logit < 0:
            self._misses += 1
        elif seen and seen.logit > self.logit_of(self.STRONG):
            self._misses = 0 if self.passes == 1 else max(self._misses - 1, 0)
        self._judge(float(self._misses < self.LOST_AFTER), moving=seen is not None)
        self.sure &= not self._misses
        if seen:
            self.score = min(self.WEAK + seen.logit * (self.STRONG - self.WEAK) / 2, 1)
