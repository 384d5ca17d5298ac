"""From a sensor pixel to an undistorted ray. In plain Python, because importing OpenCV would stall the node."""

import math
from typing import Any

from sftrack_ros.errors import InputError

COEFFICIENTS = {"": 8, "plumb_bob": 8, "rational_polynomial": 8, "equidistant": 4}
_NEWTON_STEPS = 20
_TOLERANCE = 1e-7
_NUDGE = 1e-6


class Lens:
    def __init__(self, info: Any) -> None:
        """`info` has the fields of sensor_msgs/CameraInfo."""
        fx, _, cx, _, fy, cy, *_ = map(float, info.k)
        distortion, model = [float(value) for value in info.d], info.distortion_model
        if not (all(map(math.isfinite, (fx, fy, cx, cy, *distortion))) and fx > 0 and fy > 0):
            raise InputError("camera_info holds no calibration")
        count = COEFFICIENTS.get(model, 0)
        if any(distortion[count:]):
            known = ", ".join(filter(None, COEFFICIENTS))
            raise InputError(f"camera_info has distortion {model!r} of {len(distortion)} terms; known are {known}")
        bin_x, bin_y = info.binning_x or 1, info.binning_y or 1
        self._size = (info.roi.width or info.width) // bin_x, (info.roi.height or info.height) // bin_y
        self._focus = fx / bin_x, fy / bin_y
        self._centre = (cx - info.roi.x_offset) / bin_x, (cy - info.roi.y_offset) / bin_y
        self._fisheye = model == "equidistant"
        self._terms = (distortion + [0.0] * 8)[:8]

    def check_sensor(self, size: tuple[int, int]) -> None:
        if size != self._size and any(self._size):
            raise InputError("camera_info is for {}x{} pixels, but the events are {}x{}".format(*self._size, *size))

    def ray(self, u: float, v: float) -> tuple[float, float, float] | None:
        """The unit vector in the optical frame, or None for a pixel that the calibration does not reach."""
        try:
            point = self._undistort((u - self._centre[0]) / self._focus[0], (v - self._centre[1]) / self._focus[1])
        except ZeroDivisionError:
            return None
        if point is None:
            return None
        x, y = point
        if self._fisheye:  # the distance from the centre is the angle from the axis
            angle = math.hypot(x, y)
            scale = math.sin(angle) / angle if angle else 1.0
            return x * scale, y * scale, math.cos(angle)
        length = math.hypot(x, y, 1)
        return x / length, y / length, 1 / length

    def _undistort(self, seen_x: float, seen_y: float) -> tuple[float, float] | None:
        """Newton's method, which also converges in the corners of a wide lens."""
        x, y = seen_x, seen_y
        for _ in range(_NEWTON_STEPS):
            at_x, at_y = self._distort(x, y)
            miss_x, miss_y = seen_x - at_x, seen_y - at_y
            if abs(miss_x) + abs(miss_y) < _TOLERANCE:
                return x, y
            right, down = self._distort(x + _NUDGE, y), self._distort(x, y + _NUDGE)
            a, b, c, d = right[0] - at_x, down[0] - at_x, right[1] - at_y, down[1] - at_y
            determinant = (a * d - b * c) / _NUDGE
            if determinant <= 0 or a + d <= 0:  # past the radius at which the polynomial folds back
                return None
            x, y = x + (d * miss_x - b * miss_y) / determinant, y + (a * miss_y - c * miss_x) / determinant
        return None

    def _distort(self, x: float, y: float) -> tuple[float, float]:
        r2 = x * x + y * y
        if self._fisheye:
            k1, k2, k3, k4 = self._terms[:4]
            gain = 1 + r2 * (k1 + r2 * (k2 + r2 * (k3 + r2 * k4)))
            return x * gain, y * gain
        k1, k2, p1, p2, k3, k4, k5, k6 = self._terms
        gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        return x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * gain + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
