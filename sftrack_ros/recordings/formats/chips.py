"""The sizes of iniVation's sensors, which AEDAT 2 and 3 headers give only by name."""

from sftrack_ros.events.limits import Size

CHIPS = {
    "dvs128": (128, 128),
    "davis128": (128, 128),
    "davis208": (208, 192),
    "davis240": (240, 180),
    "sbret": (240, 180),
    "davis346": (346, 260),
    "davis640": (640, 480),
    "dvs640": (640, 480),
    "dvxplorer": (640, 480),
}


def size_of_chip(text: str) -> Size | None:
    return next((size for name, size in CHIPS.items() if name in text.lower()), None)
