"""Casts for kernels, and single-instruction bit operations that numba does not offer."""

from typing import Any

import numpy as np
from numba import extending, types

# Within a kernel these give plain machine integers, which mix with `int` as NumPy's scalars do not for mypy.
int64: Any = np.int64
uint64: Any = np.uint64  # an unsigned index spares numba the test for a negative one
uint16: Any = np.uint16
intrinsic: Any = extending.intrinsic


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
