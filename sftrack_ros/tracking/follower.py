"""Following one target with the compact model: when to step, how far to believe a step, and when to search."""

import math

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.tracking.appearance import Appearance
from sftrack_ros.tracking.engine import Engine, Estimate, estimate
from sftrack_ros.tracking.history import History
from sftrack_ros.tracking.motion import Motion, centred
from sftrack_ros.tracking.search import Search
from sftrack_ros.tracking.track import Box, Mode, State, Track
from sftrack_ros.tracking.window import Window

# Amounts of events are counted on the target, per pixel of its box.
FEW, MANY = 0.01, 0.3  # a step needs few and STEP_US, or many
STEP_US = 1000
TEMPLATE_EVIDENCE = 0.03
STILL_AFTER_US = 100_000
REACH = 0.6  # boxes

BELIEF_MEMORY = 0.15
LOST_BELOW, FOUND_ABOVE = -1.0, 2.0  # logits
FOUND_ELSEWHERE_ABOVE = 3.0

REVIEW_AFTER, REVIEW_US = 0.1, 4000  # the slow tracker's pace in hybrid mode
REVIEW_GAIN = 0.5
LEARN_AFTER, LEARN_ABOVE = 0.5, 2.0
CALIBRATE = 0.0
DOUBT = 0.0

LIVE_STEPS = 4  # at most, for one packet
LIVE_STRIDE = 0.4  # boxes that a target may move in one live step


