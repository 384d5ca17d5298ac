"""The events subscription, and why it may be silent."""

import importlib
import logging
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from sftrack_ros.core.settings import EVENT_TYPES
from sftrack_ros.errors import InputError
from sftrack_ros.events.messages import ARRAY_TYPES, PACKET_TYPES, Message, parse_array, parse_packet
from sftrack_ros.live.arrivals import Arrival, Arrivals
from sftrack_ros.ros.internals import RawSubscription

logger = logging.getLogger(__name__)

TOPIC = "events"
READABLE_TYPES = {*PACKET_TYPES, *ARRAY_TYPES}


class Inbox:
    def __init__(self, node: Node, settings: Mapping[str, Any]) -> None:
        self._node = node
        self._follows_publisher = settings["event_type"] == "auto"
        self._qos = QoSProfile(
            depth=settings["queue_depth"], reliability=ReliabilityPolicy[settings["reliability"].upper()]
        )
        # Start with the likeliest type, so that its first packets are not lost to discovery.
        name = EVENT_TYPES[0] if self._follows_publisher else settings["event_type"]
        self._subscribe(name, _import_type(name))
        self.topic = self._subscription.topic

    def close(self) -> None:
        self._subscription.close()

    def take(self, arrivals: Arrivals, timeout_s: float) -> Iterator[Arrival]:
        """Wait for a message, then yield those that are queued."""
        self._subscription.wait(timeout_s)
        return arrivals.drain(self._subscription.take, self._qos.depth, self._subscription.count_publishers)

    def packet_waits(self) -> bool:
        return self._subscription.has_message()

    def wake(self) -> None:
        self._subscription.wake()

    def follow_publisher(self) -> None:
        """Subscribe anew if the topic is published only in another type that we read."""
        offered = self._offered_types()
        readable = sorted(offered & READABLE_TYPES)
        if not self._follows_publisher or self._type_name in offered or not readable:
            return
        message_type = _import_type(readable[0])
        self.close()
        self._subscribe(readable[0], message_type)
        logger.info("%s carries %s", self.topic, self._type_name)

    def explain_silence(self) -> str:
        waiting = f"waiting for events on {self.topic}"
        offered = self._offered_types()
        if self._type_name in offered:
            matched = self._qos.reliability == ReliabilityPolicy.BEST_EFFORT
            hint = "" if matched else "; a best-effort publisher needs reliability:=best_effort"
            return f"{waiting}, which has a publisher but brings no usable packets{hint}"
        topics = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if READABLE_TYPES.intersection(types) and name != self.topic and self._node.count_publishers(name)
        ]
        why = f"is {', '.join(sorted(offered))}, not {self._type_name}" if offered else "nobody publishes"
        return f"{waiting}, which {why}; other event topics: {', '.join(topics) or 'none'}"

    def explain_ignoring(self) -> str:
        found = self._node.get_publishers_info_by_topic(self.topic)
        names = ", ".join(sorted(f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in found))
        return f"{self.topic} has had several publishers (now {names}); following the first until it falls silent"

    def _offered_types(self) -> set[str]:
        return {publisher.topic_type for publisher in self._node.get_publishers_info_by_topic(self.topic)}

    def _subscribe(self, name: str, message_type: type) -> None:
        self._type_name = name
        self.parse: Callable[[bytes], Message] = parse_packet if name in PACKET_TYPES else parse_array
        self._subscription = RawSubscription(self._node, message_type, TOPIC, self._qos)


def _import_type(name: str) -> type:
    package, _, message = name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), message)
    except ImportError as error:
        raise InputError(f"cannot read {name}: install {package} and source its workspace") from error
