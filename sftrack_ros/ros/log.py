"""Passes the package's Python logging on to the ROS log, at a limited rate."""

import logging
import re
import time

from rclpy.node import Node

REPEAT_AFTER_S = 5.0
_PARTICULARS = re.compile(r"[\d,]+|['\"].*['\"]")


class RosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._log = node.get_logger()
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
