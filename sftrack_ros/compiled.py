"""How per-event loops are compiled."""

from collections.abc import Callable
from inspect import isfunction
from typing import Any

from numba import njit


def kernel(signature: Any = None, **options: Any) -> Any:
    """Decorate like `numba.njit`, caching on disk and releasing the GIL. A signature compiles at import."""
    if isfunction(signature):
        return kernel()(signature)

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(signature, cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither the install nor the user's cache folder is writable
            return njit(signature, nogil=True, **options)(function)

    return decorate
