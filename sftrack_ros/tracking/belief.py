"""Whether the target is there, from the networks' logits over time."""

import math

from numpy.typing import NDArray

from sftrack_ros.tracking.history import NEVER_US

# Memories are in events on the target, per pixel of its box.
MEMORY, SIZE_MEMORY = 0.15, 4.0
# The networks also doubt a target that has only changed its look, so one that was followed all along needs strong
# evidence against it. One that slides out of view has no time to give that, but its box dwindles.
LOST_BELOW, DWINDLED_LOST_BELOW, DWINDLED_AREA = -2.5, 0.5, 0.8
FOUND_MARGIN, SURE_ABOVE, FOUND_ELSEWHERE_ABOVE = 2.5, 2.0, 3.0
LEAST_IN_VIEW = 0.3
MISSED_US, MISSED_NEWS = 150_000, 0.2  # a missed target is sought so long, or until it makes this news


class Belief:
    def __init__(self, box: NDArray, at: int, lost: bool) -> None:
        self.logit, self.lost = LOST_BELOW if lost else FOUND_ELSEWHERE_ABOVE, lost
        self.sure_box, self.sure_at = box.copy(), at  # its last sure place and its usual size, and the event number
        self._missed_us, self._missed_news = NEVER_US, 0.0

    def miss(self, last_seen_us: int, now_us: int) -> None:
        """The whole stream fell silent while the target moved, so it may have gone on while packets were lost."""
        if self._missed_us + MISSED_US < last_seen_us:
            self._missed_us, self._missed_news = now_us, 0.0

    def wanted(self, now_us: int) -> bool:
        return self.lost or now_us < self._missed_us + MISSED_US

    @property
    def sure(self) -> bool:
        return self.logit > SURE_ABOVE and not self.lost

    @property
    def score(self) -> float:
        return min(probability(self.logit), 0.5) if self.lost else probability(self.logit)

    def weigh(self, logit: float, news: float, box: NDArray, seen: NDArray, in_view: float, at: int) -> None:
        self.logit += (min(max(logit, -5), 5) - self.logit) * -math.expm1(-news / MEMORY)
        (x, y, width, height), (_, _, usual_width, usual_height) = box.tolist(), self.sure_box.tolist()
        dwindled = min(width * height, seen[2] * seen[3]) < DWINDLED_AREA * usual_width * usual_height
        bar = DWINDLED_LOST_BELOW if dwindled else LOST_BELOW
        self.lost = in_view < LEAST_IN_VIEW or self.logit < (bar + FOUND_MARGIN if self.lost else bar)
        self._missed_news += news
        if self.sure:
            if self._missed_news > MISSED_NEWS:
                self._missed_us = NEVER_US
            rate, self.sure_at = -math.expm1(-news / SIZE_MEMORY), at
            self.sure_box[:] = (
                x,
                y,
                usual_width + rate * (width - usual_width),
                usual_height + rate * (height - usual_height),
            )


def probability(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
