"""Single-instruction bit operations for kernels, which numba does not offer."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def count_ones(_context: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return value(value), emit


@intrinsic
def lowest_one(_context: Any, _value: Any) -> Any:
    """The index of the lowest set bit; 64 for zero."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), emit
