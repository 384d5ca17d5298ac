"""A target as base sees it: the paper's event frames, with a pass at the end of each."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State
from sftrack_ros.features.crop import Samples
from sftrack_ros.features.frames import (
    FEWEST_POINTS,
    SEARCH,
    TEMPLATE,
    WIDE_SEARCH,
    Scale,
    Square,
    frame_inputs,
    graph_inputs,
)
from sftrack_ros.features.history import History
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.features.window import Activity
from sftrack_ros.inference.model import Model
from sftrack_ros.tracking.filter import Estimate, ThresholdFilter
from sftrack_ros.tracking.parameters import Parameters
from sftrack_ros.tracking.view import Crop, Urgency

SLOW_FRAMES = 5
SMALLEST_SIDE = 10
NEVER = 2**62


class FrameView:
    """A frame holds the events from its start up to its end. `frames` are a benchmark's own, as rows of those in µs."""

    activity, is_steady, is_calm = Activity(0, 0, 0, 0), False, False

    def __init__(
        self,
        model: Model,
        history: History,
        limits: Parameters,
        box: Rect,
        at: int,
        now_us: int,
        frames: NDArray | None,
    ) -> None:
        assert model.framing is not None
        self._points, self._history, self._frames = model.points, history, frames
        self._frame_us, self._boxes_per_frame = model.framing
        self.slow_us: tuple[float, float] = (SLOW_FRAMES * self._frame_us,) * 2
        self.search_us = self._frame_us if frames is None else math.inf  # the paper does not search
        begun = np.empty((0, 2)) if frames is None else frames[frames[:, 0] < now_us]
        start_us, end_us = begun[-1].tolist() if len(begun) else (now_us - self._frame_us, now_us)
        self.filter = ThresholdFilter(box, max(now_us, end_us), history.size, limits)
        self.place(0, at)
        self.template = self._cut(start_us, box, TEMPLATE)[1]

    def place(self, first: int, end: int) -> None:
        self._first, self._end = first, end
        self._accumulated_us = self.filter.time_us

    def reframe(self, box: Rect) -> None:
        self.filter.put(box)
        self.template = None

    def feed(self, start: int, end: int) -> None:
        self._end = end

    def mark(self) -> Callable[[], None]:
        return partial(self.feed, 0, self._end)

    def step_end_us(self, first_us: int) -> int:
        return min(self._frame_after(first_us)[1], self._box_after(first_us))

    def stride_us(self) -> float:
        return math.inf  # frames that a slow machine has missed are skipped

    def urgency(self, now_us: int) -> Urgency:
        return Urgency.OVERDUE if now_us >= self._frame_after(self.filter.time_us)[1] else Urgency.NONE

    def crop(self, predicted: Rect, now_us: int, network: str) -> Crop | None:
        """As in the paper, the crop lies round the last box."""
        start_us, end_us = self._frame_after(now_us - 1)
        self._start_us = start_us if end_us == now_us else now_us - self._frame_us
        if self.template is None:
            self.template = self._cut(self._start_us, self.filter.box, TEMPLATE)[1]
            return None
        wide = network == "slow" and self.filter.state == State.LOST
        around, inputs = self._cut(self._start_us, self.filter.box, WIDE_SEARCH if wide else SEARCH)
        return Crop(around, inputs) if inputs else None

    def crop_elsewhere(self, box: Rect, end: int) -> Crop | None:
        around, inputs = self._cut(self._history.time_of(end - 1) - self._frame_us, box, SEARCH, end)
        return Crop(around, inputs) if inputs else None

    def estimate(self, crop: Crop, outputs: Arrays, network: str, reach: float) -> Estimate | None:
        peak, sensor = outputs["peak"][0].astype(float), np.array(self._history.size)
        if not np.isfinite(peak).all():
            return None
        box = _square(crop).to_pixels(peak[1:])
        corner = np.minimum(np.maximum(box[:2] - box[2:] / 2, 0), sensor - SMALLEST_SIDE)
        size = np.maximum(np.minimum(box[:2] + box[2:] / 2, sensor) - corner, SMALLEST_SIDE)
        return Estimate(Rect.of((*corner, *size)), ThresholdFilter.logit_of(peak[0]))

    def passed(self, seen: Estimate | None, now_us: int) -> None:
        self._accumulated_us = now_us

    def update_template(self) -> bool:
        return False  # the paper keeps the first

    def accumulation_inputs(self, crop: Crop, predicted: Rect, now_us: int) -> Arrays | None:
        """The last frame's graph, grown by the events since."""
        if now_us < self._box_after(self._accumulated_us):
            return None
        self._accumulated_us = now_us
        return graph_inputs(self._since(self._start_us), self._history.size, _square(crop), self._points)

    def accumulated(self, crop: Crop, outputs: Arrays, predicted: Rect) -> Rect:
        seen = self.estimate(crop, outputs, "fast", math.inf)
        return seen.box if seen else predicted

    def _frame_after(self, time_us: int) -> tuple[int, int]:
        """The start and end of the first frame that ends after this time and after the last pass."""
        time_us = max(time_us, self.filter.time_us)
        if self._frames is None:
            start_us = time_us - (time_us - self.filter.time_us) % self._frame_us
            return start_us, start_us + self._frame_us
        later = self._frames[self._frames[:, 1] > time_us]
        return later[0].tolist() if len(later) else (NEVER, NEVER)

    def _box_after(self, time_us: int) -> int:
        passed_us = self.filter.time_us
        period_us = max(-((passed_us - self._frame_after(passed_us)[1]) // self._boxes_per_frame), 1)
        return time_us + period_us - (time_us - passed_us) % period_us if self._boxes_per_frame > 1 else NEVER

    def _since(self, start_us: int, end: int | None = None) -> Samples:
        samples, times = self._history.before(self._end if end is None else end, self._first)
        return samples[times.searchsorted(start_us) :]

    def _cut(self, start_us: int, box: Rect, scale: Scale, end: int | None = None) -> tuple[Rect, Arrays | None]:
        """No inputs if the crop is blank: there is nothing to learn from it, nor to find in it."""
        square = Square.around(box, scale)
        inputs = frame_inputs(self._since(start_us, end), self._history.size, square, scale, self._points)
        return Rect.of((*square, square.side)), inputs if inputs["points"][0, FEWEST_POINTS - 1, 2] else None


def _square(crop: Crop) -> Square:
    return Square(*map(round, crop.around.box[:3]))
