"""Services, parameters and /clock: what rclpy's executor serves."""

import logging
import time
from contextlib import suppress

from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node

from sftrack_ros.ros.internals import RequestWatch

logger = logging.getLogger(__name__)

PERIOD_S = 0.025  # how long a request may wait while the node is active
EVENTS_PERIOD_S = 1.0  # and a warning about QoS


class Requests:
    def __init__(self, node: Node) -> None:
        self._watch, self._executor = RequestWatch(node), SingleThreadedExecutor()
        self._executor.add_node(node)
        self.due = self._events_due = 0.0

    def close(self) -> None:
        self._watch.close()
        self._executor.shutdown()

    def serve_if_due(self) -> None:
        now = time.monotonic()
        if now < self.due:
            return
        if now >= self._events_due or self._watch.any_waiting():
            self._events_due = now + EVENTS_PERIOD_S
            while self.serve_one(0.0):
                pass
        self.due = time.monotonic() + PERIOD_S

    def serve_one(self, timeout_s: float) -> bool:
        with suppress(TimeoutException):
            task, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=timeout_s)
            task()
            if task.exception():  # such as a reply to a client that has gone
                logger.error("a request failed: %r", task.exception())
            return True
        return False
