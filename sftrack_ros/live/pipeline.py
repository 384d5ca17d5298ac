"""From raw messages to stamped answers, shedding what would make them late."""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple, Protocol

from sftrack_ros.core.track import State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events, join_events
from sftrack_ros.events.limits import Size
from sftrack_ros.events.messages import Message
from sftrack_ros.events.stream import MessageStream
from sftrack_ros.live.arrivals import Arrival, Arrivals
from sftrack_ros.live.choices import Choices
from sftrack_ros.live.clock import StampClock
from sftrack_ros.live.focus import Focus
from sftrack_ros.live.log import TargetLog
from sftrack_ros.tracking.tracker import Tracker

logger = logging.getLogger(__name__)

MAX_BACKLOG_BYTES = 1 << 20  # a few ms of decoding; older packets are skipped unread
MAX_WAIT_NS = 8_000_000  # a packet that has waited longer shares the answer of a newer one
MAX_TURNS_BEHIND = 3  # after that many backlogs in a row the node is not catching up, and answers only the newest
RESTING_AFTER_S = 0.1  # of packets without events


class Answer(NamedTuple):
    track: Track  # the main target's, or an idle one
    tracks: list[Track]
    stamp_ns: int
    frame_id: str
    size: Size  # of the sensor


class Outlet(Protocol):
    def publish_track(self, track: Track, stamp_ns: int, frame_id: str) -> None: ...

    def publish_rest(self, answer: Answer) -> None: ...


