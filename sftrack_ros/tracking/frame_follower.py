"""Following one target with the base model, a frame at a time, as the paper does."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.track import Box, Mode, State, Track
from sftrack_ros.features.crop import Samples
from sftrack_ros.features.frames import FEWEST_POINTS, SEARCH, TEMPLATE, WIDE_SEARCH, Scale, Square, picture, points
from sftrack_ros.features.history import History
from sftrack_ros.tracking.motion import centred

if TYPE_CHECKING:
    from sftrack_ros.model.frame_engine import FrameEngine, FrameNetwork

WEAK, STRONG = 0.3, 0.5  # peak scores
LOST_AFTER = 5  # weak frames
SMALLEST_SIDE = 10
REVIEW_EVERY = 5  # frames, in hybrid mode
NEVER = 2**62


class FrameFollower:
    """A frame holds the events from its start up to its end, and its box holds from that end."""

    def __init__(self, engine: "FrameEngine", history: History, mode: Mode, frames: NDArray | None) -> None:
        self.mode = mode
        self._engine, self._history, self._frames = engine, history, frames
        self._frame_us = engine.config.frame_us
        self._box = self._shown = np.zeros(4)  # by their centres; graph accumulation changes only the one shown
        self._unreviewed: Samples | None = None
        self._misses = self._steps = self._searched_us = 0
        self._frame_start_us = self._frame_end_us = self._growth_us = NEVER

    def start(self, box: Box, at: int, now_us: int) -> None:
        begun = np.empty((0, 2)) if self._frames is None else self._frames[self._frames[:, 0] < now_us]
        start_us, end_us = begun[-1].tolist() if len(begun) else (now_us - self._frame_us, now_us)
        self._place(centred(box), max(now_us, end_us), misses=0)
        self._has_template = False
        self._learn(self._events(at, start_us, NEVER))

    def restart(self) -> None:
        self._place(self._box, self._history.newest_us, misses=LOST_AFTER * self._has_template)

    @property
    def has_work(self) -> bool:
        due = self._misses > 0 or self._steps % REVIEW_EVERY == 0
        return self._unreviewed is not None and self.mode == "hybrid" and due

    def track(self, now_us: int, identity: int) -> Track:
        x, y, width, height = self._shown.tolist()
        state = State.LOST if self._lost else State.TRACKING if self._moving else State.STILL
        vx, vy = self._velocity.tolist() if state == State.TRACKING else (0.0, 0.0)
        box = x - width / 2, y - height / 2, width, height
        return Track(min(now_us, self._stamp_us), identity, box, (vx, vy), self._score, state)

    def advance(self, start: int, end: int) -> tuple[int, bool]:
        """The first event past a box's time shows that the box is due, and has no part in it."""
        times, due_us = self._history.before(end, start)[1], min(self._frame_end_us, self._growth_us)
        closing, self._stamp_us = int(times.searchsorted(due_us)), NEVER
        if closing == len(times):
            return end, False
        if start + closing == 0:  # the target was set before the stream began
            self._schedule(int(times[0]))
            return 1, False
        at, self._stamp_us = start + closing, due_us
        if due_us == self._frame_end_us:
            self._step(self._events(at, self._frame_start_us, due_us), self._frame_start_us, due_us)
            self._schedule(int(times[closing]))
        else:
            self._grow(at, int(times[closing]))
        return at + 1, True

    def catch_up(self, start: int, end: int) -> None:
        """A frame that ends at the newest event. Those that a slow machine has missed are skipped."""
        now_us, self._stamp_us = int(self._history.before(end, start)[1][-1]), NEVER
        if now_us >= self._frame_end_us:
            self._step(self._events(end, now_us - self._frame_us, NEVER), now_us - self._frame_us, now_us)
            self._schedule(now_us)
        elif now_us >= self._growth_us:
            self._grow(end, now_us)

    def refine(self) -> None:
        """In hybrid mode the slow tracker sees some frames again, and all on which the fast one is weak."""
        frame, self._unreviewed = self._unreviewed if self.has_work else None, None
        if frame is not None:
            seen = self._look(self._engine.slow, frame, self._box, WIDE_SEARCH if self._lost else SEARCH)
            if seen and seen[0] >= WEAK:
                self._score, self._box = seen
                self._shown, self._misses = self._box, 0

    def search(self, at: int, now_us: int) -> None:
        """Once a frame, look where its newest event fell. The paper does not, so a benchmark's frames go without."""
        if not self._lost or self._frames is not None or now_us < self._searched_us + self._frame_us:
            return
        self._searched_us, frame = now_us, self._events(at, now_us - self._frame_us, NEVER)
        if len(frame):
            place = np.array([frame[-1]["x"], frame[-1]["y"], *self._box[2:]])
            seen = self._look(self._engine.slow, frame, place, SEARCH)
            if seen and seen[0] > STRONG:
                self._place(seen[1], now_us, misses=0)
                self._score, self._moving = seen[0], True

    @property
    def _lost(self) -> bool:
        return self._misses >= LOST_AFTER

    @property
    def _sensor(self) -> tuple[int, int]:
        return self._history.width, self._history.height

    def _place(self, box: NDArray, now_us: int, misses: int) -> None:
        self._box = self._shown = box
        self._velocity, self._score, self._misses, self._moving = np.zeros(2), float(not misses), misses, False
        self._steps, self._stepped_us, self._searched_us = 0, now_us, now_us
        self._stamp_us = self._growth_us = NEVER
        self._unreviewed = None
        self._frame_end_us = now_us
        self._schedule(now_us)

    def _schedule(self, now_us: int) -> None:
        """Turn to the first frame that ends after `now_us`."""
        if self._frames is None:
            self._frame_start_us = now_us - (now_us - self._frame_end_us) % self._frame_us
            self._frame_end_us = self._frame_start_us + self._frame_us
        else:
            later = self._frames[self._frames[:, 1] > now_us]
            self._frame_start_us, self._frame_end_us = later[0].tolist() if len(later) else (NEVER, NEVER)
        self._schedule_growth(now_us)

    def _schedule_growth(self, now_us: int) -> None:
        count = self._engine.config.boxes_per_frame
        period_us = max(-((self._stepped_us - self._frame_end_us) // count), 1)
        grows = count > 1 and self.mode != "slow" and self._moving and self._steps
        self._growth_us = now_us + period_us - (now_us - self._stepped_us) % period_us if grows else NEVER

    def _events(self, at: int, start_us: int, end_us: int) -> Samples:
        samples, times = self._history.before(at)
        return samples[times.searchsorted(start_us) : times.searchsorted(end_us)]

    def _inputs(self, frame: Samples, square: Square, scale: Scale) -> tuple[NDArray, NDArray, tuple[int, int]] | None:
        """None if the crop is blank: there is nothing to learn from it, nor to find in it."""
        rows = points(frame, square, self._engine.config.fast.points)
        return (picture(frame, self._sensor, square, scale), rows, self._sensor) if rows[FEWEST_POINTS - 1, 2] else None

    def _learn(self, frame: Samples) -> None:
        if inputs := self._inputs(frame, Square.around(self._box, TEMPLATE), TEMPLATE):
            self._engine.fast.remember(*inputs)
            self._engine.slow.remember(*inputs)
            self._has_template = self._moving = True

    def _look(
        self, network: "FrameNetwork", frame: Samples, box: NDArray, scale: Scale
    ) -> tuple[float, NDArray] | None:
        square = Square.around(box, scale)
        inputs = self._inputs(frame, square, scale)
        return self._read(network.locate(*inputs), square) if inputs else None

    def _read(self, answer: NDArray, square: Square) -> tuple[float, NDArray] | None:
        if not np.isfinite(answer).all():
            return None
        box, sensor = square.to_pixels(answer[1:]), np.array(self._sensor)
        corner = np.minimum(np.maximum(box[:2] - box[2:] / 2, 0), sensor - SMALLEST_SIDE)
        size = np.maximum(np.minimum(box[:2] + box[2:] / 2, sensor) - corner, SMALLEST_SIDE)
        return float(answer[0]), np.concatenate([corner + size / 2, size])

    def _step(self, frame: Samples, start_us: int, end_us: int) -> None:
        elapsed_us, self._stepped_us = end_us - self._stepped_us, end_us
        if not self._has_template:
            self._learn(frame)
            return
        slow = self.mode == "slow"
        scale = WIDE_SEARCH if slow and self._lost else SEARCH
        self._graph_start_us, self._graph_square = start_us, Square.around(self._box, scale)
        seen = self._look(self._engine.slow if slow else self._engine.fast, frame, self._box, scale)
        self._moving = seen is not None
        if seen:
            self._score, box = seen
            self._velocity = (box[:2] - self._box[:2]) * 1e6 / max(elapsed_us, 1)
            self._box = self._shown = box
            self._steps, self._unreviewed = self._steps + 1, frame
            weak, strong = self._score < WEAK, self._score > STRONG
            self._misses = self._misses + 1 if weak else max(self._misses - 1, 0) if strong else 0

    def _grow(self, at: int, now_us: int) -> None:
        """A box from the last transformer pass, and that frame's graph with the events since."""
        events = self._events(at, self._graph_start_us, NEVER)
        rows = points(events, self._graph_square, self._engine.config.fast.points)
        if seen := self._read(self._engine.fast.relocate(rows, self._sensor), self._graph_square):
            self._score, self._shown = seen
        self._schedule_growth(now_us)
