#!/usr/bin/env python3
"""Prints where and when a thrown ball will cross a plane in front of a level camera.

ros2 launch sftrack tracker.launch.py camera_info_url:=camera.yaml target_width:=0.2
python3 examples/catch.py --ros-args -p plane_z:=1.0
"""

import math
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Point, Vector3
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

GRAVITY = 9.81  # m/s², along the optical frame's y, which is down
HORIZON_S = 1.0  # a ball that is further off in time is not yet worth a move
PRINT_PERIOD_S = 0.01


def crossing(position: Point, velocity: Vector3, plane_z: float) -> tuple[float, float, float]:
    """The x and y at which the ball meets the plane, and in how many seconds."""
    flight_s = (plane_z - position.z) / velocity.z if velocity.z else math.inf
    x = position.x + velocity.x * flight_s
    y = position.y + velocity.y * flight_s + GRAVITY * flight_s**2 / 2
    return x, y, flight_s


class Catcher(Node):
    def __init__(self) -> None:
        super().__init__("catcher")
        self._plane_z = self.declare_parameter("plane_z", 1.0).value  # m ahead of the camera
        self._printed_s = 0.0
        self.create_subscription(Odometry, "sftrack/odometry", self._predict, 1)  # a deeper queue serves old news

    def _predict(self, ball: Odometry) -> None:
        x, y, flight_s = crossing(ball.pose.pose.position, ball.twist.twist.linear, self._plane_z)
        seen_s = ball.header.stamp.sec + ball.header.stamp.nanosec / 1e9
        if 0 < flight_s < HORIZON_S and not 0 <= seen_s - self._printed_s < PRINT_PERIOD_S:
            self._printed_s = seen_s
            print(f"{seen_s:.4f}: crosses at x {x:+.3f} m, y {y:+.3f} m, in {1000 * flight_s:.0f} ms", flush=True)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Catcher())