class Pipeline:
    def __init__(self, tracker: Tracker, choices: Choices, outlet: Outlet, show: Callable[[Events], None]) -> None:
        self.tracker, self.choices, self._outlet, self._show = tracker, choices, outlet, show
        self.arrivals, self._stream = Arrivals(), MessageStream()
        self.sim_time_ns: int | None = None
        self.newest: Answer | None = None
        self.silent = True
        self.heard_at = self._events_at = time.monotonic()
        self._counts = Counter(packets=0, events=0, shed_packets=0, bad_packets=0, restarts=0)
        self._counts["shed_events"] = -tracker.shed_events  # of earlier activations
        self.latency_ms = 0.0
        self.latencies_ms: deque[float] = deque(maxlen=10_000)
        self._clock, self._log = StampClock(), TargetLog(tracker.max_targets)
        self._focus = Focus()
        self._unanswered: list[Events] = []
        self._frame_id, self._size = "", (0, 0)
        self._received_ns = self._newest_us = self._turns_behind = 0
        self._begun = False

    @property
    def is_overloaded(self) -> bool:
        return self._turns_behind > MAX_TURNS_BEHIND

    def process(self, arrivals: Iterable[Arrival], parse: Callable[[bytes], Message]) -> bool:
        """Answer the queued messages. Returns whether the tracker has anything new to refine."""
        packets_before = self._counts["packets"]
        backlog = self._keep_newest(arrivals, parse)
        if not backlog:
            return False
        self._turns_behind = self._turns_behind + 1 if self._counts["packets"] - packets_before > 1 else 0
        max_wait_ns = -math.inf if self.is_overloaded else MAX_WAIT_NS
        while backlog:
            message, received_ns = backlog.popleft()
            self._read(message, received_ns)
            if not (backlog and time.time_ns() - received_ns > max_wait_ns):
                self.answer()
        return not self.silent

    def answer(self) -> bool:
        """What has been read and not yet answered. Returns False if that must wait for the network under way."""
        if not self._unanswered:
            return True
        if not self.tracker.can_answer(self._newest_us):
            return False
        parts, self._unanswered = self._unanswered, []
        events = join_events(parts)
        track = self.tracker.answer(events)
        is_resting = self.heard_at - self._events_at > RESTING_AFTER_S
        stamp_ns = self._send_first(track := _resting(track) if is_resting else track)
        self.latency_ms = (time.time_ns() - self._received_ns) / 1e6
        tracks = self.tracker.tracks
        self._send_rest(track, tracks := [_resting(each) for each in tracks] if is_resting else tracks, stamp_ns)
        self.latencies_ms.append(self.latency_ms)
        self._counts["shed_packets"] += len(parts) - 1
        self._show(events)
        self._log.update(tracks, self.heard_at)
        return True

    def report_silence(self) -> None:
        self.silent = True
        if self.newest:
            stamp_ns = self._send_first(track := _stale(self.newest.track))
            self._send_rest(track, [_stale(each) for each in self.newest.tracks], stamp_ns)

    def sensor_time(self, stamp_ns: int) -> int | None:
        """Of a box that held at that ROS time; None for now, as for a stamp of zero."""
        return self._clock.sensor_time(stamp_ns) if stamp_ns else None

    def totals(self) -> Counter[str]:
        """The counts since activation."""
        totals = self._counts.copy()
        totals.update(self._stream_faults(), shed_events=self.tracker.shed_events + self._focus.shed_events)
        totals["ignored_packets"] = self.arrivals.ignored_packets
        return totals

    def _stream_faults(self) -> dict[str, int]:
        return {name: getattr(self._stream, name) for name in ("lost_packets", "dropped_packets", "unknown_words")}

    def _keep_newest(
        self, arrivals: Iterable[Arrival], parse: Callable[[bytes], Message]
    ) -> deque[tuple[Message, int]]:
        backlog: deque[tuple[Message, int]] = deque()
        size = 0
        for data, received_ns, is_new_publisher in arrivals:
            self._counts["packets"] += 1
            if is_new_publisher:  # perhaps another camera, so nothing of the old stream holds
                logger.info("the publisher has fallen silent, so another is followed")
                self._counts.update(self._stream_faults(), shed_packets=len(backlog))
                self._stream, self._begun, size = MessageStream(), False, 0
                backlog.clear()
            try:
                message = parse(data)
            except InputError as error:
                self._refuse(error)
                continue
            backlog.append((message, received_ns))
            size += len(message.payload)
            while size > MAX_BACKLOG_BYTES and len(backlog) > 1:
                oldest, _ = backlog.popleft()
                size -= len(oldest.payload)
                with suppress(InputError):
                    self._stream.skip(oldest)
                self._counts["shed_packets"] += 1
        return backlog

    def _read(self, message: Message, received_ns: int) -> None:
        if self._focus.is_flood(message) and not self.tracker.is_picking:  # thinned rows can look like objects
            message = self._focus.thin(message, self.tracker.tracks)
        try:
            batch = self._stream.push(message)
        except InputError as error:
            self._refuse(error)
            return
        if batch is None:
            return
        if batch.restarted or not self._begun:
            self._begin(self._stream.width, self._stream.height)
        events = batch.events
        self._unanswered.append(events)
        self._frame_id, self._received_ns = message.frame_id, received_ns
        self.silent, self.heard_at = False, time.monotonic()
        if len(events):
            self._events_at = self.heard_at
            self._counts["events"] += len(events)
            first_us, last_us = events["t"].item(0), events["t"].item(-1)
            self._focus.packet_us, self._newest_us = last_us - first_us, last_us
            driver_ns = None if message.seq is None else message.stamp_ns
            self._clock.observe(first_us, last_us, driver_ns, received_ns, self.sim_time_ns)
        else:
            self._clock.observe_empty(received_ns if self.sim_time_ns is None else self.sim_time_ns)

    def _begin(self, width: int, height: int) -> None:
        if any(self._size):
            self._counts["restarts"] += 1
            logger.info("the stream has restarted, at %dx%d", width, height)
        else:
            logger.info("receiving events from a %dx%d sensor", width, height)
        self._size, self._begun = (width, height), True
        self._counts["shed_packets"] += len(self._unanswered)
        self._unanswered.clear()
        self._clock.restart()
        self.choices.begin(width, height)

    def _send_first(self, track: Track) -> int:
        stamp_ns = self._clock.stamp(track.t)
        self._outlet.publish_track(track, stamp_ns, self._frame_id)
        return stamp_ns

    def _send_rest(self, track: Track, tracks: list[Track], stamp_ns: int) -> None:
        self.newest = Answer(track, tracks, stamp_ns, self._frame_id, self._size)
        self._outlet.publish_rest(self.newest)

    def _refuse(self, error: InputError) -> None:
        self._counts["bad_packets"] += 1
        logger.warning("dropped a packet: %s", error)


def _stale(track: Track) -> Track:
    return track._replace(state=State.STALE, velocity=(0.0, 0.0), growth=0.0, score=0.0)


def _resting(track: Track) -> Track:
    if track.state != State.TRACKING:
        return track
    return track._replace(state=State.STILL, velocity=(0.0, 0.0), growth=0.0)
