"""/tf and ~/markers: every target's place, at the overlay's rate."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from geometry_msgs.msg import Point, Transform, TransformStamped, Vector3
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from sftrack_ros.drawing.trails import Trails
from sftrack_ros.errors import InputError
from sftrack_ros.live.pipeline import Answer
from sftrack_ros.live.side_output import side_output
from sftrack_ros.ros.markers import point_of, target_markers
from sftrack_ros.ros.outputs import Outputs


class Scene:
    def __init__(self, outputs: Outputs, settings: Mapping[str, Any]) -> None:
        self._outputs, self._settings, self._trails = outputs, settings, Trails[Point]()
        self._slices: Iterator[None] = iter(())
        self._shown: Answer | None = None
        self._due, self._has_markers = 0.0, False

    @side_output("tf and markers")
    def offer(self, answer: Answer | None, now: float, stop: Callable[[], bool]) -> None:
        """Work on the messages one target at a time, until `stop`; the next call goes on from there."""
        if not (self._settings["target_width"] or self._has_markers):
            return
        for _ in self._slices:
            if stop():
                return
        if now >= self._due and answer and answer is not self._shown:
            self._due, self._shown = now + 1 / self._settings["overlay_rate"], answer
            self._slices = self._publishing(answer)
            self.offer(answer, now, stop)

    @side_output("tf and markers")
    def close(self, last: Answer | None) -> None:
        if last and self._has_markers:
            list(self._publishing(last))

    def _publishing(self, answer: Answer) -> Iterator[None]:
        outputs, width_m = self._outputs, self._settings["target_width"]
        wants_tf, wants_markers = (each.get_subscription_count() for each in (outputs.tf, outputs.markers))
        points: dict[int, Point] = {}
        if wants_tf or wants_markers:
            if not answer.frame_id:
                raise InputError("the camera's packets have no frame_id; set one in its driver")
            header = Header(stamp=Time(nanoseconds=answer.stamp_ns).to_msg(), frame_id=answer.frame_id)
            transforms, markers = [], [Marker(header=header, action=Marker.DELETEALL)]
            for track in answer.tracks:
                if place := outputs.locate(track, answer.size):
                    point = points[track.id] = point_of(place.position.tolist())
                    if wants_tf:
                        shift = Transform(translation=Vector3(x=point.x, y=point.y, z=point.z))
                        frame = outputs.frame_of(track)
                        transforms.append(TransformStamped(header=header, child_frame_id=frame, transform=shift))
                    if wants_markers:
                        markers += target_markers(header, track, place, width_m, [*self._trails.of(track.id), point])
                    yield
            if transforms:
                outputs.tf.publish(TFMessage(transforms=transforms))
            if wants_markers:
                outputs.markers.publish(MarkerArray(markers=markers))
        self._trails.add(points)
        self._has_markers = bool(points)
