"""Starting and ending rclpy."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import rclpy
from rclpy.logging import get_logging_directory

from sftrack_ros.errors import InputError


@contextmanager
def ros_context(args: Sequence[str] = (), context: rclpy.Context | None = None) -> Iterator[None]:
    """Signals are left to Python. Where no log file can be written, the console and /rosout still get the log."""
    args = [*args] if _can_write_log() else ["--ros-args", "--disable-external-lib-logs", "--", *args]
    try:
        rclpy.init(args=args, context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(" ".join(str(error).split())) from error
    try:
        yield
    finally:
        rclpy.try_shutdown(context=context)


def _can_write_log() -> bool:
    with suppress(OSError, RuntimeError):  # a read-only home folder, or none
        os.makedirs(folder := get_logging_directory(), exist_ok=True)
        return os.access(folder, os.W_OK)
    return False
