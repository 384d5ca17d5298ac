"""Each parameter's type, default, range and description: declared once for the node, the command line and the docs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from sftrack_ros.core.track import DEFAULT_MODE, Box, Mode
from sftrack_ros.errors import InputError

NO_BOX = [0.0, 0.0, 0.0, 0.0]  # a ROS parameter file cannot hold an empty list

EVENT_TYPES = (
    "event_camera_msgs/msg/EventPacket",
    "dvs_msgs/msg/EventArray",
    "dv_ros2_msgs/msg/EventArray",
)


class Setting(NamedTuple):
    default: Any  # its type is the setting's type
    description: str
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    live: bool = False  # whether a configured node takes a new value

    @property
    def allowed(self) -> str:
        """The values that it takes, in words."""
        if self.choices:
            return ", ".join(self.choices)
        if self.limits:
            return "{} to {}".format(*self.limits)
        return {bool: "true, false", str: "text", list: "[x, y, w, h]"}[type(self.default)]


SETTINGS = {
    "mode": Setting(
        DEFAULT_MODE,
        "Which tracker answers: the fast one, the slow and more accurate one, or the fast one corrected by the slow.",
        choices=get_args(Mode),
        live=True,
    ),
    "initial_box": Setting(
        NO_BOX, "The target when the stream starts or restarts, in sensor pixels. All zeros means none.", live=True
    ),
    "auto_select": Setting(
        True, "With no target given, pick a moving object. It never replaces a target that a user chose.", live=True
    ),
    "max_targets": Setting(
        1, "Most targets at once. With auto_select, moving objects fill the free places.", limits=(1, 64)
    ),
    "camera_info_url": Setting(
        "", "Path or file:// URL of a calibration's YAML, from ROS or Kalibr. Empty means the camera_info topic."
    ),
    "target_width": Setting(
        0.0,
        "The targets' width in metres, which with a calibration gives their depth. Zero means unknown.",
        limits=(0.0, 1000.0),
        live=True,
    ),
    "model": Setting("", "Path of the model to run. Empty means the shipped weights."),
    "device": Setting("auto", "Where the model runs.", choices=("auto", "cpu", "cuda")),
    "autostart": Setting(True, "Configure and activate at start. Turn it off under a lifecycle manager."),
    "event_type": Setting(
        "auto", "Message type of the events topic; auto follows its publisher.", choices=("auto", *EVENT_TYPES)
    ),
    "reliability": Setting(
        "best_effort",
        "Reliability of the events subscription. Only best_effort matches every driver.",
        choices=("best_effort", "reliable"),
    ),
    "queue_depth": Setting(
        256,
        "Packets that DDS holds for the node. More survive a longer stall, and take more memory.",
        limits=(1, 10000),
    ),
    "stale_after": Setting(
        0.07,
        "Seconds without a packet before the state is stale. Keep it above the driver's packet period.",
        limits=(0.01, 60.0),
        live=True,
    ),
    "overlay_rate": Setting(15.0, "Most overlay images a second.", limits=(0.1, 60.0), live=True),
}


def check_setting(name: str, value: Any) -> Any:
    """Return the value in the form that the code uses, or raise `InputError` with the reason it is refused."""
    setting = SETTINGS[name]
    if name == "initial_box":
        is_none = isinstance(value, Sequence) and value != "" and list(value) in ([], NO_BOX)
        return None if is_none else check_box(value, name)
    if name == "event_type" and isinstance(value, str) and value.count("/") == 1:
        value = value.replace("/", "/msg/")
    if isinstance(setting.default, float) and type(value) is int:
        value = float(value)
    if (
        type(value) is not type(setting.default)
        or (setting.choices and value not in setting.choices)
        or (setting.limits and not setting.limits[0] <= value <= setting.limits[1])
    ):
        raise InputError(f"{name} cannot be {value!r}; it takes: {setting.allowed}")
    return value


def check_box(value: Any, name: str = "the box", sensor: tuple[int, int] | None = None) -> Box:
    """Without the sensor's size, check as much as can be."""
    try:
        x, y, width, height = map(_number, value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be four numbers [x, y, w, h], not {value!r}") from None
    named = f"{name} {x:g},{y:g},{width:g},{height:g}"
    if not math.isfinite(x + y + width + height) or min(width, height) < 1:
        raise InputError(f"{named} needs finite numbers, and a width and a height of at least 1")
    right, bottom = sensor or (math.inf, math.inf)
    the_sensor = "the {}x{} sensor".format(*sensor) if sensor else "the sensor"
    if x >= right or y >= bottom or x + width <= 0 or y + height <= 0:
        raise InputError(f"{named} lies outside {the_sensor}")
    if width > 2 * right or height > 2 * bottom:
        raise InputError(f"{named} is far larger than {the_sensor}")
    return x, y, width, height


def check_point(value: Any, sensor: tuple[int, int]) -> tuple[float, float]:
    try:
        x, y = map(_number, value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the point must be two numbers, x and y, not {value!r}") from None
    if not (0 <= x <= sensor[0] and 0 <= y <= sensor[1]):
        raise InputError("the point {:g},{:g} lies outside the {}x{} sensor".format(x, y, *sensor))
    return x, y


def _number(value: Any) -> float:
    if isinstance(value, bool | str | bytes):  # float would take these
        raise TypeError
    return float(value)
