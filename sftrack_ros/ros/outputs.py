"""The node's publishers."""

import logging

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Vector3Stamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from sftrack.msg import Track
from vision_msgs.msg import Detection2DArray

from sftrack_ros.errors import InputError
from sftrack_ros.live import wire
from sftrack_ros.live.lens import Lens
from sftrack_ros.live.pipeline import Answer

logger = logging.getLogger(__name__)

# Reliable and volatile, which matches default and best-effort subscribers alike, and never waits for a slow one.
DEPTH = 100


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._track = node.create_publisher(Track, "~/track", DEPTH)
        self._detections = node.create_publisher(Detection2DArray, "~/detections", DEPTH)
        self._bearing = node.create_publisher(Vector3Stamped, "~/bearing", DEPTH)
        self.overlay = node.create_publisher(Image, "~/overlay", 1)
        self.diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._lens: Lens | None = None

    def close(self) -> None:
        for publisher in (self._track, self._detections, self._bearing, self.overlay, self.diagnostics):
            self._node.destroy_publisher(publisher)

    def publish(self, answer: Answer) -> None:
        track, stamp_ns, frame_id, size = answer
        stamp = wire.pack_stamp(stamp_ns)
        self._track.publish(wire.pack_track(stamp, frame_id, track))
        self._detections.publish(wire.pack_detections(stamp, frame_id, track))
        if self._lens and track.state.has_target:
            x, y, width, height = track.box
            try:
                self._lens.check_sensor(size)
            except InputError as error:
                logger.warning("no bearing: %s", error)
                return
            if ray := self._lens.ray(x + width / 2, y + height / 2):
                self._bearing.publish(wire.pack_bearing(stamp, frame_id, ray))

    def calibrate(self, info: CameraInfo) -> None:
        try:
            self._lens = Lens(info)
        except InputError as error:
            self._lens = None
            logger.warning("no bearing: %s", error)
