"""The presence model's verdict on each pass: whether the target is there, and whether it moves."""

import weakref
from math import hypot, log, log1p, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.features.inputs import MEMORY
from sftrack_ros.features.window import Activity
from sftrack_ros.inference.model import Model
from sftrack_ros.tracking.filter import Estimate, Filter


class Verdict(NamedTuple):
    """Probabilities."""

    present: float
    moving: float
    found: float  # that what the pass found is the target


def _clipped(evidence: tuple[float, ...]) -> NDArray:
    """NumPy's clip would take as long as the model."""
    return np.array([[[-4 if value < -4 else 4 if value > 4 else value for value in evidence]]], np.float32)


class Presence:
    """The evidence holds no time but as a ratio of times, so one model serves any pace.

    Nor does it hold the model's own verdicts: it would learn to repeat them.
    """

    def __init__(self, model: Model, filter: Filter) -> None:
        self._filter: Filter = weakref.proxy(filter)  # its owner; a cycle would keep dropped targets in memory
        self._model, self.inputs = model, {"memory": np.zeros((1, MEMORY), np.float32)}
        self.after_gap = False
        self._surprise = 0j  # how far the last pass lay from its prediction
        self._clear = filter.box, filter.time_us, 0.0  # where, when and how fast a network last saw it clearly
        self._usual: tuple[
            float, ...
        ] = ()  # fading means of the logs of its rate, spans and area, and the sensor's rate

    def weigh(self, seen: Estimate, around: Rect, span_us: int, activity: Activity) -> Verdict:
        """Call before the filter takes in the pass."""
        filter = self._filter
        own, others = activity.inside + 1, max(activity.everywhere - activity.inside - activity.around, 0) + 2
        current = log(own / filter.view.area / span_us), log(span_us), log(filter.box.area), log(others / span_us)
        evidence = *seen.cues, *self._motion(seen.box, around, span_us), *self._history(current, activity, span_us)
        self.inputs["evidence"] = _clipped(evidence)
        (outputs,) = self._model.run("presence", [self.inputs])
        self.inputs["memory"], self.after_gap, rate = outputs["new_memory"], False, 0.1 * (seen.logit > 0)
        self._usual = tuple(old + rate * (new - old) for old, new in zip(self._usual or current, current, strict=True))
        if seen.logit > 1:
            self._clear = seen.box, filter.time_us + span_us, filter.speed
        return Verdict(*outputs["probabilities"][0, 0].tolist())

    def _motion(self, seen: Rect, around: Rect, span_us: int) -> tuple[float, ...]:
        view, (vx, vy), earlier = self._filter.view, self._filter.velocity, self._surprise
        travel = complex(vx / view.width, vy / view.height) * min(span_us, 2 / self._filter.speed)
        predicted, (wider, higher) = complex(*view.change_to(around)[:2]), self._filter.box.change_to(seen)[2:]
        surprise = self._surprise = complex(*view.change_to(seen)[:2]) - predicted
        ahead, again = ((surprise * other.conjugate()).real / (abs(other) + 0.02) for other in (travel, earlier))
        lengths = surprise.real, surprise.imag, predicted, travel
        return *(2 * sqrt(abs(length)) for length in lengths), 3 * wider, 3 * higher, 8 * ahead, 8 * again

    def _history(self, current: tuple[float, ...], activity: Activity, span_us: int) -> tuple[float, ...]:
        filter, view, (clear_box, clear_us, clear_speed) = self._filter, self._filter.view, self._clear
        rate, span, area, elsewhere = (new - old for old, new in zip(self._usual or current, current, strict=True))
        return (
            *(log(count / view.area + 0.003) / 3 for count in (activity.inside, activity.around / 4)),
            (2 * activity.on - activity.inside) / (activity.inside + 4),
            *(rate / 2, span / 3, area, log(span_us / filter.span_us) / 2),
            log(sqrt(filter.box.area) / SMALLEST_VIEW),
            *(Rect(view.x, view.y, k * view.width, k * view.height).share_in_view(*filter.sensor) for k in (1, 2)),
            log1p(hypot(*view.change_to(clear_box)[:2])),
            log1p(clear_speed * max(filter.time_us + span_us - clear_us, 0)) / 2,
            *(not self._usual, self.after_gap, filter.passes == 0),
            elsewhere,  # a scene that comes alive as the target falls silent has changed
        )
