"""A target as the compact model sees it: windows counted in events, and passes at the target's own pace."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.compiled import kernel
from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State
from sftrack_ros.features.crop import BOX_BINS, SEARCH_BINS, SMALLEST_VIEW, stride_of, thinning
from sftrack_ros.features.history import History
from sftrack_ros.features.inputs import Arrays, accumulation_inputs, log_error_of, search_inputs
from sftrack_ros.features.window import Activity, Window
from sftrack_ros.inference.model import Model
from sftrack_ros.tracking.filter import Estimate
from sftrack_ros.tracking.motion import MotionFilter
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.template import Template
from sftrack_ros.tracking.view import Crop, Urgency

FEWEST_EVENTS = 3  # that can show anything
LEAST_AREA = 50  # px², or a speck would get a pass for each event
SPEED_KNOWN_AFTER = 3  # passes
RATE_EVENTS = 1024  # the sensor's newest, from which a newly placed target's rate is judged


class WindowView:
    def __init__(self, model: Model, history: History, parameters: Parameters, box: Rect, at: int, now_us: int) -> None:
        self._points, self._history, self._parameters = model.points, history, parameters
        self.filter = MotionFilter(model, box, now_us, history.size, parameters)
        self.slow_us: tuple[float, float] = parameters.slow_us
        self._accumulates = model.accumulates and parameters.accumulation
        self.search_us: float = parameters.search_us
        self._accumulated = 0, now_us  # the activity and the time of the last accumulation
        self.place(0, at)
        self._template = Template(self._image(), now_us, parameters)

    @property
    def template(self) -> Arrays:
        return self._template.inputs

    @property
    def activity(self) -> Activity:
        return self.window.activity

    def place(self, first: int, end: int) -> None:
        samples, times = self._history.before(end, first)
        self.window = Window(self._history.size, self.filter.box, samples[:-RATE_EVENTS])
        self.window.feed(samples[-RATE_EVENTS:])
        self._first, self.is_steady, self.is_calm = first, False, False
        self._aim(int(np.ptp(times[-RATE_EVENTS:])) if len(times) else 0)

    def reframe(self, box: Rect) -> None:
        self.filter.put(box)
        self._template = Template(self._image(), self.filter.time_us, self._parameters)

    def feed(self, start: int, end: int) -> None:
        self.window.feed(self._history.before(end, start)[0])

    def mark(self) -> Callable[[], None]:
        return self.window.mark()

    def step_end_us(self, first_us: int) -> int:
        return first_us + self._step_us

    def stride_us(self) -> float:
        if self.filter.passes < SPEED_KNOWN_AFTER:
            return 2 * self._step_us
        return self._parameters.overdue_travel / self.filter.speed

    def urgency(self, now_us: int) -> Urgency:
        limits, (inside, _, around, _) = self._parameters, self.window.activity
        span_us, tracking = now_us - self.filter.time_us, self.filter.state == State.TRACKING
        activity, travel = inside / self._area, self.filter.speed * span_us * (inside >= FEWEST_EVENTS)
        if span_us <= 0 or not (tracking or inside + around):
            return Urgency.NONE
        if travel >= limits.overdue_travel or (tracking and span_us >= limits.overdue_us):
            return Urgency.OVERDUE
        if self.is_calm:
            surges, early = inside >= limits.timeout_ratio * self._last_inside, span_us < limits.calm_us
            calls = surges or (not early and activity >= limits.pass_activity[early])
        else:
            surges, early = activity >= limits.overdue_activity, span_us < limits.pass_us
            calls = activity >= limits.pass_activity[early] or (inside > 0 and not self.filter.passes)
        if surges and (span_us >= limits.calm_us or not tracking):
            return Urgency.OVERDUE
        if self.is_steady and span_us >= limits.calm_us:  # its events have faded
            calls |= limits.timeout_ratio * (inside + FEWEST_EVENTS) * self.filter.span_us < self._last_inside * span_us
        timed_out = span_us >= limits.timeout_us or span_us >= limits.timeout_ratio * self.filter.span_us
        return Urgency.DUE if calls or timed_out or travel >= limits.pass_travel[early] else Urgency.NONE

    def crop(self, predicted: Rect, now_us: int, network: str) -> Crop:
        view = predicted.at_least(SMALLEST_VIEW)
        return Crop(view, search_inputs(self.window.since(), view, self._points))

    def crop_elsewhere(self, box: Rect, end: int, points: int = 0) -> Crop:
        view, samples = box.at_least(SMALLEST_VIEW), self._history.before(end, self._first)[0]
        stride = stride_of(thinning(view.width, view.height), 1)
        return Crop(view, search_inputs(samples, view, points or self._points, stride))

    def estimate(self, crop: Crop, outputs: Arrays, network: str, reach: float) -> Estimate:
        self.filter.only_noise = not (self.filter.seen or self.window.is_uneven())
        logit, rival, *values = _read(outputs["cells"][0], crop.inputs["image"][0], reach).tolist()
        cues = logit / 3, rival / 3, network == "slow", *(error + 2.5 for error in values[4:8]), *values[8:]
        return Estimate(crop.around.changed(values), logit, [math.exp(error) for error in values[4:8]], cues)

    def passed(self, seen: Estimate | None, now_us: int) -> None:
        assert seen is not None
        own, limits = self.filter, self._parameters
        is_clear = own.state == State.TRACKING and own.is_alone and own.score > limits.steady_above
        self.is_steady = is_clear and own.is_held
        self.is_calm = self.is_steady and self._accumulates and own.surprise < limits.calm_error[0]
        self._template.note(self.window.activity.inside / self._area, seen.logit, own, self.is_calm)
        self._aim(own.span_us)

    def update_template(self) -> bool:
        if due := self._template.due:
            self._template.update(self._image(), self.filter.time_us)
        return due

    def accumulation_inputs(self, crop: Crop, predicted: Rect, now_us: int) -> Arrays | None:
        limits, inside, (earlier, earlier_us) = self._parameters, self.window.activity.inside, self._accumulated
        travel, news = self.filter.speed * (now_us - earlier_us), inside - earlier
        if not (self._accumulates and news) or self.filter.is_crowded:
            return None
        if travel + news / self._area / 4 < limits.accumulation_travel:
            return None
        if self.is_calm and max(travel / limits.pass_travel[True], news / self._last_inside) < limits.calm_share:
            return None
        self._accumulated = inside, now_us
        return accumulation_inputs(self.window.since(self._passed_count), crop.around, self.filter.box, predicted)

    def accumulated(self, crop: Crop, outputs: Arrays, predicted: Rect) -> Rect:
        across, down, third = outputs["shift"][0].tolist()
        self.is_calm &= math.exp(log_error_of(third)) < self._parameters.calm_error[1]
        return predicted.shifted(across * crop.around.width, down * crop.around.height)

    def _aim(self, span_us: int) -> None:
        """Begin the interval up to the next pass. The window's activity took `span_us`."""
        limits, self._area = self._parameters, max(self.filter.box.area, LEAST_AREA)
        activity_us = limits.step_activity * self._area * (span_us + 1) / (self.window.activity.inside + 1e-9)
        self._step_us = math.ceil(min(limits.step_us, limits.step_travel / self.filter.speed, activity_us))
        self._last_inside = self.window.activity.inside + FEWEST_EVENTS
        self.window.aim(self.filter.box, self.filter.neighbours)
        self._passed_count, self._accumulated = self.window.count, (0, self.filter.time_us)

    def _image(self) -> NDArray:
        """As of the last pass, like the box. Newer events would show the target off centre."""
        return search_inputs(self.window.since(end=self._passed_count), self.filter.view, 1)["image"][0]


@kernel(fastmath=True)
def _read(cells: NDArray, image: NDArray, reach: float) -> NDArray:
    """The logits of the best object and of its rivals, preferring those within `reach` of the centre; its change and
    the log errors of that; and the shares of the new and of the old events that lie in the box.
    """
    logits = cells[0] - (cells[1] ** 2 + cells[2] ** 2) / (2 * reach**2)
    best, values, total, rivals = np.argmax(logits), np.zeros(12), 0.0, 1e-9
    for cell in range(len(logits)):
        weight = np.exp(logits[cell] - logits[best])
        if abs(cells[1, cell] - cells[1, best]) + abs(cells[2, cell] - cells[2, best]) < 0.4:  # the same object
            total += weight
            values[2:10] += weight * cells[1:, cell]
        else:
            rivals += weight
    values /= total
    values[0], values[1] = logits[best] + np.log(total), logits[best] + np.log(rivals)
    rim = (SEARCH_BINS - BOX_BINS) // 2 - 2
    for i, layer in enumerate((1, 3)):
        values[10 + i] = 2 * image[layer, rim:-rim, rim:-rim].sum() / (image[layer].sum() + 0.5)
    return values
