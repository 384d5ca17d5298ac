"""All that sftrack uses of ROS beyond rclpy's public interface."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int64, c_size_t, c_uint8, c_void_p
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from sftrack_ros.errors import InputError

TAKE_FAILED = 401  # RCL_RET_SUBSCRIPTION_TAKE_FAILED: the queue is empty


@contextmanager
def _needed() -> Iterator[None]:
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(
            f"this rclpy lacks a part that sftrack needs ({error}); Jazzy's and Kilted's have it"
        ) from error


class _Allocator(ctypes.Structure):  # rcutils_allocator_t
    _fields_ = [("functions_and_state", c_void_p * 5)]


class _Buffer(ctypes.Structure):  # rmw_serialized_message_t
    _fields_ = [("data", c_void_p), ("length", c_size_t), ("capacity", c_size_t), ("allocator", _Allocator)]


class _Info(ctypes.Structure):  # rmw_message_info_t, with room to grow
    _fields_ = [("sent_ns", c_int64), ("unused", c_int64 * 4), ("publisher", c_uint8 * 16), ("rest", c_int64 * 16)]


with _needed():
    from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy

    # Before Lyrical, rclpy does not pass on who sent a message. So we call the C library that it is linked to.
    _rcl = ctypes.CDLL(_rclpy.__file__)
    _rcl.rcutils_get_default_allocator.restype = _Allocator
    _take, _free = _rcl.rcl_take_serialized_message, _rcl.rcutils_uint8_array_fini


class _HiddenFromExecutor(ReentrantCallbackGroup):
    """A subscription's warnings about QoS still run."""

    def can_execute(self, entity: object) -> bool:
        return not isinstance(entity, Subscription)


class RawSubscription:
    """Serialised messages, taken without the executor, which costs as much as the tracker."""

    @_needed()
    def __init__(self, node: Node, message_type: type, topic: str, qos: QoSProfile) -> None:
        self._node, self.qos = node, qos
        self._subscription = node.create_subscription(
            message_type, topic, lambda _: None, qos, callback_group=_HiddenFromExecutor(), raw=True
        )
        self.topic: str = self._subscription.topic_name
        self.count_publishers = self._subscription.get_publisher_count
        self._handle = self._subscription.handle
        self._wait_set = _rclpy.WaitSet(1, 1, 0, 0, 0, 0, node.context.handle)
        self._alarm = _rclpy.GuardCondition(node.context.handle)
        self.wake = self._alarm.trigger_guard_condition  # from any thread, it ends a wait
        self._buffer, self._info = _Buffer(allocator=_rcl.rcutils_get_default_allocator()), _Info()
        self._arguments = c_void_p(self._handle.pointer), ctypes.byref(self._buffer), ctypes.byref(self._info), None
        self.wait(0)

    def close(self) -> None:
        self._wait_set.destroy_when_not_in_use()
        self._alarm.destroy_when_not_in_use()
        self._node.destroy_subscription(self._subscription)
        _free(ctypes.byref(self._buffer))
        del self._arguments  # they now dangle

    def wait(self, timeout_s: float) -> None:
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._handle)
        self._wait_set.add_guard_condition(self._alarm)
        self._wait_set.wait(max(0, int(timeout_s * 1e9)))

    def has_message(self) -> bool:
        self.wait(0)
        return bool(self._wait_set.get_ready_entities("subscription"))

    def take(self) -> tuple[bytes, bytes, int] | None:
        """The oldest message, its publisher's id, and when it was sent, in ns on that publisher's clock."""
        if (status := _take(*self._arguments)) == TAKE_FAILED:
            return None
        if status:
            raise _rclpy.RCLError(f"cannot take a message from {self.topic}: rcl's error {status}")
        return ctypes.string_at(self._buffer.data, self._buffer.length), bytes(self._info.publisher), self._info.sent_ns


class RequestWatch:
    """Tells whether the executor has work. It takes as long as an answer to find none, which would show in the p99."""

    @_needed()
    def __init__(self, node: Node) -> None:
        self._node, self._services = node, [service.handle for service in node.services]
        self._wait_set = _rclpy.WaitSet(1, 0, 0, 0, len(self._services), 0, node.context.handle)
        self.close = self._wait_set.destroy_when_not_in_use
        self.any_waiting()

    def any_waiting(self) -> bool:
        self._wait_set.clear_entities()
        for each in self._node.subscriptions:
            if each.callback_group.can_execute(each):  # /clock, with use_sim_time
                self._wait_set.add_subscription(each.handle)
        for service in self._services:
            self._wait_set.add_service(service)
        self._wait_set.wait(0)
        return any(map(self._wait_set.get_ready_entities, ("service", "subscription")))


class MendedLifecycleNode(LifecycleNode):
    """rclpy's own never answers a transition that its state does not have, and keeps its DDS participant to the end."""

    @_needed()
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._release_participant = self._state_machine.destroy_when_not_in_use
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._change_state_or_refuse

    def destroy_node(self) -> None:
        super().destroy_node()
        self._release_participant()

    def _change_state_or_refuse(self, request: Any, response: Any) -> Any:
        try:
            return self._change_state(request, response)
        except _rclpy.RCLError:
            self.get_logger().warning(f"transition {request.transition.id} is not possible in this state")
            return ChangeState.Response(success=False)
