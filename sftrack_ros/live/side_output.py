"""Keeps a failure beside the tracking from ending it."""

import logging
from collections.abc import Callable
from functools import wraps

from sftrack_ros.errors import InputError

logger = logging.getLogger(__name__)


def side_output[**P](name: str) -> Callable[[Callable[P, None]], Callable[P, None]]:
    """Decorate a function so that whatever it raises is logged as `no NAME: cause`."""

    def decorate(function: Callable[P, None]) -> Callable[P, None]:
        @wraps(function)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
            try:
                function(*args, **kwargs)
            except Exception as error:
                logger.warning("no %s: %s", name, describe(error))

        return guarded

    return decorate


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
