"""Whether the target is there, from the networks' logits over time."""

import math

from sftrack_ros.features.history import NEVER_US
from sftrack_ros.tracking.motion import Motion

LOGIT_MEMORY, USUAL_MEMORY = 0.15, 4.0  # news
# The networks also doubt a target that has only changed its look, so one that was followed all along needs strong
# evidence against it. One that slides out of view gives none: its box dwindles, and then its events end.
LOST_BELOW, QUIET_LOST_BELOW, DWINDLED_LOST_BELOW = -2.5, -0.5, 0.5
SOUGHT_BELOW = 1.0  # one that falls quiet in less doubt than that may still have slipped away
DWINDLED_AREA, DWINDLING_NEWS = 0.8, 1.2
QUIET_PACE = 8.0  # times its usual time for the same news
FOUND_MARGIN = 2.0
LIKELY_ABOVE, SURE_ABOVE, FOUND_ELSEWHERE_ABOVE = 0.0, 2.0, 3.0
LEAST_IN_VIEW = 0.3
MISSED_US, MISSED_NEWS = 150_000, 0.2  # a missed target is sought so long, or until it makes this news


class Belief:
    def __init__(self, motion: Motion, at: int, lost: bool) -> None:
        self._motion, self._logit, self.lost = motion, LOST_BELOW if lost else FOUND_ELSEWHERE_ABOVE, lost
        self.sure_box, self.sure_at = motion.box.copy(), at  # its last sure place and usual size, and the event number
        self._usual_us = self._usual_news = self._unsure_news = self._missed_news = 0.0
        self._dwindled, self._missed_us = False, NEVER_US

    @property
    def likely(self) -> bool:
        return self._logit > LIKELY_ABOVE and not self.lost

    @property
    def score(self) -> float:
        return min(probability(self._logit), 0.5) if self.lost else probability(self._logit)

    def weigh(self, logit: float, seen_area: float, news: float, span_us: int, at: int) -> None:
        """Take in a step that `motion` has already taken."""
        self._logit -= (min(max(logit, -5), 5) - self._logit) * math.expm1(-news / LOGIT_MEMORY)
        _, _, usual_width, usual_height = self.sure_box.tolist()
        self._dwindled = min(self._motion.area, seen_area) < DWINDLED_AREA * usual_width * usual_height
        bar = self._bar(news, span_us) + FOUND_MARGIN * self.lost
        self.lost = self._logit < bar or self._motion.share_in_view < LEAST_IN_VIEW
        self._unsure_news, self._missed_news = self._unsure_news + news, self._missed_news + news
        if self._logit > SURE_ABOVE and not self.lost:
            (x, y, width, height), kept = self._motion.box.tolist(), math.exp(-news / USUAL_MEMORY)
            self.sure_box[:] = x, y, width + kept * (usual_width - width), height + kept * (usual_height - height)
            self._usual_us, self._usual_news = kept * self._usual_us + span_us, kept * self._usual_news + news
            self.sure_at, self._unsure_news = at, 0.0
            if self._missed_news > MISSED_NEWS:
                self._missed_us = NEVER_US

    def wait(self, too_little: float, now_us: int) -> None:
        """Take in that the target has made less news than this since the last step."""
        span_us = now_us - self._motion.time_us
        self.lost |= self._logit < self._bar(too_little, span_us)
        if self._logit < SOUGHT_BELOW and self._is_quiet(too_little, span_us):
            self._miss(now_us)

    def lose(self) -> None:
        self._logit, self.lost = LOST_BELOW, True

    def wanted(self, now_us: int) -> bool:
        return self.lost or now_us < self._missed_us + MISSED_US

    def _miss(self, now_us: int) -> None:
        """Have it sought for a while, once for each time that it falls quiet."""
        if self._missed_us + MISSED_US < self._motion.time_us:
            self._missed_us, self._missed_news = now_us, 0.0

    def _is_quiet(self, news: float, span_us: int) -> bool:
        return span_us * self._usual_news > QUIET_PACE * self._usual_us * news

    def _bar(self, news: float, span_us: int) -> float:
        quiet = self._is_quiet(news, span_us)
        if self._dwindled and (quiet or self._unsure_news < DWINDLING_NEWS):
            return DWINDLED_LOST_BELOW
        return QUIET_LOST_BELOW if quiet else LOST_BELOW


def probability(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
