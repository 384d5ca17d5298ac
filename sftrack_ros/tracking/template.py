"""What the target looks like: the compact model's template."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.features.crop import LAYERS, SEARCH_BINS, template_of
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.tracking.filter import Filter
from sftrack_ros.tracking.parameters import Parameters

RIM = 11  # bins of a crop's edge that the target does not reach


class Template:
    """An anchor and a recent crop. Edges along the motion make no events, so one crop shows only a part."""

    inputs: Arrays

    def __init__(self, image: NDArray, now_us: int, parameters: Parameters) -> None:
        self._parameters, self._time_us, self._activity, self._clutter = parameters, now_us, 0.0, 0.5
        self._seen_activity, self.due = 0.0, False
        self._begin(image)

    @property
    def _young(self) -> bool:
        """A target that had not moved when it was set has shown little so far."""
        return self._seen_activity < 1

    def note(self, activity: float, logit: float, filter: Filter) -> None:
        """Take in a pass."""
        limits = self._parameters
        self._activity += activity
        self._seen_activity += activity * filter.seen
        ready = self._activity >= limits.template_activity and filter.time_us - self._time_us >= limits.template_us
        self.due = (filter.sure or not filter.seen) if self._young else (filter.sure and ready and logit > 0)

    def update(self, image: NDArray, now_us: int) -> None:
        self._activity, self._time_us, self.due = 0.0, now_us, False
        if self._young:
            if _detail(image) > 1.2 * self._first_detail:
                self._begin(image)
            return
        limits, crop, recent = self._parameters, template_of(image), self.inputs["image"][0, 1]
        self._usual += limits.usual_rate * (crop - self._usual)
        # A target that stands alone holds its box in place. In clutter only the first crop keeps it from drifting.
        self._clutter += limits.recent_rate * (_clutter(image) - self._clutter)
        anchor = self._usual + min(max(2 * self._clutter, limits.least_first_share), 1) * (self._first - self._usual)
        self.inputs = {"image": np.array([[anchor, recent + limits.recent_rate * (crop - recent)]])}

    def _begin(self, image: NDArray) -> None:
        self._first, self._first_detail = template_of(image), _detail(image)
        self._usual, self.inputs = self._first.copy(), {"image": np.array([[self._first, self._first]])}


def _detail(image: NDArray) -> float:
    """How much the polarity varies across the box. That of noise evens out."""
    return float(image[LAYERS + 3, 12:-12, 12:-12].reshape(6, 4, 6, 4).sum((1, 3)).std())


def _clutter(image: NDArray) -> float:
    """Recent activity in the crop's rim, as a share of what an even spread would put there."""
    activity, inner = image[1], SEARCH_BINS - 2 * RIM
    return float(1 - activity[RIM:-RIM, RIM:-RIM].sum() / (activity.sum() + 1e-6)) / (1 - (inner / SEARCH_BINS) ** 2)
