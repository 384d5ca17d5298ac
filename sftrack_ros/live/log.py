"""What the node says, and how often."""

import logging
import re
import time
from typing import Any

from sftrack_ros.core.track import State, Track

logger = logging.getLogger(__name__)

REPEAT_AFTER_S = 5.0  # for a warning; and for news of the target, once it has used up its burst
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

    def __init__(self) -> None:
        self._id, self._has_target, self._due = 0, False, -float("inf")

    def update(self, track: Track, now: float) -> None:
        has_target = track.state.has_target
        if (track.id, has_target) == (self._id, self._has_target) or track.state == State.IDLE or now < self._due:
            return
        if track.id != self._id:
            change = "picked" if has_target else "picked, but not yet seen,"
        else:
            change = "found" if has_target else "lost"
        logger.info("target %d %s at %.0f,%.0f,%.0f,%.0f", track.id, change, *track.box)
        self._id, self._has_target = track.id, has_target
        self._due = max(self._due, now - (BURST - 1) * REPEAT_AFTER_S) + REPEAT_AFTER_S
