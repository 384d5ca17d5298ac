"""A fast path for text that is nothing but rows of plain numbers, as event files of many millions of lines are."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from sftrack_ros.core.bits import int64, uint64
from sftrack_ros.core.compiled import kernel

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
def _scaled(value: int, power: int) -> float:
    """Return value * 10**power, or NaN if that is out of reach."""
    while value >= 1 << 53 and value % 10 == 0:  # so that 1.234567000000000000e+06 is exactly whole
        value, power = value // 10, power + 1
    if abs(power) >= len(POWERS):
        return np.nan
    return float(value * POWERS[power] if power >= 0 else value / POWERS[-power])


@kernel(types.int64(TEXT, types.int64, types.int64, types.int64, types.float64[::1]))
def _parse(data: NDArray[np.uint8], separator: int, decimal_mark: int, width: int, numbers: NDArray[np.float64]) -> int:
    """Return the count of numbers, or -1. The data ends with a newline, which stops every scan."""

    def digits(at: int, value: int) -> tuple[int, int, int]:  # nested, since passing an array costs as much as a number
        """Append digits to a value. Return it, the place after them, and how many were too many to hold."""
        spare = 0
        digit = int64(data[uint64(at)]) - ZERO
        while uint64(digit) <= uint64(9):
            if value < MAX_DIGITS:
                value = 10 * value + digit
            else:
                spare += 1
            at += 1
            digit = int64(data[uint64(at)]) - ZERO
        return value, at, spare

    at = count = column = 0
    while at < len(data):
        if data[at] == NEWLINE and column not in (0, width):
            return -1
        if data[at] == NEWLINE or data[at] == SPACE:
            at, column = at + 1, 0 if data[at] == NEWLINE else column
            continue
        is_negative = data[at] == MINUS
        start = at + is_negative
        value, at, power = digits(start, 0)
        is_complete = at > start
        if data[at] == decimal_mark:
            start = at + 1
            value, at, spare = digits(start, value)
            power -= at - start - spare
        if data[at] | 0x20 == SMALL_E:
            sign, start = data[at + 1], at + 1 + (data[at + 1] == MINUS or data[at + 1] == PLUS)
            exponent, at, _ = digits(start, 0)
            power, is_complete = power + (-exponent if sign == MINUS else exponent), is_complete and at > start
        number = _scaled(value, power) if power else float(value)
        if not is_complete or np.isnan(number) or not (data[at] == separator or data[at] == NEWLINE):
            return -1
        numbers[count] = -number if is_negative else number
        at, count, column = at + (data[at] == separator), count + 1, column + 1
    return count
