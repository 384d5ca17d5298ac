"""Stands in for rviz: takes the overlay in a process of its own, and prints a line for each image."""

from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

if __name__ == "__main__":
    bytes(30 << 20)  # once glibc has freed this, it reuses the images' memory; mapping it anew costs 1 ms for each
    rclpy.init()
    node = rclpy.create_node("viewer")
    node.create_subscription(Image, "sftrack/overlay", lambda image: print(len(image), flush=True), 5, raw=True)
    with suppress(ExternalShutdownException, KeyboardInterrupt, RuntimeError):  # or the context ends mid-wait
        rclpy.spin(node)
    node.destroy_node()
