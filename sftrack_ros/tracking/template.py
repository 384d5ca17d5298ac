"""What the target looks like: the compact model's template."""

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.features.crop import LAYERS, template_of
from sftrack_ros.features.inputs import Arrays
from sftrack_ros.tracking.filter import Filter
from sftrack_ros.tracking.parameters import Parameters


class Template:
    """The first crop, which keeps the box from drifting, and a recent one, which follows the target's changes."""

    inputs: Arrays

    def __init__(self, image: NDArray, now_us: int, parameters: Parameters) -> None:
        self._parameters, self._time_us, self._activity = parameters, now_us, 0.0
        self._seen_activity, self.due = 0.0, False
        self._begin(image)

    @property
    def _young(self) -> bool:
        """A target that had not moved when it was set has shown little so far."""
        return self._seen_activity < 1

    def note(self, activity: float, logit: float, filter: Filter, is_calm: bool) -> None:
        """Take in a pass."""
        limits = self._parameters
        self._activity += activity
        self._seen_activity += activity * filter.seen
        aged = filter.time_us - self._time_us >= limits.template_us[is_calm]
        ready = aged and self._activity >= limits.template_activity
        self.due = (
            (filter.sure or not filter.seen)
            if self._young
            else (filter.sure and ready and logit > 0 and not filter.is_crowded)
        )

    def update(self, image: NDArray, now_us: int) -> None:
        self._activity, self._time_us, self.due = 0.0, now_us, False
        if not self._young:
            first, recent = self.inputs["image"][0]
            recent = recent + self._parameters.recent_rate * (template_of(image) - recent)
            self.inputs = {"image": np.array([[first, recent]])}
        elif _detail(image) > 1.2 * self._first_detail:
            self._begin(image)

    def _begin(self, image: NDArray) -> None:
        self.inputs, self._first_detail = {"image": np.array([[template_of(image)] * 2])}, _detail(image)


def _detail(image: NDArray) -> float:
    """How much the polarity varies across the box. That of noise evens out."""
    return float(image[LAYERS + 3, 12:-12, 12:-12].reshape(6, 4, 6, 4).sum((1, 3)).std())
