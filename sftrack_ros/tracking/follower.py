"""Following one target with the compact model: when to step, and what to leave for after the answer."""

import math

from numpy.typing import NDArray

from sftrack_ros.core.track import Box, Mode, State, Track
from sftrack_ros.features.history import DEPTH, NEVER_US, History
from sftrack_ros.features.window import Window
from sftrack_ros.tracking.appearance import Appearance
from sftrack_ros.tracking.belief import FOUND_ELSEWHERE_ABOVE, Belief, probability
from sftrack_ros.tracking.engine import Engine, Estimate, OnnxNetwork
from sftrack_ros.tracking.gaps import Gaps
from sftrack_ros.tracking.motion import Motion, centred
from sftrack_ros.tracking.review import Review
from sftrack_ros.tracking.search import Search

# News is the amount of events on the target, per pixel of its box.
FEW, MANY = 0.01, 0.3  # a step needs few and STEP_US, or many
STEP_US = 1000
FIRST_LOOK_NEWS = 0.03

STILL_AFTER_US = 100_000
REACH = 0.6  # boxes from where it was expected
GAP_TRAVEL = 0.3  # boxes that a target may have moved, unseen, without being lost
TRUST = 1.0  # added to a logit: the target was here a moment ago

LIVE_STRIDE = 0.4  # boxes that a target may move in one live step
LIVE_STEPS, MOST_LIVE_STEPS = 4, 32  # a packet may take the first, or one for each STEP_US of it up to the second
SPEED_KNOWN_AFTER = 4  # steps


