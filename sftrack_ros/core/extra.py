"""Clear errors for what a plain install lacks: the `train` extra, and ROS 2."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sftrack_ros.errors import InputError


def needing_extra(purpose: str) -> AbstractContextManager[None]:
    return _needing(f"{purpose} needs ", ": in sftrack's folder, run pip install '.[train]'")


def needing_ros(purpose: str) -> AbstractContextManager[None]:
    return _needing(f"{purpose} needs ROS 2, but {sys.executable} lacks ", ": source your workspace, or scripts/env.sh")


@contextmanager
def _needing(before: str, after: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{before}{error.name}{after}") from error
