"""How per-event loops are compiled."""

import zlib
from collections.abc import Iterator
from inspect import isfunction, ismodule
from types import FunctionType
from typing import Any

from numba import njit


def kernel(signature: Any = None, **options: Any) -> Any:
    """Decorate like `numba.njit`, caching on disk and releasing the GIL. A signature compiles at import."""
    if isfunction(signature):
        return kernel()(signature)

    def decorate(function: FunctionType) -> Any:
        # numba checks its cache against the function's own file only, so after an upgrade it would go on running
        # the old constants and kernels of other files. The cache's name therefore covers those.
        function.__qualname__ += f"_{zlib.crc32(repr(list(_ingredients(function))).encode()):08x}"
        try:
            return njit(signature, cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither the install nor the user's cache folder is writable
            return njit(signature, nogil=True, **options)(function)

    return decorate


def _ingredients(function: FunctionType) -> Iterator[object]:
    """Yield the function's code, the numbers it names, and the names (so the checksums) of the kernels it calls."""
    code, scope = function.__code__, function.__globals__
    yield code.co_code, code.co_names, [value for value in code.co_consts if isinstance(value, int | float | tuple)]
    modules = [value for name in code.co_names if ismodule(value := scope.get(name))]
    for names in (scope, *(vars(module) for module in modules if module.__name__.startswith("sftrack_ros"))):
        for value in map(names.get, code.co_names):
            yield value if isinstance(value, int | float) else getattr(getattr(value, "py_func", 0), "__qualname__", 0)
