"""Events to EVT3, as a Prophesee camera would send them."""

import numpy as np
from numba import from_dtype, types

from sftrack_ros.core.bits import int64
from sftrack_ros.core.compiled import kernel
from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, Events
from sftrack_ros.events.codecs.decoder import Words
from sftrack_ros.events.codecs.evt3_words import (
    ADDR_X,
    ADDR_Y,
    HIGHS_PER_WRAP,
    MAX_SIDE,
    TIME_HIGH,
    TIME_LOW,
    VECT_12,
    VECT_BASE_X,
)

EVENTS = types.Array(from_dtype(EVENT), 1, "C", readonly=True)
HIGH_STRIDE = HIGHS_PER_WRAP // 4
LONGEST_SILENCE = 256 * HIGHS_PER_WRAP  # 72 minutes; whole wraps beyond that are left out


@kernel(inline="always")
def _put(words: Words, at: int, word: int) -> int:
    if at < len(words):
        words[at] = word
    return at + 1


@kernel(inline="always")
def _put_high(words: Words, at: int, high: int, target: int) -> int:
    """Walk through a silence in strides, and over each wrap from 4095 to 0, so that every decoder counts it."""
    if target - high > LONGEST_SILENCE:
        high = target - (target - high) % HIGHS_PER_WRAP - LONGEST_SILENCE
    while True:
        high = min(target, high + HIGH_STRIDE, max(high + 1, high | (HIGHS_PER_WRAP - 1)))
        at = _put(words, at, TIME_HIGH << 12 | high & 0xFFF)
        if high == target:
            return at


@kernel(types.int64(EVENTS, types.int64, types.uint16[::1]))
def _encode(events: Events, high: int, words: Words) -> int:
    """Return the number of words needed, having written those that fit; or -1 for an address that EVT3 lacks."""
    at = index = time = 0
    row = base = base_polarity = -1
    while index < len(events):
        event = events[index]
        t, x, y, p = event["t"], int64(event["x"]), int64(event["y"]), int64(event["p"] != 0)
        if index == 0 or t >> 12 != high:
            at, high = _put_high(words, at, high, t >> 12), t >> 12
        if index == 0 or t != time:
            at, time, base = _put(words, at, TIME_LOW << 12 | t & 0xFFF), t, -1
        if y != row:
            at, row, base = _put(words, at, ADDR_Y << 12 | y), y, -1
        continues = base >= 0 and p == base_polarity and 0 <= x - base < 12
        start = base if continues else x
        mask, end, last_x = 1 << (x - start), index + 1, x
        while end < len(events):
            other = events[end]
            if not (other["t"] == t and other["y"] == y and other["p"] == p and last_x < other["x"] < start + 12):
                break
            last_x = int64(other["x"])
            mask |= 1 << (last_x - start)
            end += 1
        if max(last_x, y) >= MAX_SIDE:
            return -1
        if continues or end - index > 2:
            if not continues:
                at = _put(words, at, VECT_BASE_X << 12 | p << 11 | x)
            at, base, base_polarity, index = _put(words, at, VECT_12 << 12 | mask), start + 12, p, end
        else:
            at, base, index = _put(words, at, ADDR_X << 12 | p << 11 | x), -1, index + 1
    return at


class Evt3Encoder:
    """Encodes one stream. Its clock keeps the low 24 bits of the first event's time, and runs on from there."""

    def __init__(self) -> None:
        self._high: int | None = None

    def encode(self, events: Events) -> bytes:
        """Return a payload that opens with its time and row, so that it decodes even if the one before is lost."""
        if not len(events):
            return b""
        events = np.ascontiguousarray(events)
        times = events["t"]
        high = int(times[0]) >> 12 if self._high is None else self._high
        words = np.empty(3 * len(events) + 64, "<u2")
        needed = _encode(events, high, words)
        if needed < 0:
            raise InputError(f"EVT3 cannot hold a sensor larger than {MAX_SIDE}x{MAX_SIDE}")
        if needed > len(words):
            words = np.empty(needed, "<u2")
            _encode(events, high, words)
        self._high = int(times[-1]) >> 12
        return words[:needed].tobytes()
