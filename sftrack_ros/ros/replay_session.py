"""One real-time run: the node as a process of its own, with a camera before it and a planner behind it."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sftrack.msg import Targets
from sftrack.msg import Track as TrackMessage
from sftrack.srv import SetTarget

from sftrack_ros.core.track import Box, State, Track, endings
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.guidance import given_track
from sftrack_ros.events.codecs.evt3_words import WRAP_US
from sftrack_ros.live.player_packets import Packet, cut_packets, read_ahead
from sftrack_ros.recordings.recording import Recording
from sftrack_ros.ros.node_process import tracker_process
from sftrack_ros.ros.player import Player, player_node

PERIOD_US = 1000
LEAD_IN_US = 1_000_000  # events before the first box tell the tracker what the target looks like
START_TIMEOUT_S = 300  # the very first start compiles
ANSWER_TIMEOUT_S = 2


class Answer(NamedTuple):
    t_us: int  # when it arrived, since the recording's first event
    tracks: list[Track]  # with that time
    latency_ms: float | None  # None if it holds no new events


def replay(
    recording: Recording,
    box: Box | None,
    start_us: int,
    parameters: Mapping[str, Any],
    advance: Callable[[float], object],
) -> list[Answer]:
    """Every answer from `start_us` on. The node picks targets for the places that the box leaves."""
    # A namespace of its own keeps the replay's boxes from a real planner, and its target from a real tracker.
    namespace = os.environ.get("SFTRACK_REPLAY_NAMESPACE", f"/replay_{os.getpid()}")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    lead_in_us = min(start_us, LEAD_IN_US) // PERIOD_US * PERIOD_US if box else 0
    with (
        tracker_process(namespace, {"auto_select": box is None, **parameters}) as check_tracker,
        player_node(namespace) as node,
        closing(_Session(node, recording, check_tracker, parameters.get("max_targets", 1) > 1)) as session,
    ):
        packets = cut_packets(recording, PERIOD_US, start_us - lead_in_us)
        for packet in session.play(read_ahead(packets, PERIOD_US), box, start_us):
            if packet.end_us // PERIOD_US % 100 == 0:
                check_tracker()
                advance(recording.progress)
        return session.answers


class _Session:
    def __init__(self, node: Node, recording: Recording, check_tracker: Callable[[], None], several: bool) -> None:
        self.answers: list[Answer] = []
        self._check_tracker = check_tracker
        self._heard = self._started = False
        self._given_id = 0
        self._unanswered: deque[tuple[int, float]] = deque()  # each packet's newest event, and when it left
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._player = Player(node, "events", recording.width, recording.height, idle=self._executor.spin_once)
        self._set_target = node.create_client(SetTarget, "sftrack/set_target")
        kind, topic = (Targets, "sftrack/targets") if several else (TrackMessage, "sftrack/track")
        node.create_subscription(kind, topic, self._receive, 1000)

    def close(self) -> None:
        self._executor.shutdown()

    def play(self, packets: Iterator[Packet], box: Box | None, start_us: int) -> Iterator[Packet]:
        self._connect()
        for packet, sent_s in self._player.play(self._starting(packets, box, start_us)):
            if packet.newest_us is not None:
                self._unanswered.append((packet.newest_us, sent_s))
            yield packet
        if not self._started:
            raise InputError(f"nothing to track from {start_us / 1e6:g} s on: the recording ends before that")
        self._wait(lambda: not self._unanswered, ANSWER_TIMEOUT_S)

    def _connect(self) -> None:
        """Knock with empty packets until one is answered: only that shows that both topics are connected."""
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self._wait(lambda: self._heard and self._set_target.service_is_ready(), 0.05):
            if time.monotonic() > deadline:
                raise InputError(f"the node did not answer within {START_TIMEOUT_S} s")
            if self._player.has_subscriber:
                self._player.publish(b"")

    def _starting(self, packets: Iterator[Packet], box: Box | None, start_us: int) -> Iterator[Packet]:
        """Hold the camera at `start_us` while the target is set: as in any benchmark, the first box is a gift."""
        for packet in packets:
            if not self._started and packet.end_us > start_us:
                self._wait(lambda: not self._unanswered, ANSWER_TIMEOUT_S)
                if box:
                    self._given_id = self._choose(box)
                    self.answers.append(Answer(start_us, [given_track(start_us, self._given_id, box)], None))
                self._started = True
                self._player.seek(start_us)
            yield packet

    def _choose(self, box: Box) -> int:
        x, y, width, height = map(float, box)
        call = self._set_target.call_async(SetTarget.Request(x=x, y=y, width=width, height=height))
        if not self._wait(call.done, START_TIMEOUT_S):
            raise InputError("the node did not answer set_target")
        if not call.result().success:
            raise InputError(call.result().reason)
        return int(call.result().id)

    def _receive(self, message: Any) -> None:
        self._heard = True
        latency_ms = None
        while self._unanswered and (message.sensor_time_us - self._unanswered[0][0]) % WRAP_US < WRAP_US // 2:
            latency_ms = 1e3 * (time.perf_counter() - self._unanswered.popleft()[1])
        now_us = self._player.now_us() if self._started else 0
        tracks = [
            Track(
                now_us,
                each.id,
                (each.x, each.y, each.width, each.height),
                (each.vx, each.vy),
                each.score,
                State(each.state),
            )
            for each in (message.targets if isinstance(message, Targets) else [message])
            if each.state != State.IDLE
        ]
        if self._started and (tracks[0].id if tracks else 0) >= self._given_id:  # or it predates the box
            before = self.answers[-1].tracks if self.answers else []
            if tracks := tracks + endings(before, {track.id for track in tracks}, now_us):
                self.answers.append(Answer(now_us, tracks, latency_ms))

    def _wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not condition():
            self._check_tracker()
            if time.monotonic() > deadline:
                return False
            self._executor.spin_once(0.01)
        return True
