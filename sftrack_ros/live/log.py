"""What the node says, and how often."""

import logging
import re
import time
from collections.abc import Sequence
from typing import Any

from sftrack_ros.core.track import Track

logger = logging.getLogger(__name__)

REPEAT_AFTER_S = 5.0  # for a warning; and for news of each target, once it has used up its burst
BURST = 6
_PARTICULARS = re.compile(r"[\d,]+|['\"].*['\"]")


class RosLog(logging.Handler):
    """Passes the package's Python logging on to a ROS logger."""

    def __init__(self, log: Any) -> None:
        super().__init__()
        self._log = log
        self._quiet_until: dict[str, float] = {}
        package = logging.getLogger("sftrack_ros")
        package.setLevel(logging.INFO)
        package.propagate = False
        package.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each calling line.
        if record.levelno >= logging.ERROR:
            self._log.error(record.getMessage())
        elif record.levelno < logging.WARNING:
            self._log.info(record.getMessage())
        elif self._is_due(record.getMessage()):
            self._log.warning(record.getMessage())

    def _is_due(self, warning: str) -> bool:
        """Warnings can come with every packet, so each kind is held to a rate."""
        kind, now = _PARTICULARS.sub("", warning), time.monotonic()
        if now < self._quiet_until.get(kind, 0):
            return False
        self._quiet_until = {other: until for other, until in self._quiet_until.items() if until > now}
        self._quiet_until[kind] = now + REPEAT_AFTER_S
        return True


class TargetLog:
    """One line when a target is picked, lost or found. Of a state that flickers, only the latest is told."""

    def __init__(self, places: int = 1) -> None:
        self._told: dict[int, bool] = {}  # whether each id's box was current
        self._due, self._line_s = -float("inf"), REPEAT_AFTER_S / places

    def update(self, tracks: Sequence[Track], now: float) -> None:
        for track in tracks:
            has_target, had_target = track.state.has_target, self._told.get(track.id)
            if has_target == had_target or now < self._due:
                continue
            if had_target is None:
                change = "picked" if has_target else "picked, but not yet seen,"
            else:
                change = "found" if has_target else "lost"
            name = f"{track.id} ({track.class_id})" if track.class_id else track.id
            logger.info("target %s %s at %.0f,%.0f,%.0f,%.0f", name, change, *track.box)
            self._told = {each.id: self._told[each.id] for each in tracks if each.id in self._told}
            self._told[track.id] = has_target
            self._due = max(self._due, now - BURST * REPEAT_AFTER_S + self._line_s) + self._line_s
