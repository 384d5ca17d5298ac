"""Bounds on what input can make us allocate. All lie well above any real camera."""

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import MAX_SENSOR_SIDE

Size = tuple[int, int]

MAX_PACKET_EVENTS = 1 << 23  # 8 ms of a sensor that makes a billion events a second
MAX_PACKET_BYTES = 16 * MAX_PACKET_EVENTS
MAX_RECORD_BYTES = 1 << 29  # one chunk of a file, unpacked


def check_size(width: int, height: int, source: str = "") -> Size:
    if not (0 < width <= MAX_SENSOR_SIDE and 0 < height <= MAX_SENSOR_SIDE):
        raise InputError(f"{source}no sensor is {width}x{height}; each side must be 1 to {MAX_SENSOR_SIDE}")
    return int(width), int(height)
