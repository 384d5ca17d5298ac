"""The compact model's filter: each pass corrects the box as far as its error and the presence model allow."""

from math import exp, expm1, sqrt, tanh

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.features.window import Activity
from sftrack_ros.inference.model import Model
from sftrack_ros.tracking.filter import DOUBTED, Estimate, Filter
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.presence import Presence

SMALLEST_SIDE = 1.5
MOST_ELONGATED = 8.0
TELLING_EVENTS = 16  # fewer may hide a faint target, however evenly they fall


class MotionFilter(Filter):
    def __init__(self, model: Model, box: Rect, now_us: int, sensor: tuple[int, int], parameters: Parameters) -> None:
        super().__init__(box, now_us, sensor, parameters)
        self.surprise = 0.0  # in boxes, how far the last pass found it from where it was thought to be
        self.only_noise = False  # whether nothing else has come since it was set
        self._model, self.presence, self._on_trial, self._matches = model, Presence(model, self), False, 0
        self._recent = [0.0] * 4  # fading sums of the steps' x and y, their µs and their events
        self.steer(0)

    def predicted(self, now_us: int, activity: Activity) -> Rect:
        """A target that makes fewer events than before has not kept its speed."""
        _, _, recent_us, events = self._recent
        span_us = min(now_us - self.time_us, 1.5 * (activity.inside + 2) * recent_us / (events + 1), 1 / self.speed)
        way = (self._velocity + self._acceleration * min(span_us / 2, self.span_us)) * span_us
        (x, y, width, height), scale = self.box, exp(self._growth * min(span_us, 2 * self.span_us))
        return Rect(x + way.real, y + way.imag, width * scale, height * scale)

    def steer(self, velocity: complex, acceleration: complex = 0, growth: float = 0) -> None:
        self._velocity, self._acceleration, self._growth = velocity, acceleration, growth

    def correct(self, seen: Estimate | None, around: Rect, now_us: int, activity: Activity) -> None:
        assert seen is not None
        limits, box, span_us = self._parameters, self.box, max(now_us - self.time_us, 1)
        self.surprise = sum(map(abs, around.at_least(SMALLEST_VIEW).change_to(seen.box.at_least(SMALLEST_VIEW))))
        verdict = self.presence.weigh(seen, around, span_us, activity)
        moving = 0.0 if self.only_noise and activity.inside >= TELLING_EVENTS else verdict.moving
        half_error = limits.half_gain_error[0] + moving * (limits.half_gain_error[1] - limits.half_gain_error[0])
        trust = 0.5 + 0.5 * tanh((seen.logit + limits.trust_logit) / 2)
        if not self._on_trial:  # a place that the search found must be followed before it can be judged
            low, high = limits.veto
            trust *= min(max((verdict.found - low) / (high - low), 0), 1)
        # Passes on much the same events repeat one error, which must not add up.
        fresh = activity.inside / self.view.area + self.speed * span_us
        # Where a neighbour covers the box, the events say little, and the motion must carry it.
        crowding = max((box.shared_area(other) / sqrt(box.area * other.area) for other in self.neighbours), default=0)
        freedom = [1 / (1 + (crowding / half) ** 2) for half in limits.half_gain_crowding]
        shares = (-expm1(-fresh / limits.full_activity[axis // 2]) * freedom[axis // 2] for axis in range(4))
        gains = (
            trust * share / (1 + (error / half_error) ** 4) for share, error in zip(shares, seen.errors, strict=True)
        )
        coasting = (1 - (1 - trust) * (1 - limits.coasting) * freedom[0]) * min(4 * moving, 1)
        prior = box.shifted(coasting * (around.x - box.x), coasting * (around.y - box.y))
        changes = zip(gains, prior.change_to(seen.box), strict=True)
        new = self._bounded(prior.changed([gain * change for gain, change in changes]))

        self.errors = [error / (0.1 + 0.9 * trust * freedom[0]) for error in seen.errors]

        kept = exp(-self.speed * span_us / limits.velocity_travel - min(fresh, 0.3) - span_us / limits.velocity_us)
        moved = self.passes > 0  # the first pass mostly mends the given box
        step = moved * (new.x - box.x), moved * (new.y - box.y), span_us, activity.inside
        self._recent = across, down, recent_us, _ = [
            kept * old + added for old, added in zip(self._recent, step, strict=True)
        ]
        self.put(new, (across / recent_us, down / recent_us))
        self.steer(complex(*self.velocity))
        self.time_us, self.span_us, self.passes = now_us, span_us, self.passes + 1
        self._try(seen, moving > 0.5)
        refused = self._on_trial and self.state == State.LOST and seen.logit < 0
        self._judge(min(verdict.present, DOUBTED) if refused else verdict.present, moving > 0.5 and not self.only_noise)
        self._on_trial &= not self.sure

    def _try(self, seen: Estimate, moving: bool) -> None:
        """The presence model cannot tell a found target from its twin, and may doubt it for ever. After a run of close
        matches it begins anew, as with a given box.
        """
        close = seen.logit > self._parameters.match_logit and max(seen.errors[:2]) < self._parameters.match_error
        self._matches = self._matches + 1 if close and moving and self._on_trial and self.state == State.LOST else 0
        if self._matches == self._parameters.match_passes:
            self.presence = Presence(self._model, self)

    def lose(self, now_us: int) -> None:
        super().lose(now_us)
        self.presence.after_gap = self._on_trial = True

    def move(self, box: Rect, now_us: int) -> None:
        super().move(box, now_us)
        self._recent, self._on_trial = [0.0] * 4, True
        self.steer(0)

    def _bounded(self, new: Rect) -> Rect:
        (right, bottom), old = self.sensor, self.box
        width = max(min(new.width, max(min(1.5 * right, MOST_ELONGATED * new.height), old.width)), SMALLEST_SIDE)
        height = max(min(new.height, max(min(1.5 * bottom, MOST_ELONGATED * new.width), old.height)), SMALLEST_SIDE)
        x, y = min(max(new.x, -width / 2), right + width / 2), min(max(new.y, -height / 2), bottom + height / 2)
        return Rect(x, y, width, height)
