"""Services, parameters and /clock: what rclpy's executor serves."""

import logging
import time
from contextlib import suppress

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

logger = logging.getLogger(__name__)

PERIOD_S = 0.025  # how long a request may wait while the node is active
EVENTS_PERIOD_S = 1.0  # and a warning about QoS


class TakenByHand(ReentrantCallbackGroup):
    """Hides a subscription's messages from the executor. Its warnings about QoS still run."""

    def can_execute(self, entity: object) -> bool:
        return not isinstance(entity, Subscription)


class Requests:
    def __init__(self, node: Node) -> None:
        self._node, self._executor = node, SingleThreadedExecutor()
        self._executor.add_node(node)
        self._services = [service.handle for service in node.services]
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, len(self._services), 0, node.context.handle)
        self.due = self._events_due = 0.0

    def close(self) -> None:
        self._wait_set.destroy_when_not_in_use()
        self._executor.shutdown()

    def serve_if_due(self) -> None:
        now = time.monotonic()
        if now < self.due:
            return
        if now >= self._events_due or self._any_waiting():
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

    def _any_waiting(self) -> bool:
        """The executor takes as long as an answer to find that nothing is, which would show in the p99."""
        self._wait_set.clear_entities()
        for clock in filter(self._executor.can_execute, self._node.subscriptions):  # with use_sim_time
            self._wait_set.add_subscription(clock.handle)
        for service in self._services:
            self._wait_set.add_service(service)
        self._wait_set.wait(0)
        return any(map(self._wait_set.get_ready_entities, ("service", "subscription")))
