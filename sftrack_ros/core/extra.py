"""The libraries that only the `train` extra brings."""

from collections.abc import Iterator
from contextlib import contextmanager

from sftrack_ros.errors import InputError


@contextmanager
def needing_extra(purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{purpose} needs {error.name}: in sftrack's folder, run pip install '.[train]'") from error
