"""Prophesee's EVT3. A payload may end at any word, so row, vector and time carry over to the next."""

import numpy as np
from numba import types

from sftrack_ros.compiled import kernel
from sftrack_ros.events.codecs.bits import count_ones, lowest_one
from sftrack_ros.events.codecs.decoder import P_SHIFT, SLOTS, Y_SHIFT, Decoder, Slots, Words, words_of
from sftrack_ros.events.codecs.evt3_words import (
    ADDR_X,
    ADDR_Y,
    HIGHS_PER_WRAP,
    TIME_HIGH,
    TIME_LOW,
    UNKNOWN_TYPES,
    VECT_8,
    VECT_12,
    VECT_BASE_X,
)

WORDS = words_of(types.uint16)
HIGH, LOW, ROW, BASE, BASE_POLARITY = range(5)  # the state; HIGH includes the wraps
UNSET = 1 << 14  # a row or vector base that lies off every sensor
GLITCH_HIGHS = 16  # how far time may step back over a wrap
EXPECTATION_HIGHS = 128  # half a second


@kernel(types.int64(types.int64, types.int64))
def _follow_high(high: int, field: int) -> int:
    """Extend a 12-bit TIME_HIGH field. Sensors step it back at times, so only a long fall is a wrap."""
    step = field - high % HIGHS_PER_WRAP
    if step < -HIGHS_PER_WRAP // 2:
        step += HIGHS_PER_WRAP
    elif step > HIGHS_PER_WRAP - GLITCH_HIGHS and high >= HIGHS_PER_WRAP:
        step -= HIGHS_PER_WRAP
    return high + step


@kernel(types.int64(WORDS, types.int64))
def _find(words: Words, kind: int) -> int:
    for index in range(len(words)):
        if words[index] >> 12 == kind:
            return index
    return len(words)


@kernel(types.UniTuple(types.int64, 2)(WORDS))
def _count(words: Words) -> tuple[int, int]:
    events = unknown = 0
    for index in range(len(words)):
        word = np.int64(words[index])
        kind = word >> 12
        mask = (0xFFF if kind == VECT_12 else 0) | (0xFF if kind == VECT_8 else 0)
        events += count_ones(word & mask) + (kind == ADDR_X)
        unknown += (UNKNOWN_TYPES >> kind) & 1
    return events, unknown


@kernel(types.int64(WORDS, SLOTS, types.int64, types.int64, SLOTS))
def _fill(words: Words, state: Slots, width: int, height: int, slots: Slots) -> int:
    high, low, row, base, base_polarity = state[HIGH], state[LOW], state[ROW], state[BASE], state[BASE_POLARITY]
    at = 0
    for index in range(len(words)):
        word = np.int64(words[index])
        kind, address, polarity = word >> 12, word & 0x7FF, (word >> 11) & 1
        if kind == ADDR_X:
            slots[at] = high << 12 | low
            slots[at + 1] = address | row << Y_SHIFT | polarity << P_SHIFT
            at += 2 * ((address < width) & (row < height))
        elif kind == ADDR_Y:
            row = address
        elif kind == TIME_LOW:
            low = word & 0xFFF
        elif kind == VECT_BASE_X:
            base, base_polarity = address, polarity
        elif kind in (VECT_12, VECT_8):
            length = 12 if kind == VECT_12 else 8
            mask = word & ((1 << max(0, min(length, width - base))) - 1) if row < height else 0
            while mask:
                slots[at] = high << 12 | low
                slots[at + 1] = (base + lowest_one(mask)) | row << Y_SHIFT | base_polarity << P_SHIFT
                at += 2
                mask &= mask - 1
            base += length
        elif kind == TIME_HIGH and word & 0xFFF != high & 0xFFF:
            high, low = _follow_high(high, word & 0xFFF), 0
    state[HIGH], state[LOW], state[ROW], state[BASE], state[BASE_POLARITY] = high, low, row, base, base_polarity
    return at // 2


class Evt3Decoder(Decoder):
    word = np.dtype("<u2")

    def __init__(self, width: int, height: int) -> None:
        super().__init__(width, height)
        self._state = np.zeros(5, np.int64)
        self.resync()

    def resync(self, expected_us: int | None = None) -> None:
        self._state[ROW] = self._state[BASE] = UNSET
        self._expected_us = expected_us
        self._awaits_high = self._awaits_low = True

    def _skip_to_start(self, words: Words) -> Words:
        if self._awaits_high:
            words = words[_find(words, TIME_HIGH) :]
            if len(words):
                self._set_high(int(words[0]) & 0xFFF)
        if self._awaits_low:
            start = _find(words, TIME_LOW)
            highs = words[:start][words[:start] >> 12 == TIME_HIGH]
            _fill(highs, self._state, 0, 0, np.empty(2, np.int64))
            words = words[start:]
            self._awaits_low = not len(words)
        return words

    def _set_high(self, field: int) -> None:
        """Count the wraps that a gap hid, where the expected time agrees with the sensor's."""
        high = _follow_high(int(self._state[HIGH]), field)
        if self._expected_us is not None:
            expected = self._expected_us >> 12
            error = (field - expected + HIGHS_PER_WRAP // 2) % HIGHS_PER_WRAP - HIGHS_PER_WRAP // 2
            if abs(error) <= EXPECTATION_HIGHS and expected + error >= 0:
                high = expected + error
        self._state[HIGH] = high
        self._awaits_high = False

    def _count(self, words: Words) -> tuple[int, int]:
        return _count(words)

    def _fill(self, words: Words, time_base: int, slots: Slots) -> int:
        return _fill(words, self._state, self.width, self.height, slots)
