"""The topics that say what to follow: a detector's boxes, and clicks on the overlay."""

from geometry_msgs.msg import Point
from rclpy.node import Node
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from vision_msgs.msg import Detection2DArray

from sftrack_ros.errors import InputError
from sftrack_ros.live.detections import read_detections
from sftrack_ros.live.pipeline import Pipeline
from sftrack_ros.live.side_output import side_output
from sftrack_ros.ros.internals import RawSubscription

DETECTIONS = "detections"
CLICKS = "_mouse_left"  # which rqt_image_view adds to the name of the image's topic


def check_remapping(node: Node) -> None:
    if (topic := node.resolve_topic_name(DETECTIONS)) == node.resolve_topic_name("~/detections"):
        raise InputError(f"{topic} cannot be both detections and ~/detections: the node would confirm itself")


class Hints:
    def __init__(self, node: Node, pipeline: Pipeline, overlay_topic: str) -> None:
        clicks = node.resolve_topic_name(f"~/overlay{CLICKS}")
        if clicks == node.resolve_topic_name(f"~/overlay{CLICKS}", only_expand=True):
            clicks = overlay_topic + CLICKS  # unless remapped itself, it goes where the overlay does
        self._pipeline = pipeline
        self._detections = RawSubscription(node, Detection2DArray, DETECTIONS, qos_profile_sensor_data)
        self._clicks = RawSubscription(node, Point, clicks, QoSProfile(depth=1))

    def close(self) -> None:
        self._detections.close()
        self._clicks.close()

    @side_output("target from the detections")
    def read_detections(self) -> None:
        pipeline = self._pipeline
        if (taken := self._detections.take()) and pipeline.newest:
            message = deserialize_message(taken[0], Detection2DArray)
            if detections := read_detections(message, pipeline.newest.size):
                stamps = (Time.from_msg(each.header.stamp).nanoseconds for each in (message, *message.detections))
                pipeline.tracker.add_detections(detections, pipeline.sensor_time(next(filter(None, stamps), 0)))

    @side_output("target from the click")
    def read_click(self) -> None:
        if taken := self._clicks.take():
            point = deserialize_message(taken[0], Point)
            self._pipeline.choices.pick(point.x, point.y)