class Follower:
    def __init__(self, engine: Engine, history: History, mode: Mode) -> None:
        self.mode = mode
        self._engine, self._history = engine, history
        self._window = Window()

    def start(self, box: Box, at: int, now_us: int) -> None:
        """Follow what is in `box` when event number `at` is next."""
        self._appearance: Appearance | None = None
        self._place(centred(box), at, now_us, FOUND_ELSEWHERE_ABOVE)
        self._learn_first_look()
        self._age, self._slack, self._usual_error = 0.0, np.zeros(4), None

    def restart(self, history: History, keep_target: bool) -> None:
        """Go on in another stream, where a kept target may be anywhere."""
        self._history = history
        if keep_target:
            self._place(self._motion.box, 0, history.newest_us, -FOUND_ELSEWHERE_ABOVE)
            self._lost = self._appearance is not None

    def track(self, now_us: int, identity: int) -> Track:
        box, score = self._motion.corner_box, _probability(self._belief)
        if self._lost:
            return Track(now_us, identity, box, (0.0, 0.0), min(score, 0.5), State.LOST)
        if self._appearance is None or now_us - self._motion.time_us > STILL_AFTER_US:
            return Track(now_us, identity, box, (0.0, 0.0), score, State.STILL)
        return Track(now_us, identity, box, self._motion.velocity, score, State.TRACKING)

    def advance(self, start: int, end: int) -> tuple[int, bool]:
        """Take events up to the next step, and make it. Returns the next event's number, and whether it stepped."""
        samples, times = self._history.before(end, start)
        few = self._few()
        many = max(MANY * self._motion.area, few)
        taken = self._window.feed(samples, times, few, self._asked_us + STEP_US, many)
        if taken:
            self._step(int(times[taken - 1]))
        return (start + taken, True) if taken else (end, False)

    def catch_up(self, start: int, end: int) -> None:
        """Take all these events in as few steps as the target's speed allows."""
        samples, times = self._history.before(end, start)
        _, _, width, height = self._motion.corner_box
        vx, vy = self._motion.velocity
        travel = max(abs(vx) / width, abs(vy) / height) * int(times[-1] - times[0]) / 1e6
        steps = LIVE_STEPS if self._steps < LIVE_STEPS else min(int(travel / LIVE_STRIDE) + 1, LIVE_STEPS)
        size = -(-len(samples) // steps)
        for first in range(0, len(samples), size):
            part = times[first : first + size]
            now_us = int(part[-1])
            self._window.feed(samples[first : first + size], part, math.inf, 0, math.inf)
            if self._window.fresh >= self._few():
                self._step(now_us)

    def refine(self) -> None:
        """The work that a step leaves for later: the slow tracker's review, and learning the target's look."""
        if self._unrefined is None:
            return
        fast, self._unrefined = self._unrefined, None
        now_us = self._motion.time_us
        waited = now_us - self._reviewed_us >= REVIEW_US or self._unreviewed > 10 * REVIEW_AFTER
        if self.mode == "hybrid" and self._unreviewed >= REVIEW_AFTER and waited:
            slow = estimate(self._engine.slow.cells(), REACH)
            self._bias += REVIEW_GAIN * (np.clip(slow.change - fast.change, -0.3, 0.3) - self._bias)
            self._logit_bias += REVIEW_GAIN * (slow.logit - fast.logit - self._logit_bias)
            self._unreviewed, self._reviewed_us = 0.0, now_us
        elif self._unlearned >= LEARN_AFTER and self._belief > LEARN_ABOVE and self._appearance is not None:
            self._appearance.learn(self._window.samples, self._motion.box)
            self._unlearned = 0.0

    def search(self, at: int, now_us: int) -> None:
        """If the target is lost, look for it in one more place."""
        if not self._lost or self._appearance is None or at - self._searched < 8:
            return
        self._searched, self._unrefined = at, None
        found = self._search.look(self._history.before(at)[0], self._motion.box[2:])
        if found and found[1] > FOUND_ELSEWHERE_ABOVE:
            self._place(found[0], at, now_us, found[1])

    def _place(self, box: NDArray, at: int, now_us: int, belief: float) -> None:
        self._motion = Motion(box, now_us, self._history.width, self._history.height)
        self._search, self._searched = Search(self._engine), at
        self._belief, self._lost, self._steps, self._asked_us = belief, False, 0, now_us
        self._bias, self._logit_bias = np.zeros(4), 0.0
        self._unrefined: Estimate | None = None
        self._unreviewed, self._reviewed_us, self._unlearned = 0.0, now_us, 0.0
        self._window.clear(self._history.width, self._history.height)
        self._window.aim(box)
        self._window.feed(*self._history.before(at), math.inf, 0, math.inf)
        self._window.use()

    def _few(self) -> float:
        return max(FEW * self._motion.area, 4.0)

    def _learn_first_look(self) -> None:
        """A target that has not moved yet has shown nothing to learn."""
        if self._window.evidence >= TEMPLATE_EVIDENCE * self._motion.area:
            self._appearance = Appearance(self._engine, self._window.samples, self._motion.box)

    def _step(self, now_us: int) -> None:
        motion, news = self._motion, self._window.fresh / self._motion.area
        self._window.use()
        self._asked_us = now_us
        if self._appearance is None:
            motion.time_us = now_us
            self._learn_first_look()
            return
        around = motion.box.copy() if self._lost else motion.expected(now_us, news)
        self._engine.inputs.fill(self._window.samples, around)
        seen = estimate((self._engine.slow if self.mode == "slow" else self._engine.fast).cells(), REACH)
        logit, change = seen.logit, seen.change
        if self.mode == "hybrid":
            logit, change = logit + self._logit_bias, change + self._bias
        self._belief += (min(max(logit, -5), 5) - self._belief) * (1 - math.exp(-news / BELIEF_MEMORY))
        if self._age < CALIBRATE:
            self._age += news
            self._slack[2:] += news / self._age * (change[2:] - self._slack[2:])
        change = change - self._slack
        error = seen.error
        if DOUBT:
            e = float(error.sum())
            self._usual_error = self._usual_error or e
            error = error * max(e / self._usual_error, 1) ** DOUBT
            self._usual_error += (e - self._usual_error) * (1 - math.exp(-news / (20 if e > self._usual_error else 3)))
        motion.correct(around, change, error, _probability(logit + 1), now_us, news)
        in_view = motion.share_in_view > 0.3
        self._lost = not in_view or self._belief < (FOUND_ABOVE if self._lost else LOST_BELOW)
        self._window.aim(motion.box)
        self._steps, self._unrefined = self._steps + 1, seen
        self._unreviewed, self._unlearned = self._unreviewed + news, self._unlearned + news


def _probability(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
