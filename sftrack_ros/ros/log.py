"""Passes the package's Python logging on to the ROS log, at a limited rate."""

import logging
import time

from rclpy.node import Node

REPEAT_AFTER_S = 5.0


class RosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._log = node.get_logger()
        self._quiet_until: dict[tuple[str, int], float] = {}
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
        elif self._is_due(record):
            self._log.warning(record.getMessage())

    def _is_due(self, record: logging.LogRecord) -> bool:
        """Warnings can come with every packet, so each line that logs one is held to a rate."""
        source, now = (record.pathname, record.lineno), time.monotonic()
        if now < self._quiet_until.get(source, 0):
            return False
        self._quiet_until[source] = now + REPEAT_AFTER_S
        return True
