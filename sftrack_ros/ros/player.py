"""Publish a recording at its own pace, as a camera's driver would."""

import logging
import os
import time
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import rclpy
from event_camera_msgs.msg import EventPacket
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from sftrack_ros.core.shipped import CONFIG
from sftrack_ros.errors import InputError
from sftrack_ros.events.codecs.evt3_words import MAX_SIDE
from sftrack_ros.live.player_packets import Packet
from sftrack_ros.ros.context import ros_context

OLD_PROFILE, PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"  # Jazzy's; from Kilted on
DRIVER_QOS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
MATCHING_S = 0.3  # a subscriber may learn of us later than we of it, and best effort does not send again
DELIVERY_S = 0.2  # packets that are still in our shared memory go with it
MAX_LAG_S = 0.005  # the recording's clock waits for a player that is later: that delay is not the subscriber's
NOTICEABLE_SLIP_S = 0.1

log = logging.getLogger(__name__)


@contextmanager
def player_node(namespace: str = "") -> Iterator[Node]:
    """A node that can send large packets. It leaves signals to Python, so Ctrl-C unwinds as usual."""
    if not (os.environ.get(OLD_PROFILE) or os.environ.get(PROFILE)):
        is_jazzy = os.environ.get("ROS_DISTRO", "jazzy") == "jazzy"  # its wheels do not say
        os.environ[OLD_PROFILE if is_jazzy else PROFILE] = str(CONFIG / "big_packets.xml")
    with ros_context(context=(context := rclpy.Context())):
        node = Node("sftrack_player", namespace=namespace, context=context, start_parameter_services=False)
        try:
            yield node
        finally:
            node.destroy_node()


class Player:
    """`idle(seconds)` passes at most that time between packets; it is called at least once for each."""

    def __init__(
        self,
        node: Node,
        topic: str,
        width: int,
        height: int,
        *,
        rate: float = 1.0,
        frame_id: str = "event_camera",
        idle: Callable[[float], object] = time.sleep,
    ) -> None:
        if max(width, height) > MAX_SIDE:
            raise InputError(f"cannot play a {width}x{height} sensor: EVT3 packets hold {MAX_SIDE}x{MAX_SIDE} at most")
        try:
            self._publisher = node.create_publisher(EventPacket, topic, DRIVER_QOS)
        except InvalidTopicNameException as error:
            raise InputError(f"{topic!r} is not a valid ROS topic name") from error
        self._message = EventPacket(width=width, height=height, encoding="evt3")
        self._message.header.frame_id = frame_id
        self._clock, self._rate, self._idle = node.get_clock(), rate, idle
        self._anchor: tuple[float, int] | None = None  # a moment on the host's clock, and on the recording's
        self._due_us = 0
        self._slip_s = 0.0

    @property
    def has_subscriber(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    def wait_for_subscriber(self) -> None:
        log.info("waiting for a best-effort subscriber on %s", self._publisher.topic_name)
        while not self.has_subscriber:
            time.sleep(0.02)
        time.sleep(MATCHING_S)

    def now_us(self) -> int:
        """Where the playing stands, since the recording's first event."""
        assert self._anchor
        host_s, recording_us = self._anchor
        now_us = recording_us + round((time.perf_counter() - host_s) * 1e6 * self._rate)
        slip_us = max(now_us - self._due_us - round(MAX_LAG_S * 1e6 * self._rate), 0)
        self._anchor = host_s, recording_us - slip_us
        self._slip_s += slip_us / 1e6 / self._rate
        return now_us - slip_us

    def seek(self, now_us: int) -> None:
        self._anchor = time.perf_counter(), now_us

    def rewind(self) -> None:
        """Begin again as a looping bag does: both `seq` and time fall back."""
        self._anchor, self._message.seq = None, 0

    def publish(self, payload: bytes) -> None:
        self._message.header.stamp = self._clock.now().to_msg()
        self._message.events = array("B", payload)  # any other type is checked byte by byte
        self._publisher.publish(self._message)
        self._message.seq += 1

    def play(self, packets: Iterable[Packet]) -> Iterator[tuple[Packet, float]]:
        """Publish each packet when its period ends; yield it with the `perf_counter` at which it left."""
        self._slip_s = 0.0
        for packet in packets:
            self._due_us = packet.end_us
            if self._anchor is None or packet.after_leap:
                self.seek(packet.end_us)
            self._idle(max(self._seconds_left(), 0))
            while (wait_s := self._seconds_left()) > 0:
                self._idle(wait_s)
            sent_s = time.perf_counter()
            self.publish(packet.payload)
            yield packet, sent_s
        if self._slip_s > NOTICEABLE_SLIP_S:
            log.warning("this machine could not keep the recording's pace: playing took %.1f s too long", self._slip_s)

    def _seconds_left(self) -> float:
        return (self._due_us - self.now_us()) / 1e6 / self._rate
