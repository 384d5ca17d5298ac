"""The settings as ROS parameters."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from sftrack_ros.core.settings import SETTINGS, Setting, check_setting
from sftrack_ros.errors import InputError


class Parameters:
    """Declares the parameters and keeps their checked `values`. A change is taken whole or refused whole."""

    def __init__(self, node: Node, on_change: Callable[[str], None]) -> None:
        self.values = {name: _declare(node, name, setting) for name, setting in SETTINGS.items()}
        self.locked = False  # while true, only live settings change
        self._on_change = on_change
        node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changes = {each.name: self._check(each.name, each.value) for each in parameters if each.name in SETTINGS}
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.values.update(changes)
        for name in changes:
            self._on_change(name)
        return SetParametersResult(successful=True)

    def _check(self, name: str, value: Any) -> Any:
        value = check_setting(name, value)
        if self.locked and not SETTINGS[name].live and value != self.values[name]:
            raise InputError(f"{name} can change only while the node is unconfigured: deactivate and clean up first")
        return value


def _declare(node: Node, name: str, setting: Setting) -> Any:
    kind = type(setting.default)
    descriptor = ParameterDescriptor(
        description=setting.description,
        additional_constraints=setting.allowed,
        dynamic_typing=kind in (float, list),  # people write 1 for 1.0
    )
    if setting.limits and kind is int:
        descriptor.integer_range = [IntegerRange(from_value=setting.limits[0], to_value=setting.limits[1])]
    elif setting.limits:
        descriptor.floating_point_range = [FloatingPointRange(from_value=setting.limits[0], to_value=setting.limits[1])]
    try:
        value = node.declare_parameter(name, setting.default, descriptor).value
    except ParameterException as error:
        raise InputError(f"{name} cannot have that value; it takes: {setting.allowed}") from error
    return check_setting(name, setting.default if value is None else value)  # ROS reads [] as no value
