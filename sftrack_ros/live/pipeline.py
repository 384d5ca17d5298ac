"""From raw messages to stamped answers, shedding what would make them late."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from sftrack_ros.core.track import Box, State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events, join_events
from sftrack_ros.events.limits import Size
from sftrack_ros.events.messages import Message
from sftrack_ros.events.stream import MessageStream
from sftrack_ros.live.clock import StampClock
from sftrack_ros.live.pacing import Pacer
from sftrack_ros.live.target import Target
from sftrack_ros.tracking.tracker import Tracker

logger = logging.getLogger(__name__)

MAX_BACKLOG_BYTES = 1 << 20  # a few ms of decoding; older packets are skipped unread
MAX_FLOOD_BYTES = 3 << 17  # likewise while the node is not catching up: about what the tracker takes unthinned
MAX_WAIT_NS = 8_000_000  # a packet that has waited longer shares the answer of a newer one
MAX_TURNS_BEHIND = 3  # after that many backlogs in a row the node is not catching up, and answers only the newest
RESTING_AFTER_S = 0.1  # of packets without events


class Answer(NamedTuple):
    track: Track
    stamp_ns: int
    frame_id: str
    size: Size  # of the sensor


class Pipeline:
    def __init__(
        self,
        tracker: Tracker,
        settings: Mapping[str, Any],
        publish: Callable[[Answer], None],
        show: Callable[[Events], None],
    ) -> None:
        self.tracker, self._publish, self._show = tracker, publish, show
        self.stream = MessageStream()
        self.target = Target(tracker, settings)
        self.sim_time_ns: int | None = None
        self.newest: Answer | None = None
        self.silent = True
        self.heard_at = self._events_at = time.monotonic()
        self.events = self.packets = self.shed_packets = self.bad_packets = self.restarts = 0
        self.latency_ms = 0.0
        self.latencies_ms: deque[float] = deque(maxlen=10_000)
        self._clock, self._pacer = StampClock(), Pacer(tracker)
        self._unanswered: list[Events] = []
        self._frame_id, self._size = "", (0, 0)
        self._received_ns = self._turns_behind = 0

    def process(self, arrivals: Iterable[tuple[bytes, int]], parse: Callable[[bytes], Message]) -> None:
        """Answer the queued messages, each given with the wall time in ns at which it came."""
        packets_before = self.packets
        backlog = self._keep_newest(arrivals, parse, MAX_FLOOD_BYTES if self._flooded else MAX_BACKLOG_BYTES)
        if not backlog:
            return
        _, oldest_ns = backlog[0]
        self._turns_behind = self._turns_behind + 1 if self.packets - packets_before > 1 else 0
        max_wait_ns = -math.inf if self._flooded else MAX_WAIT_NS
        while backlog:
            message, received_ns = backlog.popleft()
            self._read(message, received_ns)
            if self._unanswered and not (backlog and time.time_ns() - received_ns > max_wait_ns):
                self._answer()
        if not self.silent:
            self._pacer.refine(oldest_ns, is_behind=self._turns_behind > 0)

    def report_silence(self) -> None:
        self.silent = True
        if self.newest:
            self._send(self.newest.track._replace(state=State.STALE, velocity=(0.0, 0.0), score=0.0))

    def set_target(self, box: Box, stamp_ns: int) -> int:
        """Follow the box that held at that ROS time, or now for a stamp of zero. Returns the new id."""
        return self.target.choose(box, self._clock.sensor_time(stamp_ns) if stamp_ns else None)

    @property
    def _flooded(self) -> bool:
        return self._turns_behind > MAX_TURNS_BEHIND

    def _keep_newest(
        self, arrivals: Iterable[tuple[bytes, int]], parse: Callable[[bytes], Message], most_bytes: int
    ) -> deque[tuple[Message, int]]:
        backlog: deque[tuple[Message, int]] = deque()
        size = 0
        for data, received_ns in arrivals:
            self.packets += 1
            try:
                message = parse(data)
            except InputError as error:
                self._refuse(error)
                continue
            backlog.append((message, received_ns))
            size += len(message.payload)
            while size > most_bytes and len(backlog) > 1:
                oldest, _ = backlog.popleft()
                size -= len(oldest.payload)
                with suppress(InputError):
                    self.stream.skip(oldest)
                self.shed_packets += 1
        return backlog

    def _read(self, message: Message, received_ns: int) -> None:
        try:
            batch = self.stream.push(message)
        except InputError as error:
            self._refuse(error)
            return
        if batch is None:
            return
        if batch.restarted or not any(self._size):
            self._begin(self.stream.width, self.stream.height)
        events = batch.events
        self._unanswered.append(events)
        self._frame_id, self._received_ns = message.frame_id, received_ns
        self.silent, self.heard_at = False, time.monotonic()
        if len(events):
            self._events_at = self.heard_at
            self.events += len(events)
            times = events["t"]
            driver_ns = None if message.seq is None else message.stamp_ns
            self._clock.observe(times.item(0), times.item(-1), driver_ns, received_ns, self.sim_time_ns)
        else:
            self._clock.observe_empty(received_ns if self.sim_time_ns is None else self.sim_time_ns)

    def _begin(self, width: int, height: int) -> None:
        if any(self._size):
            self.restarts += 1
            logger.info("the stream has restarted, at %dx%d", width, height)
        else:
            logger.info("receiving events from a %dx%d sensor", width, height)
        self._size = width, height
        self.shed_packets += len(self._unanswered)
        self._unanswered.clear()
        self._clock.restart()
        self.target.begin(width, height)

    def _answer(self) -> None:
        parts, self._unanswered = self._unanswered, []
        events = join_events(parts)
        track = self.tracker.answer(events)
        if track.state == State.TRACKING and self.heard_at - self._events_at > RESTING_AFTER_S:
            track = track._replace(state=State.STILL, velocity=(0.0, 0.0))
        self._send(track)
        self.latency_ms = (time.time_ns() - self._received_ns) / 1e6
        self.latencies_ms.append(self.latency_ms)
        self.shed_packets += len(parts) - 1
        self._show(events)

    def _send(self, track: Track) -> None:
        self.newest = Answer(track, self._clock.stamp(track.t), self._frame_id, self._size)
        self._publish(self.newest)

    def _refuse(self, error: InputError) -> None:
        self.bad_packets += 1
        logger.warning("dropped a packet: %s", error)
