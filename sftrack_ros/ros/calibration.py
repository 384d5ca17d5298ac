"""The camera_info subscription."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo

from sftrack_ros.ros.internals import RawSubscription

TOPIC = "camera_info"
REPEATED = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STAMP_END = 12  # bytes
FOLLOW_PERIOD_S = 1.0


class Calibration:
    """Drivers repeat it many times a second, so it is read only when it has changed."""

    def __init__(self, node: Node, on_change: Callable[[CameraInfo], None]) -> None:
        self._node, self._on_change, self._known = node, on_change, b""
        self._follow_due = 0.0
        self._subscription = RawSubscription(node, CameraInfo, TOPIC, REPEATED)

    def close(self) -> None:
        self._subscription.close()

    def read(self, now: float) -> None:
        if now >= self._follow_due:
            self._follow_due = now + FOLLOW_PERIOD_S
            self._follow_publisher()
        taken = self._subscription.take()
        if taken and taken[0][STAMP_END:] != self._known:
            self._known = taken[0][STAMP_END:]
            self._on_change(deserialize_message(taken[0], CameraInfo))

    def _follow_publisher(self) -> None:
        """No one QoS both fetches a latched message and matches a publisher that does not latch."""
        offers = [each.qos_profile for each in self._node.get_publishers_info_by_topic(self._subscription.topic)]
        latched = all((qos.durability, qos.reliability) == (LATCHED.durability, LATCHED.reliability) for qos in offers)
        wanted = LATCHED if offers and latched else REPEATED
        if wanted is not self._subscription.qos:
            old, self._subscription = self._subscription, RawSubscription(self._node, CameraInfo, TOPIC, wanted)
            old.close()
