"""Another detector's message as the tracker's detections."""

import logging
import math
from typing import Any

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.settings import check_box
from sftrack_ros.core.track import Detection
from sftrack_ros.errors import InputError
from sftrack_ros.events.limits import Size

logger = logging.getLogger(__name__)

MOST_DETECTIONS = 128  # of one message


def read_detections(message: Any, sensor: Size) -> list[Detection]:
    """Of a vision_msgs/Detection2DArray, the surest first. A box that cannot be is logged and left out."""
    scored = []
    for found in message.detections:
        best = max((each.hypothesis for each in found.results), key=lambda each: each.score, default=None)
        try:
            box = check_box(_upright(found.bbox).box, "its box", sensor)
        except InputError as error:
            logger.warning("left out a detection: %s", error)
            continue
        scored.append((best.score, Detection(box, best.class_id)) if best else (0.0, Detection(box)))
    return [detection for _, detection in sorted(scored, key=lambda each: -each[0])[:MOST_DETECTIONS]]


def _upright(bbox: Any) -> Rect:
    """The box round one that may be turned."""
    centre, angle, width, height = bbox.center.position, bbox.center.theta, bbox.size_x, bbox.size_y
    cos, sin = (abs(math.cos(angle)), abs(math.sin(angle))) if math.isfinite(angle) else (math.nan, math.nan)
    return Rect(centre.x, centre.y, width * cos + height * sin, width * sin + height * cos)
