"""The node's publishers."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Vector3Stamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from sftrack.msg import Track
from vision_msgs.msg import Detection2DArray

from sftrack_ros.live import wire
from sftrack_ros.live.diagnostics import Report
from sftrack_ros.live.lens import Lens
from sftrack_ros.live.pipeline import Answer
from sftrack_ros.live.side_output import side_output

# Reliable and volatile, which matches default and best-effort subscribers alike, and never waits for a slow one.
DEPTH = 100


class Outputs:
    def __init__(self, node: Node, lens: Lens | None) -> None:
        self._node, self._lens = node, lens
        self._track = node.create_publisher(Track, "~/track", DEPTH)
        self._detections = node.create_publisher(Detection2DArray, "~/detections", DEPTH)
        self._bearing = node.create_publisher(Vector3Stamped, "~/bearing", DEPTH)
        self.overlay = node.create_publisher(Image, "~/overlay", 1)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def close(self) -> None:
        for publisher in (self._track, self._detections, self._bearing, self.overlay, self._diagnostics):
            self._node.destroy_publisher(publisher)

    def publish(self, answer: Answer) -> None:
        stamp = wire.pack_stamp(answer.stamp_ns)
        self._track.publish(wire.pack_track(stamp, answer.frame_id, answer.track))
        self._publish_detections(stamp, answer)
        self._publish_bearing(stamp, answer)

    def publish_report(self, report: Report, topic: str) -> None:
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if report.is_warning else DiagnosticStatus.OK,
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: tracker",
            message=report.message,
            hardware_id=topic,
            values=[KeyValue(key=key, value=str(value)) for key, value in report.values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def calibrate(self, info: CameraInfo) -> None:
        self._lens = None  # a calibration that is refused must not leave the old one standing
        self._lens = Lens.from_camera_info(info)

    @side_output("detections")
    def _publish_detections(self, stamp: bytes, answer: Answer) -> None:
        self._detections.publish(wire.pack_detections(stamp, answer.frame_id, answer.track))

    @side_output("bearing")
    def _publish_bearing(self, stamp: bytes, answer: Answer) -> None:
        if self._lens and answer.track.state.has_target and self._bearing.get_subscription_count():
            self._lens.check_sensor(answer.size)
            x, y, width, height = answer.track.box
            if ray := self._lens.ray(x + width / 2, y + height / 2):
                self._bearing.publish(wire.pack_bearing(stamp, answer.frame_id, ray))
