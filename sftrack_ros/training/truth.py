"""What a run's footage says of its target at any time: the labels that training compares with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sftrack_ros.core.rect import Rect
from sftrack_ros.features.crop import SMALLEST_VIEW
from sftrack_ros.simulation.stage import Footage


class Moment(NamedTuple):
    box: Rect
    visible: float  # the share of it that is not hidden
    shown: float  # from 0 to 1, how clearly its recent events stand out of the noise
    moving: bool


class Truth:
    def __init__(self, footage: Footage, slack: Sequence[float] = (0, 0, 0, 0)) -> None:
        """`slack` is a change of every box: what the user means by the target need not be its exact extent."""
        sizes, times_us = np.maximum(footage.boxes[:, 2:], 1), footage.times_us
        boxes = np.hstack([footage.boxes[:, :2] + np.add(slack[:2], 0.5) * sizes, sizes * np.exp(slack[2:])])
        steps = np.diff(boxes, axis=0, prepend=boxes[:1])
        spans_us = np.diff(times_us, prepend=times_us[0] - 1).clip(1)
        speeds = np.abs(steps).max(1) / spans_us
        typical_speed = float(np.median(speeds[speeds > 0])) if speeds.any() else 1.0  # px/µs
        self.shown = _shown(footage, np.hypot(*(steps[:, :2] / sizes.clip(SMALLEST_VIEW)).T), sizes.prod(1))
        self.moving = speeds > 0.1 * typical_speed
        self._times_us, self._spans_us, self._steps = times_us, spans_us.tolist(), steps
        self._boxes, self._visible = boxes, footage.visible.tolist()

    def frame_at(self, time_us: int) -> int:
        return min(int(self._times_us.searchsorted(time_us)), len(self._times_us) - 1)

    def at(self, time_us: int) -> Moment:
        i = self.frame_at(time_us)
        step, span_us, shown = self._steps[i], self._spans_us[i], self.shown[i]
        box = self._boxes[i] - step * min(max((self._times_us[i] - time_us) / span_us, 0), 1)
        return Moment(Rect(*box.tolist()), self._visible[i], shown, bool(self.moving[i] and shown > 0.3))


def _shown(footage: Footage, travels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Its events fade from a crop as noise buries them, and as it moves on from where they fell."""
    signal, noise, shown = 0.0, 0.0, np.zeros(len(areas))
    for i, kept in enumerate(np.exp(-footage.noise / 0.6 - travels / 0.4).tolist()):
        signal = kept * signal + footage.signal[i] * footage.visible[i]
        noise = kept * noise + min(footage.noise[i], 0.6) * areas[i]
        shown[i] = (signal / (noise + 2) ** 0.5 - 1) / 2
    return shown.clip(0, 1)