class Follower:
    def __init__(self, engine: Engine, history: History, mode: Mode) -> None:
        self.mode = mode
        self._engine, self._history, self._window = engine, history, Window()
        self._appearance: Appearance | None = None
        self._search: Search | None = None
        self._unrefined: Estimate | None = None
        self._searched = self._unbroken_from = 0

    def start(self, box: Box, at: int, now_us: int) -> None:
        """Follow what is in `box` when event number `at` is next."""
        self._appearance, self._unbroken_from = None, 0
        self._place(centred(box), at, now_us)
        self._take_first_look(now_us)

    def restart(self) -> None:
        """Go on in another stream, where the target may be anywhere."""
        self._unbroken_from = 0
        self._place(self._belief.sure_box, 0, NEVER_US, lost=self._appearance is not None)

    @property
    def has_work(self) -> bool:
        """Whether `refine` has a job."""
        return self._unrefined is not None and (self._lesson_due() or self._review_due())

    def track(self, now_us: int, identity: int) -> Track:
        box, score = self._motion.shown_box, self._belief.score
        if self._belief.lost:
            return Track(now_us, identity, box, (0.0, 0.0), score, State.LOST)
        if self._appearance is None or now_us - self._motion.time_us > STILL_AFTER_US:
            return Track(now_us, identity, box, (0.0, 0.0), score, State.STILL)
        return Track(now_us, identity, box, self._motion.velocity, score, State.TRACKING)

    def advance(self, start: int, end: int) -> tuple[int, bool]:
        """Take events up to the next step, and make it. Returns the next event's number, and whether it stepped."""
        samples, times = self._history.before(end, start)
        few = self._few()
        taken = self._window.feed(
            samples, times, few, self._motion.time_us + STEP_US, max(MANY * self._motion.area, few)
        )
        if not taken:
            return end, False
        self._mind_gaps(start + taken, start + taken)
        if not self._gaps.in_doubt:
            self._step(start + taken, int(times[taken - 1]))
        return start + taken, not self._gaps.in_doubt

    def catch_up(self, start: int, end: int) -> None:
        """Take all these events in as few steps as the target's speed allows."""
        self._mind_gaps(start, end)
        start = max(start, self._unbroken_from)
        samples, times = self._history.before(end, start)
        span_us = int(times[-1] - times[0])
        steps = min(span_us // STEP_US + 1, MOST_LIVE_STEPS)
        if self._steps >= SPEED_KNOWN_AFTER:
            steps = min(int(self._motion.travel(span_us) / LIVE_STRIDE) + 1, max(steps, LIVE_STEPS))
        size = -(-len(samples) // steps)
        for first in range(0, len(samples), size):
            part = times[first : first + size]
            self._window.feed(samples[first : first + size], part, math.inf, 0, math.inf)
            if self._window.fresh >= self._few() and not self._gaps.in_doubt:
                self._step(start + first + len(part), int(part[-1]))

    def refine(self) -> None:
        """One job that the last step left, short enough to end before the next packet: a lesson, or a review."""
        seen, self._unrefined, now_us = self._unrefined, None, self._motion.time_us
        if seen is None or self._appearance is None:
            return
        overdue = self._review_due() and self._review.count_wait()
        if self._lesson_due() and not overdue:
            self._appearance.learn(self._window.samples, self._motion.box, now_us)
        elif overdue or (self._review_due() and not self._appearance.teach(self._engine.slow)):
            # The inputs are still that step's.
            self._review.compare(seen, self._appearance.find(self._engine.slow, REACH), now_us)
        self._appearance.teach(self._answering)

    def search(self, at: int, now_us: int) -> None:
        """If the target is lost or missed, look for it in one more place."""
        self._mind_gaps(at, at)
        self._belief.wait(self._few() / self._motion.area, now_us)
        if self._appearance is None or not self._belief.wanted(now_us):
            self._search = None
            return
        if at - self._searched < 8:
            return
        if self._search is None:
            last_seen = self._history.before(self._belief.sure_at, min(max(at - DEPTH, 0), self._belief.sure_at))[0]
            self._search = Search(self._engine, self._appearance, last_seen, self._belief.sure_box.copy())
        self._searched, self._unrefined = at, None
        found = self._search.look(self._history.before(at, self._unbroken_from)[0])
        if found and found[1] > FOUND_ELSEWHERE_ABOVE and (self._belief.lost or not self._motion.covers(found[0])):
            self._place(found[0], at, now_us)

    def _place(self, box: NDArray, at: int, now_us: int, lost: bool = False) -> None:
        self._motion = Motion(box, now_us, self._history.width, self._history.height)
        self._belief, self._review = Belief(self._motion, at, lost), Review(now_us)
        self._search, self._unrefined, self._searched, self._steps = None, None, at, 0
        self._gaps = Gaps(self._history, at)
        self._refill(at)
        self._window.use()

    def _refill(self, at: int) -> None:
        self._window.clear(self._history.width, self._history.height)
        self._window.aim(self._motion.box)
        self._window.feed(*self._history.before(at, self._unbroken_from), math.inf, 0, math.inf)

    @property
    def _answering(self) -> OnnxNetwork:
        return self._engine.slow if self.mode == "slow" else self._engine.fast

    def _lesson_due(self) -> bool:
        return self._appearance is not None and self._appearance.due(self._motion.time_us) and self._belief.likely

    def _review_due(self) -> bool:
        return self.mode == "hybrid" and self._review.due(self._motion.time_us)

    def _few(self) -> float:
        return max(FEW * self._motion.area, 4.0)

    def _take_first_look(self, now_us: int) -> None:
        """A target that has not moved yet has shown nothing to learn."""
        if self._window.evidence >= FIRST_LOOK_NEWS * self._motion.area:
            self._appearance = Appearance(self._engine, self._window.samples, self._motion.box, now_us)

    def _mind_gaps(self, fed: int, at: int) -> None:
        """After a gap, the events from before it would show the target where it no longer is."""
        gap = self._gaps.find(at, self._motion.time_for(GAP_TRAVEL))
        if gap and self._appearance is not None and gap.from_us - self._motion.time_us < STILL_AFTER_US:
            self._unbroken_from = gap.at
            self._motion.coast(gap.until_us)
            self._belief.lose()
            self._refill(max(fed, gap.at))

    def _step(self, at: int, now_us: int) -> None:
        motion, belief, news = self._motion, self._belief, self._window.fresh / self._motion.area
        self._window.use()
        if self._appearance is None:
            motion.time_us = now_us
            self._take_first_look(now_us)
            return
        around = motion.box.copy() if belief.lost else motion.expected(now_us, news)
        self._engine.inputs.fill(self._window.samples, around)
        seen = self._unrefined = self._appearance.find(self._answering, REACH)
        if self.mode == "hybrid":
            seen = self._review.correct(seen, news)
        seen_area, span_us = motion.area * math.exp(seen.change[2] + seen.change[3]), now_us - motion.time_us
        motion.correct(around, seen, probability(seen.logit + TRUST), now_us, news)
        belief.weigh(seen.logit, seen_area, news, min(span_us, STILL_AFTER_US), at)
        self._window.aim(motion.box)
        self._appearance.news += news
        self._steps += 1
