"""The tracker that the node, the command line and evaluation all use."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sftrack_ros.core.settings import check_box, check_setting
from sftrack_ros.core.track import DEFAULT_MODE, Box, Mode, State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, Events, make_events, plain
from sftrack_ros.events.limits import check_size
from sftrack_ros.features.crop import stride_of
from sftrack_ros.features.history import CHUNK, NEVER_US, History, last_run
from sftrack_ros.tracking.loading import load_follower
from sftrack_ros.tracking.rehearsal import rehearse
from sftrack_ros.tracking.selection import Selector

TICK_US = 1000  # the pace of looking for a target
MOST_LIVE_EVENTS = 200_000  # of one packet; a larger one is thinned
CATCH_UP_PARTS = 25


class Tracker:
    """Follows one object in an event stream. Feed it with `update`, or live with `answer` and `refine`."""

    def __init__(
        self,
        width: int,
        height: int,
        mode: Mode = DEFAULT_MODE,
        *,
        model: str | Path | None = None,
        device: str = "auto",
        auto_select: bool = True,
        frames: NDArray | None = None,
    ) -> None:
        self.auto_select = auto_select
        self.shed_events = 0
        self._id, self._following = 0, False
        self._history = History(1, 1)
        self._follower = load_follower(model, device, self._history, check_setting("mode", mode), frames)
        rehearse(self)
        self._id = 0
        self.restart(width, height, keep_target=False)

    @property
    def width(self) -> int:
        return self._history.width

    @property
    def height(self) -> int:
        return self._history.height

    @property
    def mode(self) -> Mode:
        return self._follower.mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self._follower.mode = check_setting("mode", mode)

    @property
    def track(self) -> Track:
        return self._track_at(self._history.newest_us if self._history.count else 0)

    @property
    def next_id(self) -> int:
        return self._id + 1

    @property
    def has_work(self) -> bool:
        """Whether the last step has left `refine` a correction to make."""
        return self._following and self._follower.has_work

    def set_target(self, box: Box, t: int | None = None) -> int:
        """Follow what is in `box` (x, y, w, h) now, or was at the stream's time `t` in µs. Returns the new id."""
        box, end = check_box(box, sensor=(self.width, self.height)), self._history.count
        if t is None or t >= self._history.newest_us:
            self._start(box, end, self._history.newest_us)
            return self._id
        times = self._history.before(end)[1]
        if len(times) < end and t < times[0]:
            held_ms = (times[-1] - times[0]) / 1e3
            raise InputError(f"the box is older than the {held_ms:.0f} ms of events that are held; give a newer one")
        at = end - len(times) + int(times.searchsorted(t, "right"))
        self._start(box, at, t)
        part = max(-(-(end - at) // CATCH_UP_PARTS), 1)
        for start in range(at, end, part):
            self._follower.catch_up(start, min(start + part, end))
        return self._id

    def clear_target(self) -> None:
        """Stay idle until a target is set, or `auto_select` is."""
        self._following = self.auto_select = False

    def restart(self, width: int, height: int, keep_target: bool) -> None:
        """The stream has begun again, or changed its size. A kept target is lost, and is searched for."""
        self._history.reset(*check_size(width, height))
        self._selector = Selector(self._history)
        self._tick_us, self._told = NEVER_US + 1, State.IDLE
        self._following &= keep_target
        if self._following:
            self._follower.restart()

    def update(self, events: Events) -> list[Track]:
        """Every step that these events complete. The steps do not depend on how the stream is cut."""
        events, tracks = _as_events(events), list[Track]()
        while len(events):
            at, taken = self._history.count, self._history.add(events[:CHUNK])
            while at < self._history.count:
                at = self._advance(at, tracks)
            if taken < min(len(events), CHUNK):
                self.restart(self.width, self.height, keep_target=True)
            events = events[taken:]
        return tracks

    def answer(self, events: Events) -> Track:
        """The newest track, for bounded work however many events come. Call `refine` once it is sent."""
        events, at = _as_events(events), self._history.count
        if len(events) > MOST_LIVE_EVENTS:
            kept = plain(events)[:: -stride_of(len(events), MOST_LIVE_EVENTS)][::-1]
            self.shed_events += len(events) - len(kept)
            events = kept.copy().view(EVENT)
        if (taken := self._history.add(events)) < len(events):
            self.restart(self.width, self.height, keep_target=True)
            at = 0
            self._history.add(last_run(events[taken:]))
        if self._following and self._history.count > at:
            self._follower.catch_up(at, self._history.count)
        return self.track

    def refine(self, hurried: bool = False) -> None:
        """The work that an answer need not wait for: corrections, unless `hurried`, and looking for a target."""
        if self._following and not hurried:
            self._follower.refine()
        if self._history.newest_us >= self._tick_us:
            self._tick(self._history.count, self._history.newest_us)

    def _advance(self, at: int, tracks: list[Track]) -> int:
        """Go on from event number `at` to the next step or tick, and return the next event's number."""
        times = self._history.before(self._history.count, at)[1]
        ticks = times[-1] >= self._tick_us
        end = at + (int(times.searchsorted(self._tick_us)) + 1 if ticks else len(times))
        reached, stepped = self._follower.advance(at, end) if self._following else (end, False)
        now_us = int(times[reached - at - 1])
        if stepped:
            self._tell(now_us, tracks)
            self._follower.refine()
        if ticks and reached == end:
            self._tick(reached, now_us)
            if self._following and self._track_at(now_us).state != self._told:
                self._tell(now_us, tracks)
        return reached

    def _tell(self, now_us: int, tracks: list[Track]) -> None:
        tracks.append(self._track_at(now_us))
        self._told = tracks[-1].state

    def _track_at(self, now_us: int) -> Track:
        if self._following:
            return self._follower.track(now_us, self._id)
        return Track(now_us, 0, (0.0, 0.0, 0.0, 0.0), (0.0, 0.0), 0.0, State.IDLE)

    def _tick(self, at: int, now_us: int) -> None:
        self._tick_us = (now_us // TICK_US + 1) * TICK_US
        if self._following:
            self._follower.search(at, now_us)
        elif self.auto_select and (box := self._selector.look(at, now_us)):
            self._start(box, at, now_us)

    def _start(self, box: Box, at: int, now_us: int) -> None:
        self._follower.start(box, at, now_us)
        self._id, self._following, self._told = self._id + 1, True, State.IDLE


def _as_events(events: Events) -> Events:
    if events.dtype == EVENT:
        return np.ascontiguousarray(events)
    if not {"t", "x", "y", "p"} <= set(events.dtype.names or ()):
        raise InputError("events are an array with the fields t (µs), x, y and p")
    return make_events(events["t"], events["x"], events["y"], events["p"] > 0)
