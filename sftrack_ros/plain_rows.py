"""A fast path for text that is nothing but rows of plain numbers, as event files of many millions of lines are."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from sftrack_ros.bits import int64, uint64
from sftrack_ros.compiled import kernel

TEXT = types.Array(types.uint8, 1, "C", readonly=True)
ZERO, SPACE, NEWLINE, PLUS, MINUS, SMALL_E = b"0 \n+-e"
MAX_DIGITS = 10**17
POWERS = 10.0 ** np.arange(40)


def parse_plain_rows(text: str, separator: str, decimal_mark: str, width: int) -> NDArray[np.float64] | None:
    """Return the rows, or None if anything in the text needs more care."""
    data = np.frombuffer(f"{text}\n".encode(), np.uint8)
    numbers = np.empty(len(data) // 2 + 1)
    count = _parse(data, ord(separator), ord(decimal_mark), width, numbers)
    return numbers[:count].reshape(-1, width) if count >= 0 else None


@kernel
def _digits(data: NDArray[np.uint8], at: int, value: int) -> tuple[int, int, int]:
    """Append digits to a value. Return it, the place after them, and how many were too many to hold."""
    spare = 0
    while True:
        digit = int64(data[uint64(at)]) - ZERO
        if digit < 0 or digit > 9:
            return value, at, spare
        if value < MAX_DIGITS:
            value = 10 * value + digit
        else:
            spare += 1
        at += 1


@kernel
def _number(data: NDArray[np.uint8], at: int, decimal_mark: int) -> tuple[float, int]:
    """Return the number that starts here and the place after it, which is -1 if there is none."""
    sign = -1.0 if data[at] == MINUS else 1.0
    start = at + (data[at] == MINUS)
    value, at, power = _digits(data, start, 0)
    if at == start:
        return 0.0, -1
    if data[at] == decimal_mark:
        start = at + 1
        value, at, spare = _digits(data, start, value)
        power -= at - start - spare
    if data[at] | 0x20 == SMALL_E:
        is_negative, start = data[at + 1] == MINUS, at + 1 + (data[at + 1] == MINUS or data[at + 1] == PLUS)
        exponent, at, _ = _digits(data, start, 0)
        if at == start:
            return 0.0, -1
        power += -exponent if is_negative else exponent
    if power == 0:
        return sign * value, at
    while value >= 1 << 53 and value % 10 == 0:  # so that 1.234567000000000000e+06 is exactly whole
        value, power = value // 10, power + 1
    if abs(power) >= len(POWERS):
        return 0.0, -1
    return sign * (value * POWERS[power] if power >= 0 else value / POWERS[-power]), at


@kernel(types.int64(TEXT, types.int64, types.int64, types.int64, types.float64[::1]))
def _parse(data: NDArray[np.uint8], separator: int, decimal_mark: int, width: int, numbers: NDArray[np.float64]) -> int:
    """The data ends with a newline, which stops every scan."""
    at = count = column = 0
    while at < len(data):
        if data[at] == SPACE:
            at += 1
        elif data[at] == NEWLINE:
            if column not in (0, width):
                return -1
            at, column = at + 1, 0
        else:
            numbers[count], at = _number(data, at, decimal_mark)
            if at < 0 or not (data[at] == separator or data[at] == NEWLINE):
                return -1
            at, count, column = at + (data[at] == separator), count + 1, column + 1
    return count
