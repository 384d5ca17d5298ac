"""The node's publishers."""

from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Vector3Stamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import CameraInfo, Image
from sftrack.msg import Targets
from sftrack.msg import Track as TrackMessage
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

from sftrack_ros.core.track import Track
from sftrack_ros.errors import InputError
from sftrack_ros.events.limits import Size
from sftrack_ros.live import wire
from sftrack_ros.live.diagnostics import Report
from sftrack_ros.live.lens import Lens
from sftrack_ros.live.pipeline import Answer
from sftrack_ros.live.place import Place, locate
from sftrack_ros.live.side_output import side_output

# Reliable and volatile, which matches default and best-effort subscribers alike, and never waits for a slow one.
DEPTH = 100


class Outputs:
    """Each but ~/track does no work without a subscriber."""

    def __init__(self, node: Node, lens: Lens | None, settings: Mapping[str, Any]) -> None:
        self._node, self._lens, self._settings = node, lens, settings
        self._name, self._publishers = node.get_fully_qualified_name().lstrip("/"), list[Publisher]()
        self._track = self._advertise(TrackMessage, "~/track")
        self._targets = self._advertise(Targets, "~/targets")
        self._detections = self._advertise(Detection2DArray, "~/detections")
        self._bearing = self._advertise(Vector3Stamped, "~/bearing")
        self._odometry = self._advertise(Odometry, "~/odometry")
        self.tf = self._advertise(TFMessage, "/tf")
        self.markers = self._advertise(MarkerArray, "~/markers", 1)
        self.overlay = self._advertise(Image, "~/overlay", 1)
        self._diagnostics = self._advertise(DiagnosticArray, "/diagnostics", 10)

    def close(self) -> None:
        for publisher in self._publishers:
            self._node.destroy_publisher(publisher)

    def publish_track(self, track: Track, stamp_ns: int, frame_id: str) -> None:
        self._track.publish(wire.pack_track(stamp_ns, frame_id, track))

    def publish_rest(self, answer: Answer) -> None:
        self._publish_targets(answer)
        self._publish_detections(answer)
        if answer.track.state.has_target:
            self._publish_bearing(answer)
            self._publish_odometry(answer)

    def publish_report(self, report: Report, topic: str) -> None:
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if report.is_warning else DiagnosticStatus.OK,
            name=f"{self._name}: tracker",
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

    def locate(self, track: Track, sensor: Size) -> Place | None:
        if not (self._settings["target_width"] and track.state.has_target):
            return None
        if self._lens is None:
            raise InputError("target_width needs a calibration; set camera_info_url, or publish camera_info")
        self._lens.check_sensor(sensor)
        return locate(self._lens, track, self._settings["target_width"])

    def frame_of(self, track: Track) -> str:
        return f"{self._name}/target_{track.id}"

    def _advertise(self, message_type: type, topic: str, depth: int = DEPTH) -> Publisher:
        self._publishers.append(self._node.create_publisher(message_type, topic, depth))
        return self._publishers[-1]

    @side_output("targets")
    def _publish_targets(self, answer: Answer) -> None:
        if self._targets.get_subscription_count():
            self._targets.publish(wire.pack_targets(answer.stamp_ns, answer.frame_id, answer.track.t, answer.tracks))

    @side_output("detections")
    def _publish_detections(self, answer: Answer) -> None:
        if self._detections.get_subscription_count():
            self._detections.publish(wire.pack_detections(answer.stamp_ns, answer.frame_id, answer.tracks))

    @side_output("bearing")
    def _publish_bearing(self, answer: Answer) -> None:
        if self._lens and self._bearing.get_subscription_count():
            self._lens.check_sensor(answer.size)
            x, y, width, height = answer.track.box
            if ray := self._lens.ray(x + width / 2, y + height / 2):
                self._bearing.publish(wire.pack_bearing(answer.stamp_ns, answer.frame_id, ray))

    @side_output("odometry")
    def _publish_odometry(self, answer: Answer) -> None:
        if not self._odometry.get_subscription_count():
            return
        if not self._settings["target_width"]:
            raise InputError("it needs target_width")
        if place := self.locate(answer.track, answer.size):
            frame = self.frame_of(answer.track)
            self._odometry.publish(wire.pack_odometry(answer.stamp_ns, answer.frame_id, frame, place))
