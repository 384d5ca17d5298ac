"""A bare rclpy node that answers each packet with an empty Track: what ROS itself costs."""

from contextlib import suppress

import rclpy
from event_camera_msgs.msg import EventPacket
from rclpy.executors import ExternalShutdownException
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sftrack.msg import Track

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("sftrack")
    publisher = node.create_publisher(Track, "~/track", 100)
    node.create_subscription(
        EventPacket,
        "events",
        lambda packet: publisher.publish(Track(header=packet.header, sensor_time_us=packet.time_base)),
        QoSProfile(depth=256, reliability=ReliabilityPolicy.BEST_EFFORT),
    )
    with suppress(ExternalShutdownException, KeyboardInterrupt, RuntimeError):  # or the context ends mid-wait
        rclpy.spin(node)
    node.destroy_node()
