"""A clear error for commands that need ROS 2 where it is not sourced."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sftrack_ros.errors import InputError


@contextmanager
def needing_ros(purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs ROS 2, but {sys.executable} has no module '{error.name}': "
            "source your workspace, or scripts/env.sh"
        ) from error
