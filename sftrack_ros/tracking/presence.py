"""The compact model's filter: the presence model weighs each pass, and says whether the target is there."""

from math import exp, expm1, hypot, log, log1p, sqrt

import numpy as np

from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.features.inputs import MEMORY
from sftrack_ros.features.window import Activity
from sftrack_ros.inference.model import Model
from sftrack_ros.tracking.filter import Estimate, Filter
from sftrack_ros.tracking.parameters import Parameters

SMALLEST_SIDE = 1.5
MOST_ELONGATED = 8.0


class PresenceFilter(Filter):
    """The evidence holds no time but as a ratio of times, so one model serves any pace.

    Nor does it hold the model's own verdicts: it would learn to repeat them.
    """

    def __init__(self, model: Model, box: Rect, now_us: int, sensor: tuple[int, int], parameters: Parameters) -> None:
        super().__init__(box, now_us, sensor, parameters)
        self._model, self.inputs = model, {"memory": np.zeros((1, MEMORY), np.float32)}
        self.span_us = parameters.pass_us  # between the last two passes
        self._events = self._events_us = 0.0  # fading sums
        self._surprise = 0j  # how far the last pass lay from its prediction
        self._clear = box, now_us, 0.0  # where, when and how fast a network last saw it clearly
        self._after_gap = False
        self._usual: tuple[float, ...] = ()  # fading means of the logs of its rate, its passes' spans and its area

    def predicted(self, now_us: int, activity: Activity) -> Rect:
        """A target that makes fewer events than before has not kept its speed."""
        span_us = min(now_us - self.time_us, 1.5 * (activity.inside + 2) * self._events_us / (self._events + 1))
        span_us = min(span_us, 1 / self.speed)
        return self.box.shifted(self.velocity[0] * span_us, self.velocity[1] * span_us)

    def correct(self, seen: Estimate | None, around: Rect, now_us: int, activity: Activity) -> None:
        assert seen is not None
        box, view, span_us = self.box, self.view, max(now_us - self.time_us, 1)
        coast_us = min(span_us, 2 / self.speed)
        travel = self.velocity[0] * coast_us / view.width, self.velocity[1] * coast_us / view.height
        motion = *view.change_to(around)[:2], *view.change_to(seen.box)[:2], *box.change_to(seen.box)[2:], *travel
        current = log((activity.inside + 1) / view.area / span_us), log(span_us), log(box.area)
        evidence = *seen.cues, *self._motion_cues(motion), *self._history_cues(current, activity, now_us)
        self.inputs["evidence"] = np.array([[evidence]], np.float32).clip(-4, 4)
        self.inputs["motion"] = np.array([[motion]], np.float32)
        # Passes on much the same events repeat one error, which must not add up.
        fresh = activity.inside / view.area + hypot(*travel)
        self.inputs["motion"][..., 4:6] *= -expm1(-fresh / self._parameters.size_activity)
        (outputs,) = self._model.run("presence", [self.inputs])
        self.inputs["memory"] = outputs["new_memory"]

        across, down, wider, higher, travel_x, travel_y = outputs["change"][0, 0].tolist()
        centre = box.x + across * view.width, box.y + down * view.height
        self.box = self._bounded(Rect(*centre, box.width * exp(wider), box.height * exp(higher)))
        self.velocity = travel_x * view.width / span_us, travel_y * view.height / span_us
        self.time_us, self.span_us, self.passes = now_us, span_us, self.passes + 1
        self._events, self._events_us = 0.6 * self._events + activity.inside, 0.6 * self._events_us + span_us
        present, moving = outputs["probabilities"][0, 0].tolist()
        self._judge(present, moving > 0.5)
        self._after_gap, rate = False, 0.1 if seen.logit > 0 else 0.0
        self._usual = tuple(old + rate * (new - old) for old, new in zip(self._usual or current, current, strict=True))
        if seen.logit > 1:
            self._clear = self.box, now_us, self.speed

    def lose(self, now_us: int) -> None:
        super().lose(now_us)
        self._after_gap = True

    def _motion_cues(self, motion: tuple[float, ...]) -> tuple[float, ...]:
        predicted, seen, size, travel = (complex(*motion[i : i + 2]) for i in range(0, 8, 2))
        surprise, earlier = seen - predicted, self._surprise
        self._surprise = surprise
        ahead, again = ((surprise * other.conjugate()).real / (abs(other) + 0.02) for other in (travel, earlier))
        lengths = surprise.real, surprise.imag, predicted, travel
        return *(2 * sqrt(abs(length)) for length in lengths), 3 * size.real, 3 * size.imag, 8 * ahead, 8 * again

    def _history_cues(self, current: tuple[float, ...], activity: Activity, now_us: int) -> tuple[float, ...]:
        box, view, (clear_box, clear_us, clear_speed) = self.box, self.view, self._clear
        rate, span, area = (new - old for old, new in zip(self._usual or current, current, strict=True))
        return (
            *(log(count / view.area + 0.003) / 3 for count in (activity.inside, activity.around / 4)),
            (2 * activity.on - activity.inside) / (activity.inside + 4),
            *(rate / 2, span / 3, area, (current[1] - log(self.span_us)) / 2),
            log(sqrt(box.area) / SMALLEST_VIEW),
            *(Rect(box.x, box.y, k * view.width, k * view.height).share_in_view(*self.sensor) for k in (1, 2)),
            log1p(hypot(*view.change_to(clear_box)[:2])),
            log1p(clear_speed * max(now_us - clear_us, 0)) / 2,
            *(not self._usual, self._after_gap, self.passes == 0),
        )

    def _bounded(self, new: Rect) -> Rect:
        (right, bottom), old = self.sensor, self.box
        width = max(min(new.width, max(min(1.5 * right, MOST_ELONGATED * new.height), old.width)), SMALLEST_SIDE)
        height = max(min(new.height, max(min(1.5 * bottom, MOST_ELONGATED * new.width), old.height)), SMALLEST_SIDE)
        x, y = min(max(new.x, -width / 2), right + width / 2), min(max(new.y, -height / 2), bottom + height / 2)
        return Rect(x, y, width, height)
