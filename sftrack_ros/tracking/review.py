"""The slow tracker's part in hybrid mode."""

import math

import numpy as np

from sftrack_ros.tracking.engine import Estimate

NEWS, PERIOD_US = 0.1, 6000  # between reviews
MOST_WAITS = 2  # behind other jobs; with long packets a lesson is due at every step
GAIN, MOST_CHANGE = 0.5, 0.3
MEMORY = 10.0  # news; a very fast target soon outruns a review


class Review:
    """On the same inputs, the two trackers differ by the fast one's error. That lasts a while, so it is taken off."""

    def __init__(self, now_us: int) -> None:
        self._change, self._logit, self._news, self._time_us = np.zeros(4), 0.0, 0.0, now_us
        self._waits = 0

    def correct(self, fast: Estimate, news: float) -> Estimate:
        kept = math.exp(-news / MEMORY)
        self._change, self._logit, self._news = kept * self._change, kept * self._logit, self._news + news
        return Estimate(fast.logit + self._logit, fast.change + self._change, fast.error)

    def due(self, now_us: int) -> bool:
        return self._news >= NEWS and now_us - self._time_us >= PERIOD_US

    def count_wait(self) -> bool:
        """Call at each chance of a review that is due. Says whether it has waited long enough to go first."""
        self._waits += 1
        return self._waits > MOST_WAITS

    def compare(self, fast: Estimate, slow: Estimate, now_us: int) -> None:
        self._change += GAIN * ((slow.change - fast.change).clip(-MOST_CHANGE, MOST_CHANGE) - self._change)
        self._logit += GAIN * (slow.logit - fast.logit - self._logit)
        self._news, self._time_us, self._waits = 0.0, now_us, 0
